"""An id is any text, and each interface gives back what another was given."""

import csv
import html
import io
import json
from itertools import pairwise

import rdflib

from okm.rdf.vocabulary import OKM, PREFIXES
from okm.web import create_app
from tests.conftest import ids, rows
from tests.hardening.fuzzing import hostile, rounds
from tests.web.conftest import ADMIN, Caller

CHOSEN = "SELECT ?id { VALUES ?user { '' } [] okm:user/okm:id ?user ; okm:content/okm:id ?id }"


def some_ids(chance, count):
    found = set()
    while len(found) < count:
        found |= {id for id in [hostile(chance)] if id.strip()}
    return sorted(found)


def test_over_http_sparql_and_the_ui(engine):
    app = create_app(engine, admin_token=ADMIN)
    admin, every = Caller(app, ADMIN), sorted({id for chance in rounds(2) for id in some_ids(chance, 6)})
    admin("PUT items", [{"id": id, "service": id} for id in every])
    for user, item in pairwise(every):
        own = Caller(app, admin("POST tokens", {"role": "user", "user": user}).json["token"])
        own("POST events", {"item": item, "action": "dislike"})
        assert admin("GET item", item=item).json["id"] == engine.item(item)["service"] == item
        answer = own("GET recommendations/contents", limit=100).json
        assert (answer["user"], {result["id"] for result in answer["results"]}) == (user, {*every} - {item})
        assert ids(engine.recommend_contents(None, service=item)) == [item]
        assert [event["item"] for event in admin("GET user/export", user=user).json["events"]] == [item]
        assert rows(engine, CHOSEN, user=user) == [(item,)]
        assert user in html.unescape(admin("GET /ui/person", user=user).text)
        assert item in html.unescape(admin("GET /ui/item", item=item).text)
    turtle = admin("GET recommendations/contents", user="new", limit=100, headers={"Accept": "text/turtle"}).text
    assert len(set(rdflib.Graph().parse(data=turtle).objects(None, rdflib.URIRef(OKM.iri + "recommends")))) == len(
        every
    )
    asked = {"query": "SELECT ?id { [] a okm:Content ; okm:id ?id }"}
    for format in ("json", "xml"):
        found = rdflib.query.Result.parse(io.BytesIO(admin("GET /sparql", format=format, **asked).data), format)
        assert sorted(str(row.id) for row in found) == every
    table = csv.reader(io.StringIO(admin("GET /sparql", format="csv", **asked).text, newline=""))
    assert sorted(id for (id,) in [*table][1:]) == every


def test_through_files_and_the_command_line(cli, tmp_path):
    for chance in rounds(1):
        every = some_ids(chance, 40)
        (tmp_path / "events.json").write_text(
            json.dumps([{"user": id, "item": id, "action": "dislike"} for id in every])
        )
        cli("import", "events", "events.json")
        user = max(every, key=len)
        answer = json.loads(cli("recommend", "contents", f"--user={user}", "--limit=10000", "--json").stdout)
        assert answer["user"] == user
        assert {*every} - {result["id"] for result in answer["results"]} == {user}


def test_rdflib_reads_the_turtle_of_an_id_that_ends_in_a_dot(engine):
    engine.put("items", [{"id": "Monsters, Inc.", "title": 'a "b" item:c\\. d', "service": "a.b."}])
    graph, item = (
        rdflib.Graph().parse(data=engine.export("turtle")),
        rdflib.URIRef(PREFIXES["item"] + "Monsters%2C%20Inc."),
    )
    found = [str(graph.value(item, rdflib.URIRef(property))) for property in (OKM.title, OKM.service)]
    assert found == ['a "b" item:c\\. d', PREFIXES["service"] + "a.b."]
