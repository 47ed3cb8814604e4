"""Moving a workspace between the stores, erasure, and the size of Fuseki's files."""

import random

import pytest

import okm
from okm import InputError, WorkspaceError
from okm.operations.backups import restore
from okm.sharing.compaction import is_due
from okm.sharing.server_state import PREFIX, Position, ServerState, read_state
from okm.sparql import with_prefixes
from tests.fuseki.conftest import events, facts, require_alike
from tests.fuseki.servers import disk_use, eventually
from tests.privacy.traces import places_with
from tests.recommend import households
from tests.workspace.test_workspace import answers


def test_a_backup_moves_a_workspace_either_way(join, url, server, engine, tmp_path):
    households.fill(engine, random.Random(5), events=10)
    engine.update("INSERT DATA { GRAPH <urn:x:own> { <urn:x:a> <urn:x:p> 18.0, [ <urn:x:q> 'Ü'@de-AT ] } }")
    secret, token = engine.create_token("admin")
    engine.backup(there := tmp_path / "there.zip")
    server.endpoint.update(with_prefixes("INSERT DATA { GRAPH graph:catalogue-stated { item:a okm:id 'a' } }"))
    with pytest.raises(WorkspaceError, match="holds an export"):
        join("one")
    server.endpoint.update("DROP ALL ; INSERT DATA { GRAPH <urn:x:theirs> { <urn:x:a> <urn:x:p> 1 } }")

    restore(there, tmp_path / "moved", store=url)
    one = join("one")
    assert (facts(one), answers(one)) == (facts(engine), answers(engine))
    one.backup(back := tmp_path / "back.zip")
    restore(back, tmp_path / "back")
    with okm.open(tmp_path / "back") as returned:
        assert facts(returned) == facts(engine)

    one.feedback("ann", service="TV")
    one.revoke_token(token.id)
    with pytest.raises(InputError, match="--replace"):
        restore(there, tmp_path / "moved", store=url)
    restore(there, tmp_path / "moved", store=url, replace=True)
    require_alike(one)
    assert (events(one), one.authenticate(secret)) == (10, None)
    assert server.query("ASK { ?s ?p 1 }", ["urn:x:theirs"])


def test_an_erasure_reaches_fusekis_files_and_every_replica(join, server, fuseki, tmp_path):
    one = join("one")
    one.record([{"user": name, "item": "a", "place": f"{name}s-flat"} for name in ("zebedee", "bo")])
    other = join("other")
    join("one").close()
    other.recommend("zebedee")
    server.endpoint.update(
        with_prefixes("INSERT DATA { GRAPH graph:personal-stated { user:zebedee rdfs:comment 'Z' } }")
    )
    assert places_with(fuseki.folder / "database", "zebedee") and places_with(tmp_path / "one/replicas/2", "zebedee")

    assert one.erase_user("zebedee")["notes"] == []
    require_alike(one, other)
    other.close()
    assert places_with(fuseki.folder / "database", "zebedee") == places_with(tmp_path, "zebedee") == []
    assert not server.select(PREFIX + "SELECT * { GRAPH ?g { ?s :patch|:packed ?o } }")


def test_single_writes_are_compacted_away(join, server, fuseki):
    engine = join("one", compact_after_commits="inf")
    for _ in range(12):
        engine.feedback("ann", service="TV")
    engine.close()
    before = disk_use(fuseki.folder / "database")
    engine = join("one", compact_after_commits=10)
    eventually(lambda: read_state(server).upkeep.get("compactedAt") == "13")
    assert disk_use(fuseki.folder / "database") < before / 2
    assert events(engine) == 12


@pytest.mark.parametrize(("quads", "commits"), [(0, 500), (120_000, 400), (1_200_000, 1_000)])
def test_compactions_are_spaced_by_the_size_of_the_data(quads, commits):
    upkeep = {"compactedAt": "1000", "compactedQuads": str(quads), "compactionSeconds": "60"}
    states = (ServerState(Position(1_000 + since), [], [], upkeep, False) for since in (commits - 1, commits))
    assert [is_due(state, 500) for state in states] == [False, True]
