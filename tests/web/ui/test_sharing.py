"""Two servers on one Fuseki store, as behind a load balancer."""

import okm
from okm.web import create_app
from tests.fuseki.servers import eventually
from tests.web.processes import ADMIN
from tests.web.ui.conftest import HTML, Operator
from tests.web.ui.test_sessions import cookie_of, is_in


def test_a_log_in_holds_on_either_server_until_it_ends(datasets, tmp_path):
    store = datasets.new()
    with okm.open(tmp_path / "one", store=store) as one, okm.open(tmp_path / "other", store=store) as other:
        first, second = (create_app(engine, admin_token=ADMIN) for engine in (one, other))
        browser = second.test_client(use_cookies=False)
        # With its pen held, the second cannot follow.
        with other.workspace.write_lock.held():
            operator = Operator(first)
            cookie = {"Cookie": cookie_of(operator)}
            early = browser.get("/ui/people", headers=cookie | HTML)
            assert (early.status_code, early.headers["Refresh"]) == (202, "1")
            assert "Add a person" not in early.text
        eventually(lambda: is_in(second, cookie["Cookie"]))

        added = browser.post("/ui/people", data={"id": "ann"}, headers=cookie | {"X-CSRF-Token": operator.csrf})
        assert added.status_code == 200
        eventually(lambda: one.user("ann"))
        operator.post("logout")
        eventually(lambda: not is_in(second, cookie["Cookie"]))
