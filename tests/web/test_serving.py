"""A real server: commands beside it, its limits, and its end."""

import json
import re
import shutil
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

import okm
from okm.operations.backups import restore
from tests.web.conftest import EVENING
from tests.web.processes import ADMIN, Served, okm_process


@pytest.fixture(scope="module")
def server(tmp_path_factory, household_folder):
    # Deeper than a socket's path may be.
    folder = tmp_path_factory.mktemp("served") / ("deep" * 25) / "okm-data"
    with Served(shutil.copytree(household_folder, folder)) as found:
        yield found


@pytest.fixture
def beside(server, cli):
    return lambda *arguments, **options: cli("--data", server.folder, *arguments, **options)


def test_commands_use_their_own_folder_and_the_servers_engine(server, beside, write, tmp_path):
    write("new.csv", "id,title,service\nn1,Größe,Podcasts")
    assert "1 item" in beside("import", "items", "new.csv").stdout
    assert server("GET /api/v1/item?item=n1")[1]["title"] == "Größe"
    printed = json.loads(beside("recommend", "--user", "ada", "--time", EVENING, "--json").stdout)
    assert printed == server(f"GET /api/v1/recommendations?user=ada&time={EVENING}")[1]
    beside("export", "--output", "all.ttl")
    assert beside("export", "--output", "/dev/stdout").stdout == (tmp_path / "all.ttl").read_text() != ""
    assert "did you mean 'TV'" in beside("recommend", "--user", "ada", "--service", "Tv", status=1).stderr


def test_a_token_counts_from_its_creation_to_its_revocation(server, beside):
    made = json.loads(beside("token", "create", "--user", "ada", "--json").stdout)
    assert server("GET /api/v1/user", token=made["token"])[1]["id"] == "ada"
    assert made["id"] in (listed := beside("token", "list").stdout)
    assert made["token"] not in listed
    beside("token", "revoke", made["id"])
    assert server("GET /api/v1/user", token=made["token"])[0] == 401


def test_commands_at_once_take_turns_each_in_its_own_folder(server, tmp_path, write):
    folders = [write(f"{name}/users.csv", f"id\n{name}").parent for name in ("one", "two", "three")]
    started = [okm_process("import", "users", "users.csv", "--data", server.folder, cwd=folder) for folder in folders]
    assert [process.communicate()[0].count("Imported users") for process in started] == [1, 1, 1]
    assert [server(f"GET /api/v1/user?user={folder.name}")[0] for folder in folders] == [200] * 3


@pytest.mark.parametrize("follow", [[], ["--follow"]])
def test_one_command_feeds_another(server, follow):
    playing = ("playlist", "--user", "ada", "--data", server.folder, "--json")
    reader = okm_process(*playing, "--source", "-", "--rate", 1, *follow, stdin=subprocess.PIPE)
    ids = "SELECT ?id { ?item a okm:Content ; okm:id ?id ; okm:service service:Music }"
    written = okm_process("query", ids, "--data", server.folder).communicate()[0].split()[1:]
    printed = reader.communicate("\n".join(written), timeout=120)[0]
    assert reader.returncode == 0
    assert set() < set(re.findall(r'"id": "([^"]+)"', printed)) <= set(written)


def test_a_reader_that_stalls_or_leaves_holds_up_nobody(server, beside):
    stalled = okm_process("export", "--format", "nquads", "--data", server.folder)
    assert stalled.stdout.readline()
    assert "Services" in beside("info").stdout
    stalled.kill()
    stalled.communicate()
    assert "Services" in beside("info").stdout


def test_a_backup_is_made_while_serving(server, beside, tmp_path):
    beside("backup", "by-command")
    link = server.connect()
    link.request("GET", "/api/v1/backup", headers={"Authorization": f"Bearer {ADMIN}"})
    (tmp_path / "by-request").write_bytes(link.getresponse().read())
    for name in ("by-command", "by-request"):
        restore(tmp_path / name, tmp_path / f"from-{name}")
        with okm.open(tmp_path / f"from-{name}") as engine:
            assert engine.info()["counts"] == server("GET /api/v1/info")[1]["counts"]


def test_a_second_server_and_a_taken_port_are_refused(server, beside, cli):
    assert "served already" in beside("serve", "--port", 0, status=1).stderr
    assert "choose another" in cli("serve", "--port", server.port, status=1).stderr
    assert (server.folder / "run").stat().st_mode & 0o777 == 0o700


def test_bodies_arrive_whole_and_within_their_limit(server):
    def post(size, token=ADMIN):
        link, event = server.connect(), b'{"user": "ada", "service": "TV"}'
        link.request("POST", "/api/v1/events", iter([b" " * size, event]), {"Authorization": f"Bearer {token}"})
        return link.getresponse().status

    assert [post(10), post(1_000_000), post(4_000_000), post(1_000_000, "wrong")] == [200, 200, 413, 401]
    assert server("POST /api/v1/events", {"user": "ada", "service": "TV", "mood": " " * 4_000_000})[0] == 413


def test_endless_headers_are_cut_off(server):
    with socket.create_connection(("127.0.0.1", server.port), timeout=60) as link:
        link.sendall(b"GET /healthz HTTP/1.1\r\nX-Long: " + b"x" * 128_001)
        assert link.recv(100).startswith(b"HTTP/1.1 400")


def test_a_playlist_is_streamed(server):
    link = server.connect()
    link.request("GET", "/api/v1/playlist/stream?user=ada&limit=3", headers={"Authorization": f"Bearer {ADMIN}"})
    response = link.getresponse()
    assert response.getheader("Transfer-Encoding") == "chunked"
    assert re.findall(r"event: (\w+)", response.read().decode()) == ["item", "item", "item", "end"]


def test_the_demo_shows_its_token_once_and_ends_cleanly(tmp_path):
    with Served(tmp_path / "home", None, ("demo", "--serve", "--keep")) as server:
        server.token = server.process.stdout.readline().split()[-1]
        assert server("GET /api/v1/recommendations?user=ada&context.place=clinic")[1]["results"]
        # A request that has begun is answered.
        link, event = server.connect(), b'{"id": "last", "user": "ada", "service": "TV"}'
        link.putrequest("POST", "/api/v1/events")
        link.putheader("Authorization", f"Bearer {server.token}")
        link.putheader("Content-Length", len(event))
        link.endheaders()
        assert server("GET /healthz")[0] == 200
        server.process.send_signal(signal.SIGTERM)
        with ThreadPoolExecutor() as pool:
            ended = pool.submit(server.process.wait)
            link.send(event)
            assert link.getresponse().status == 200
            assert ended.result() == 0
    lines = [json.loads(line) for line in server.log.read_text().splitlines()]
    assert [line["message"] for line in lines] == ["serving", "request", "request", "request", "stopping"]
    assert not (server.folder / "run/commands").exists()
    with Served(server.folder, None) as again:
        assert again("POST /api/v1/events", json.loads(event), token=server.token)[1]["duplicates"] == 1
        again.process.terminate()
        assert "okm_" not in again.process.stdout.read()
