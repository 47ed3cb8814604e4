import pytest

import okm
from okm.knowledge.classification import AgeRatings, Genres
from okm.rdf.layout import local_name


@pytest.fixture(scope="module")
def knowledge():
    with okm.open(None) as engine:
        yield engine.workspace.knowledge


@pytest.mark.parametrize(
    ("system", "mark", "age"),
    [
        *[("MPAA", "PG-13", 13), ("MPAA", "NC-17", 18), ("urn:mpaa", "r", 17), ("", "R", 18), ("BBFC", "PG", 8)],
        *[("", "PG", 10), ("BBFC", "12A", 12), ("USA Parental Rating", "TVMA", 17), ("VCHIP", "TV-Y7", 7)],
        *[("CSA", "-10", 10), ("CSA", "Tout public", 0), ("FSK", "6", 6), ("", "ab 16", 16), ("", "MA15+", 15)],
        *[("IMDb", "7", None), ("", "3/5", None), ("", "NR", None), ("", "85", None), ("advisory", "Violence", None)],
    ],
)
def test_ages(knowledge, system, mark, age):
    assert AgeRatings(knowledge).age(system, mark) == age


@pytest.mark.parametrize(
    ("href", "genre", "exact"),
    [
        ("urn:tva:metadata:cs:ContentCS:2002:3.5.7", "comedy", True),
        ("urn:tva:metadata:cs:ContentCS:2011:3.2.4.7", "sports", False),
        ("urn:dvb:metadata:cs:ContentSubject:2019:2", "news", True),
        ("urn:tva:metadata:cs:IntentionCS:2005:3.2", None, False),
    ],
)
def test_terms(knowledge, href, genre, exact):
    found, matches = Genres(knowledge).of_term(href)
    assert (found and local_name(found), matches) == (genre, exact)
