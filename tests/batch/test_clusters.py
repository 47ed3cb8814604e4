"""Batches and evaluations on a real Dask cluster, whose workers are processes of their own."""

import gc
import pickle
import shutil
import time

import pytest
from distributed import Client, LocalCluster

import okm
from okm.batch import packed_workspace
from okm.errors import InputError, WorkspaceError
from tests.evaluation.histories import PLACES, fill, habits, table

SEEN = "SELECT ?item (COUNT(?event) AS ?score) WHERE { ?event okm:content ?item } GROUP BY ?item"
REQUESTS = [{"user": f"u{at % 13}", "place": [*PLACES][at % 3], "time": "2026-02-01T09:00Z"} for at in range(39)]


def keyed(folder):
    """With all that lies outside the store and bears on an answer."""
    (folder / "data/queries").mkdir(parents=True)
    (folder / "data/queries/seen.rq").write_text(SEEN)
    (folder / "key").write_text("k" * 32)
    (folder / "data/okm.toml").write_text('timezone = "Asia/Seoul"\npseudonym_key_file = "../key"')
    engine = okm.open(folder / "data")
    fill(engine, folder, habits(days=10))
    return engine


@pytest.fixture(scope="module")
def stocked(tmp_path_factory):
    with keyed(tmp_path_factory.mktemp("client")) as engine:
        yield engine


@pytest.fixture(scope="module")
def workers_disk(tmp_path_factory):
    return tmp_path_factory.mktemp("workers")


@pytest.fixture(scope="module")
def client(workers_disk):
    options = {"threads_per_worker": 1, "dashboard_address": None, "env": {"TMPDIR": str(workers_disk)}}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


def test_a_batch_is_the_same_up_to_the_row_that_is_refused_and_leaves_nothing(stocked, client, workers_disk, write):
    requests = write("requests.csv", table([*REQUESTS, {"user": "u1", "service": "Radio"}, *REQUESTS[:9]]))

    def answers(cluster):
        found = []
        with pytest.raises(InputError, match=r"requests\.csv:41: there is no service 'Radio'"):
            for answer in stocked.answers(None, requests, cluster=cluster):
                found.append(answer.to_json())
                copies.update(workers_disk.glob("okm-worker-*"))
        return found

    copies = set()
    here = answers(None)
    assert len(here) == len(REQUESTS) and here[0]["results"] != here[1]["results"]
    assert answers(client.scheduler.address) == here
    # Dask decides which workers get a job, and only those open their copies.
    assert copies
    for _ in range(600):
        if not any(workers_disk.glob("okm-worker-*")):
            return
        time.sleep(0.1)
    pytest.fail("the workers kept their copies")


def test_an_evaluation_is_the_same(stocked, client):
    design = {"methods": ["blend", "seen"], "limit": 3}
    assert stocked.evaluate(cluster=client, **design).to_json() == stocked.evaluate(**design).to_json()


def test_a_parcel_needs_nothing_from_the_disk_that_it_came_from(tmp_path, monkeypatch):
    ask = {"time": "2026-02-01T09:00Z", "method": "seen"}
    with keyed(tmp_path / "client") as engine:
        expected, sent = engine.recommend("u1", **ask), pickle.dumps(packed_workspace.packed(engine.workspace))
    shutil.rmtree(tmp_path / "client")
    parcel = pickle.loads(sent)
    folder = parcel.workspace().folder
    assert type(engine)(parcel.workspace()).recommend("u1", **ask).to_json() == expected.to_json()
    del parcel
    gc.collect()
    assert not folder.exists()

    monkeypatch.setattr(packed_workspace, "installation", lambda: "okm 0.0")
    with pytest.raises(WorkspaceError, match=r"a worker has okm 0\.0, and this machine okm"):
        pickle.loads(sent).workspace()


@pytest.mark.parametrize("cluster", [0, "0", 1000, 1.5, "carrier-pigeon://x"])
def test_what_is_no_cluster_is_refused(stocked, cluster, write):
    with pytest.raises(InputError, match="cluster"):
        list(stocked.answers(None, write("requests.csv", table(REQUESTS)), cluster=cluster))
