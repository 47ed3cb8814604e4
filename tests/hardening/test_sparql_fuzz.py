"""Parameter binding and the guard against fetching, on made-up hostile text."""

import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

import pyoxigraph as ox
import pytest
import rdflib

from okm.errors import QueryError
from okm.querying.query_runner import checked
from okm.querying.sparql_scan import tokens
from okm.rdf.sparql_vetting import refuse_fetching
from okm.rdf.terms import Literal
from okm.sparql import MAX_QUERY_CHARACTERS, bind, parameters, vetted, with_prefixes
from tests.hardening.fuzzing import hostile, rounds

# Each is valid where it stands, and holds something that looks like the block or like the start of a string.
DECOYS = [
    "# VALUES ?x { 1 } PREFIX okm: <urn:x> it's\n",
    "FILTER ('VALUES ?x { 1 }' != \"'\")",
    "FILTER ('''\n'' VALUES ?x { 1 }''' != '')",
    "FILTER (<urn:x:it's#a> != okm:it\\'s)",
    "FILTER (okm:a != okm:values)",
    "VALUES ?other { '}' }",
    "FILTER (1<2 && 2>1)",
]
BLOCKS = ["VALUES ?x { 'old' }", "values $x {'}'}", "VALUES # why\n ( ?x # it\n ) {\n('a') # }\n }", "VALUES?x{}"]


def test_any_text_is_bound_as_itself_whatever_stands_around_the_block():
    for number, chance in enumerate(rounds(300)):
        text, parts = hostile(chance), [*chance.sample(DECOYS, 3), chance.choice(BLOCKS)]
        chance.shuffle(parts)
        query = f"SELECT ?x (okm:id AS ?y) {{ {' '.join(parts)} }}"
        assert parameters(query) - {"other"} == {"x"}
        bound = with_prefixes(bind(query, {"x": [Literal(text)]}))
        checked(bound)
        assert [row[0].value for row in ox.Store().query(bound)] == [text]
        if number % 10 == 0:
            plain = bind("SELECT ?x { VALUES ?x {} }", {"x": [Literal(text)]})
            vetted(plain)
            assert [str(row[0]) for row in rdflib.Graph().query(plain)] == [text]


@pytest.mark.parametrize("piece", ['"\\', "'''\\", "VALUES ?x { ", "VALUES ( ", "VALUES #", "<a", "PREFIX ", "a."])
def test_the_scans_do_not_start_again_at_every_piece(piece):
    """One that did would take minutes on a text of this length."""
    text = piece * (MAX_QUERY_CHARACTERS // len(piece))
    assert parameters(with_prefixes(text)) == set()
    with suppress(QueryError):
        assert list(tokens(text))


@pytest.fixture(scope="module")
def bait():
    """A server of the test's own: its address, and the requests that have reached it."""
    reached = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(404)

        do_POST = do_GET

        def log_request(self, *_):
            reached.append(self.path)

        def log_error(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/", reached
        server.shutdown()


def spelt(chance, word):
    forms = ["{0}"] * 30 + ["{1}"] * 12 + ["\\u{2:04X}", "\\U{2:08x}"]
    return "".join(chance.choice(forms).format(letter, letter.lower(), ord(letter)) for letter in word)


def test_nothing_that_the_guard_lets_through_fetches(bait):
    address, reached = bait
    before = [
        "",
        "?s ?p 1",
        "?s ?p true",
        "?s ?p x:a.",
        "?s ?p ''",
        "FILTER(1<2)",
        "FILTER(1<2)#>\n",
        "{}",
        "#",
        "#\\u000A",
    ]
    before += ["#\r", "FILTER('\\u0027)", "?s ?p '''", "?s ?p x:a\\#", "?s ?p 'a'@en", "BIND('service' AS ?load)"]
    gaps, outcomes = ["", "", " ", "\n", "#c\n", "\t"], set()
    for chance in rounds(400):
        update = chance.random() < 0.4
        target = [chance.choice(["", "SILENT"]), chance.choice([f"<{address}>", "x:", "x:a", "<a>"])]
        words = [chance.choice(before), spelt(chance, "SERVICE"), *target, "{}", chance.choice(["", "", "\n#'''\n"])]
        frame = ["INSERT {} WHERE {", *words, "}"] if update else ["SELECT * {", *words, "}"]
        if update and chance.random() < 0.6:
            frame = [chance.choice(["", "CLEAR ALL;", "#", "#\r", "INSERT DATA{};"]), spelt(chance, "LOAD"), *target]
        text = f"BASE <{address}> PREFIX x: <{address}> " + "".join(word + chance.choice(gaps) for word in frame)
        try:
            refuse_fetching(text, update=True) if update else checked(text)
            passed = True
        except (QueryError, SyntaxError):
            passed = False
        assert not reached, text
        with suppress(SyntaxError, OSError, RuntimeError):
            ox.Store().update(text) if update else list(ox.Store().query(text))
        outcomes.add((passed, bool(reached)))
        assert not (passed and reached), text
        reached.clear()
    # Some would have fetched, and some were harmless and let through.
    assert outcomes >= {(False, True), (True, False)}


def test_the_words_are_harmless_as_names_and_text():
    places = ["?{0}", "'{0}'", "x:{0}", "{0}:a", "<urn:{0}>", "'a'@x-{0}", "?a{0}", "x:a.{0}"]
    for chance in rounds(100):
        words = [chance.choice(["service", "SERVICE", "Load", "load", "serqice", "lqad"]) for _ in range(3)]
        declared = "".join(f"PREFIX {word}: <urn:{word}:> " for word in ("x", *words))
        binds = [f"BIND ({chance.choice(places).format(word)} AS ?{word}{at})" for at, word in enumerate(words)]
        assert checked(f"{declared} SELECT * {{ {' '.join(binds)} }} # {words[0]} <a> {{}}") is None
