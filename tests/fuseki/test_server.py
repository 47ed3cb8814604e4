"""`okm fuseki`, with a real Fuseki."""

import base64
import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit
from zipfile import ZipFile

import pytest

from okm.errors import WorkspaceError
from okm.fuseki import connection_files, programs
from okm.fuseki.server import Fuseki

FACT = "GRAPH <urn:x:g> { <urn:x:ada> <urn:x:likes> 'jazz' }"


def send(url, path, login=None, **sparql):
    headers = {"Accept": "text/csv", "Origin": "https://elsewhere.example"}
    for kind in sparql:
        headers["Content-Type"] = f"application/sparql-{kind}"
    if login:
        headers["Authorization"] = "Basic " + base64.b64encode(":".join(login).encode()).decode()
    with closing(HTTPConnection(urlsplit(url).netloc, timeout=60)) as connection:
        method = "POST" if sparql or "compact" in path else "GET"
        connection.request(method, path, "".join(sparql.values()), headers)
        answer = connection.getresponse()
        assert answer.getheader("Access-Control-Allow-Origin") is None
        return answer.status, answer.read().decode()


def eventually(holds):
    for _ in range(600):
        if found := holds():
            return found
        time.sleep(0.1)
    pytest.fail("it never came about")


def is_closed(url):
    with socket.socket() as link:
        return link.connect_ex(("127.0.0.1", urlsplit(url).port)) != 0


@pytest.fixture
def command(tmp_path):
    """Starts `okm fuseki`, and gives the process and the address."""
    try:
        programs.find_jar(programs.find_java())
    except WorkspaceError as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))
    started = []

    def start(*options):
        line = [sys.executable, "-m", "okm", "fuseki", "--port", "0", "--data", tmp_path / "my data", *options]
        environment = {**os.environ, "JAVA_TOOL_OPTIONS": "-XX:TieredStopAtLevel=1"}
        started.append(process := subprocess.Popen(line, stdout=subprocess.PIPE, text=True, env=environment))
        return process, process.stdout.readline().split()[-1]

    yield start
    for process in started:
        process.kill()
        process.communicate()


def test_it_is_locked_down_and_outlives_a_kill(command, tmp_path):
    workspace = tmp_path / "my data"
    process, url = command()
    assert connection_files.served_url(workspace) == url
    okm, reader = connection_files.login_for(workspace, url), ("reader", connection_files.password(workspace, "reader"))

    assert send(url, "/$/ping")[0] == 200
    for login, refusal in ((None, 401), (("okm", "guess"), 401), (reader, 403)):
        for path in ("/okm", "/okm/update"):
            assert send(url, path, login, update=f"INSERT DATA {{ {FACT} }}")[0] == refusal
        assert send(url, "/$/compact/okm", login)[0] == refusal
    assert send(url, "/okm/query", reader, update=f"INSERT DATA {{ {FACT} }}")[0] == 415
    assert "false" in send(url, "/okm/query", reader, query=f"ASK {{ {FACT} }}")[1]
    assert send(url, "/okm", okm, update=f"INSERT DATA {{ {FACT} }}")[0] == 204
    assert {send(url, path, query="ASK {}")[0] for path in ("/okm", "/okm/query", "/okm/sparql")} == {401}
    assert "SERVICE execution disabled" in send(url, "/okm", okm, query=f"ASK {{ SERVICE <{url}> {{}} }}")[1]

    task = "/$/tasks/" + json.loads(send(url, "/$/compact/okm?deleteOld=true", okm)[1])["taskId"]
    assert eventually(lambda: json.loads(send(url, task, okm)[1]).get("success"))
    send(url, "/okm", okm, query="SELECT ada {")
    assert "ada" not in (workspace / "fuseki/fuseki.log").read_text()
    secrets = [workspace, workspace / "fuseki", *workspace.glob("fuseki/*.password"), workspace / "fuseki/shiro.ini"]
    assert [path for path in secrets if path.stat().st_mode & 0o077] == []
    with pytest.raises(WorkspaceError, match=f"served already, at {url}"):
        Fuseki(workspace, 0).start()
    with pytest.raises(WorkspaceError, match="in use; choose another with --port"):
        Fuseki(tmp_path / "other", urlsplit(url).port).start()

    process.send_signal(signal.SIGKILL if sys.platform == "linux" else signal.SIGTERM)
    eventually(lambda: is_closed(url))
    process, url = command("--open-reads")
    assert connection_files.login_for(workspace, url) == okm
    assert "true" in send(url, "/okm/query", query=f"ASK {{ {FACT} }}")[1]
    assert send(url, "/okm", update="CLEAR ALL")[0] == 401
    process.terminate()
    assert process.wait() == 0 and is_closed(url)


@pytest.mark.parametrize("url", ["http://127.0.0.1:3031/okm", "http://db.example:3030/okm", "http://localhost/okm"])
def test_the_password_goes_to_no_other_server(tmp_path, url):
    (tmp_path / "fuseki").mkdir()
    (tmp_path / "fuseki/url").write_text("http://127.0.0.1:3030/okm\n")
    connection_files.make_passwords(tmp_path)
    assert connection_files.login_for(tmp_path, "http://localhost:3030/okm/query")
    assert connection_files.login_for(tmp_path, url) is None


def test_it_says_what_is_missing(tmp_path, monkeypatch):
    def java(name, version):
        path = tmp_path / name / "bin/java"
        path.parent.mkdir(parents=True)
        path.write_text(f"#!/bin/sh\necho 'openjdk version \"{version}\"' >&2\n")
        path.chmod(0o755)
        return path

    def refusal():
        with pytest.raises(WorkspaceError) as raised:
            Fuseki(tmp_path / "data").start()
        return str(raised.value)

    monkeypatch.setattr("okm.java._JAVA_HOMES", [(tmp_path / "jvm", "*")])
    for name in ("JAVA_HOME", "FUSEKI_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.setenv("PATH", str(tmp_path / "default/bin"))
    assert "Java 21 or later, and there is none" in refusal()
    java("jvm/eight", "1.8.0_402"), java("default", "17.0.15")
    assert "the newest here is 17" in refusal()
    assert java("jvm/new", "21") == programs.find_java()
    assert "no mvn on the PATH" in refusal()
    monkeypatch.setenv("FUSEKI_HOME", str(tmp_path))
    assert "holds no fuseki-server.jar" in refusal()
    with ZipFile(tmp_path / "fuseki-server.jar", "w") as jar:
        jar.writestr("META-INF/MANIFEST.MF", "Implementation-Version: 5.6.0\n")
    assert "is Fuseki 5.6, and okm needs 6" in refusal()
    assert not (tmp_path / "data").exists()
