"""Past each limit on input comes a refusal that names it. docs/reference/limits.md lists them."""

import json

import polars as pl
import pytest

from okm.errors import OkmError
from okm.importers.calendars import ical
from okm.tables import table_limits

MANY = [str(number) for number in range(10_001)]
CHAIN = "".join(f"<urn:c{at}> <http://www.w3.org/2000/01/rdf-schema#subClassOf> <urn:c{at + 1}> ." for at in range(501))
RDF_XML = '<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#" xmlns:x="urn:x:">'

FILES = [
    ("items", "id\n" + "a" * 2_001, ":2: id is longer than 2,000 characters"),
    ("items", f"id,{'a' * 2_001}\n1,2", "is longer than 2,000 characters"),
    ("items", "id," + ",".join(MANY), "limit of 500 columns"),
    ("items", "id,title\n1,a" + "," * 30_000 + "b", ":2: the row has more cells"),
    ("items", 'id,title\n1,"a"' + "," * 30_000 + "b", ":2: the row has more cells"),
    ("items", "id,genre\n1," + "|".join(MANY), ":2: genre lists more than the limit of 10,000 values"),
    ("items", "id,genre\n1," + "a" * 100_001, ":2: genre has a value of more than 100,000 characters"),
    ("events", "user,item,place\nu,i," + "|".join(MANY[:101]), ":2: place lists more than the limit of 100 values"),
    ("events", "user,item,place\nu,i," + "a" * 2_001, ":2: place has a value of more than 2,000 characters"),
    ("items", '{"id": 1, "a": ' + "[" * 21 + "1" + "]" * 21 + "}", "nested more than 20 deep"),
    ("items", '{"id": 1, "a": ' + "[" * 100_000, "nested too deeply"),
    ("rdf", "<urn:a> <urn:b> " + "(" * 513, "nested more than 512 deep"),
    ("rdf", RDF_XML + "<x:a><x:b>" * 512, "nested more than 1024 deep"),
    ("rdf", "Ontology(SubClassOf(<urn:a> " + "ObjectComplementOf(" * 65, "nested more than 64 deep"),
    ("rdf", CHAIN, "has more than 500 superclasses"),
    ("xmltv", "<tv>" + "<a>" * 300, "depth in document: 256"),
]


@pytest.mark.parametrize(("kind", "content", "message"), FILES, ids=[message for *_, message in FILES])
def test_files(engine, tmp_path, kind, content, message):
    (file := tmp_path / "large").write_text(content)
    with pytest.raises(OkmError, match=f"large.*{message}"):
        engine.import_files(kind, file)


def test_what_would_fill_the_memory_is_counted_before_it_is_built(engine, write, tmp_path, monkeypatch):
    monkeypatch.setattr(ical, "MAX_ENTRIES", 2)
    with pytest.raises(OkmError, match="more than 2 entries"):
        engine.import_files(
            "ical", write("a.ics", "BEGIN:VCALENDAR\n" + "BEGIN:VEVENT\n" * 3 + "END:VCALENDAR"), user="u"
        )
    monkeypatch.setattr(table_limits, "MAX_JSON_CONTAINERS", 5)
    with pytest.raises(OkmError, match="5 objects and lists"):
        engine.import_files("items", write("a.json", json.dumps([[]] * 5)))
    monkeypatch.setattr(table_limits, "MAX_BYTES", 10**6)
    text = pl.Series("text", ["a" * 10_000] * 200, pl.Categorical)
    for column in (text, text.implode(), text.to_frame().to_struct("text")):
        column.to_frame().write_parquet(tmp_path / "a.parquet")
        with pytest.raises(OkmError, match="limit of 1 MB"):
            engine.import_files("items", tmp_path / "a.parquet")


def test_calls(engine):
    deep = json.loads("[" * 600 + "]" * 600)
    for call, message in [
        (lambda: engine.record([{"user": "u", "item": "i", "place": deep}]), "place is nested too deeply"),
        (lambda: engine.set_context("u", {"place": MANY[:101]}), "limit of 100 values"),
        (lambda: engine.recommend("u", context={"place": MANY}), "place lists more than the limit"),
        (lambda: engine.recommend("u", limit=10_001), "from 1 to 10,000"),
        (lambda: engine.recommend("u", recent=MANY), "at most 1,000 ids"),
        (lambda: engine.query("ASK {" + " " * 200_000 + "}"), "longer than 200,000 characters"),
        (lambda: engine.query("ASK " + "{" * 501), "more than 500 brackets"),
        (lambda: engine.update("DELETE {} WHERE { FILTER(" + "1+" * 100_000 + "1) }"), "WHERE is longer than 200,000"),
        (lambda: engine.update("INSERT DATA { " + "<< " * 10_000 + "}"), "triple terms"),
    ]:
        with pytest.raises(OkmError, match=message):
            call()
