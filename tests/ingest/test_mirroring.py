import pytest

from okm.errors import InputError
from tests.conftest import ids


def offered(engine):
    return sorted(ids(engine.recommend_contents("newcomer", limit=50)))


def test_a_mirror_withdraws_what_the_source_lost_and_offers_it_again_when_it_returns(engine, load):
    load("items", "id,title,service\na,A,TV\nb,B,TV\nr,R,Radio")
    engine.feedback("ada", item="b")
    assert load("items", "id,title,service\na,A,TV", mirror=True, dry_run=True).withdrawn == 1
    assert offered(engine) == ["a", "b", "r"]
    assert load("items", "id,title,service\na,A,TV", mirror=True).withdrawn == 1
    assert offered(engine) == ["a", "r"]
    assert len(engine.export_user("ada")["events"]) == 1
    again = load("items", "id,title,service\na,A,TV", mirror=True)
    assert (again.withdrawn, again.id) == (0, None)
    load("items", "id\na\nb", mirror=True)
    assert offered(engine) == ["a", "b", "r"]


def test_a_mirror_keeps_to_its_prefix_and_can_be_undone(engine, load):
    load("items", "id,title\na,A\nb,B", prefix="x:")
    load("items", "id,title\nc,C", prefix="y:")
    report = load("items", "id,title\na,A", prefix="x:", mirror=True)
    assert offered(engine) == ["x:a", "y:c"]
    assert engine.imports()[-1]["updated"] == {"withdrawn items": 1}
    engine.undo_import(report.id)
    assert offered(engine) == ["x:a", "x:b", "y:c"]


@pytest.mark.on_disk
def test_a_mirror_remembers_the_items_of_earlier_parts(engine, load, monkeypatch):
    monkeypatch.setattr("okm.importers.tables.items.PART_ROWS", 2)
    load("items", "id,title\na,A\nb,B\nc,C\nd,D")
    assert load("items", "id,title\na,A2\nb,B\ne,E\nc,C\nf,F", mirror=True).withdrawn == 1
    assert offered(engine) == ["a", "b", "c", "e", "f"]


@pytest.mark.parametrize(("kind", "text"), [("items", "id,title"), ("events", "user,item\nada,a")])
def test_an_empty_source_or_another_kind_withdraws_nothing(engine, load, kind, text):
    load("items", "id,title\na,A")
    with pytest.raises(InputError, match=r"mirror=True|no rows"):
        load(kind, text, mirror=True)
    assert offered(engine) == ["a"]
