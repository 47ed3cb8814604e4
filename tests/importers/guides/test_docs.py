import json
import re
from pathlib import Path

from tests.conftest import rows
from tests.importers.guides.conftest import category, described, rated, show

PAGE = Path(__file__).parents[3] / "docs/reference/programmes.md"
BLOCKS = dict(re.findall(r"```(\w+)\n(.*?)```", PAGE.read_text("utf-8"), re.S))


def test_the_first_example(engine, write):
    engine.import_files("xmltv", write("guide.xml", BLOCKS["xml"]))
    (result,) = engine.recommend("ada", time=BLOCKS["sh"].split()[-1]).to_json()["results"]
    assert json.loads(BLOCKS["json"]).items() <= result.items()
    assert rows(engine, BLOCKS["sparql"]) == [("The Quay", "one.example", "2027-01-04T20:00:00Z")]


def test_adding_a_mark_and_a_category(engine, load, guide):
    load("rdf", BLOCKS["turtle"])
    guide(show("A", "2000", "2100", category("whodunit") + rated("teen")))
    assert described(engine, "a/2027-01-04/one", "genre") == {"crime"}
    assert engine.item("a/2027-01-04/one")["min_age"] == 13
