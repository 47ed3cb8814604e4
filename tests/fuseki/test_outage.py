"""The store goes away, and comes back."""

import json
import signal

import pytest

import okm
from okm import StoreAwayError
from okm.workspace.core import STALE
from tests.conftest import ids
from tests.fuseki.conftest import events, require_alike
from tests.fuseki.outage import through_an_outage
from tests.fuseki.servers import eventually


def test_two_servers_lose_and_repeat_nothing_while_fuseki_is_killed(fuseki, url, cli):
    statuses = through_an_outage(fuseki, events=120, clients=12)
    assert statuses[200] >= 100
    told = cli("info", "--json", "--store", url).stdout
    assert json.loads(told)["store"] == url and json.loads(told)["counts"]["events"] >= statuses[200]


def test_a_store_that_hangs_holds_up_no_answer(join, fuseki, tmp_path, url):
    engine = join("one")
    engine.feedback("ann", item="a", service="TV")
    require_alike(engine)
    join("closed").close()
    # The short limits start only now, since loading and downloading can take longer on a busy machine.
    engine.workspace.store.endpoint.seconds = 2
    (tmp_path / "closed/okm.toml").write_text("store_timeout_seconds = 0.5")
    fuseki._process.send_signal(signal.SIGSTOP)
    try:
        with pytest.raises(StoreAwayError, match="store_timeout_seconds"):
            engine.feedback("ann", item="b", service="Radio")
        # Nothing has been asked of either yet, so no cache holds these answers.
        with okm.open(tmp_path / "closed", store=url) as opened:
            for reader in (engine, opened):
                answer = reader.recommend_services("ann")
                assert (ids(answer), answer.notes[-1]) == (["TV"], STALE)
                assert reader.query("ASK { item:a okm:id 'a' }")
    finally:
        fuseki._process.send_signal(signal.SIGCONT)
    engine.workspace.store.endpoint.seconds = 60
    eventually(lambda: STALE not in engine.recommend_services("ann").notes)
    engine.feedback("ann", item="b", service="Radio")
    assert events(engine) == 2
