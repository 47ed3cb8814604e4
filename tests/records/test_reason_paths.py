"""The path through the graph behind a reason, and the facts of one item."""

import pytest

from okm.model import Reason, Result

FILMS = """id,title,director,genre,series,episode
seen,Salt Road,Ines,drama,,
same,Low Tide,Ines,comedy,,
school,Herring,Tomas,crime,,
other,Evening,Petra,horror,,
e1,Pilot,,thriller,Dock,1
e2,Aftermath,,thriller,Dock,2"""
SCHOOLS = """
<https://w3id.org/okm/value/director/ines> :school :coastal .
<https://w3id.org/okm/value/director/tomas> :school :coastal .
:coastal rdfs:label "Coastal Realism" .
item:other :remakeOf item:seen .
"""


@pytest.fixture
def films(engine, load, write):
    load("items", FILMS)
    engine.import_files("rdf", write("schools.ttl", SCHOOLS))
    engine.put("users", [{"id": "ada", "name": "Ada"}])
    engine.record([{"user": "ada", "item": "seen", "action": "like"}, {"user": "ada", "item": "e1"}])
    return engine


def written(path):
    arrows = {"forward": "-{}->", "backward": "<-{}-", "learned": "~{}~"}
    return " ".join(f"{arrows[step.direction].format(step.label)} {step.node.label}" for step in path)


def drawn(engine, user, results, **options):
    found = {}
    for (id, _), path in engine.reason_paths(user, results, **options).items():
        found.setdefault(id, []).append(written(path))
    return found


def test_the_rankings_own_reasons_are_traced_to_the_users_choices(films):
    paths = drawn(films, "ada", films.recommend_contents("ada").results)
    assert "-directed by-> Ines <-directed by- Salt Road <-liked- Ada" in paths["same"]
    two_steps = "-directed by-> Tomas -school-> Coastal Realism <-school- Ines <-directed by- Salt Road <-liked- Ada"
    assert two_steps in paths["school"]
    assert "-remake of-> Salt Road <-liked- Ada" in paths["other"]
    assert "~the next episode after~ Pilot <-chose- Ada" in paths["e2"]


def test_similar_items_are_traced_to_the_given_one(films):
    results = films.recommend_contents(None, similar_to=["other"]).results
    assert "<-remake of- Evening" in drawn(films, None, results, similar_to=["other"])["seen"]


def test_supposed_feedback_and_stated_likings_have_paths(films):
    films.put("preferences", [{"user": "new", "field": "genre", "value": "crime", "weight": 1}])
    supposed = [("seen", "like")]
    paths = drawn(films, "new", films.recommend_contents("new", supposed=supposed).results, supposed=supposed)
    assert "-genre-> crime <-stated a liking- new" in paths["school"]
    assert "-directed by-> Ines <-directed by- Salt Road <-liked- new" in paths["same"]


def test_a_path_ends_with_the_verdict_that_its_reason_gives(films):
    result = Result(
        "same", "", None, 0, [Reason("descriptors", 1, "directed by Ines, like Salt Road, which you chose")]
    )
    assert drawn(films, "ada", [result])["same"][0].endswith("Salt Road <-chose- Ada")


@pytest.mark.parametrize(
    ("text", "contribution"),
    [("chosen by 3 people", 1), ("chosen 2 of 3 times when daypart is Evening", 1), ("director Ines in 0 of 9", -1)],
)
def test_a_reason_that_rests_on_no_link_has_no_path(films, text, contribution):
    films.feedback("ada", item="other")
    assert not films.reason_paths("ada", [Result("same", "", None, 0, [Reason("context", contribution, text)])])


def test_an_items_facts_lead_on_and_leave_people_out(films, write):
    films.import_files("rdf", write("owner.ttl", "item:other :ownedBy user:ada ."))
    facts = {group.property: group.values for group in films.directory.facts("other")}
    assert [(value.label, value.item) for value in facts["remake of"]] == [("Salt Road", "seen")]
    assert "Ada" not in str(facts) and "owned" not in str(facts)
    (director,) = (group for group in films.directory.facts("same") if group.property == "directed by")
    assert director.values == [("Ines", None, ["school Coastal Realism"])]
    assert films.directory.facts("none") == []
