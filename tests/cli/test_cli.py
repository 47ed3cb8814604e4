"""The command line, as a process."""

import json
import os
import pty
import subprocess
import sys


def test_the_demo_tells_example_1_and_touches_no_workspace(cli, tmp_path):
    story = cli("demo").stdout
    assert "made-up" in story
    _, morning, evening, programmes, together, *_ = story.split("\n== ")
    assert "1. News" in morning
    assert "1. TV" in evening
    first = programmes.split("1. ")[1].split(" (id")[0]
    assert f"She watches {first}, and that is recorded" in together
    assert "The Outer Moons" not in together.split("Which programme now?")[1]
    assert "home page" in story
    assert list(tmp_path.iterdir()) == []


def test_a_session(cli, write, tmp_path):
    cli("import", "items", write("items.csv", "id,title,service,genre\na,A\\B,TV,news\nb,B,TV,news\nc,C,TV,jazz"))
    assert cli("feedback", "--user", "u", "--item", "a", "--action", "like").stdout == "recorded\n"
    answer = json.loads(cli("recommend", "--user", "u", "--context", "place=home", "--json").stdout)
    assert list(answer) == ["id", "user", "situation", "services", "results", "notes", "next"]
    assert [result["id"] for result in answer["results"]] == ["b", "c"]
    assert {"id", "title", "service", "score", "reasons", "delivery"} <= answer["results"][0].keys()
    assert cli("query", "SELECT ?id { [] a okm:User ; okm:id ?id }").stdout.split() == ["id", "u"]
    assert "conform" in cli("validate").stdout
    cli("settings", "reward.skip", "-0.25")
    assert cli("settings", "reward.skip").stdout.splitlines()[1].split()[:3] == ["reward.skip", "-0.25", "-0.5"]
    cli("export", "--output", "all.rdf")
    assert "rdf:RDF" in (tmp_path / "all.rdf").read_text()
    assert "3 items" in cli("--data", "okm-data", "info").stdout


def test_a_table_of_requests_gives_one_line_a_row(cli, write):
    cli("import", "events", write("e.csv", "user,service,place\nu,TV,home\nu,News,work"))
    requests = write("r.csv", "user,place\nu,work\nu,home\nnobody,")
    lines = cli("recommend", "services", "--method", "okm", "--requests", requests, "--json").stdout.splitlines()
    assert [json.loads(line)["results"][0]["id"] for line in lines] == ["News", "TV", "News"]
    refused = cli("recommend", "contents", "--requests", write("r.csv", "user,service\nu,TV\nu,Nws"), status=1)
    assert "r.csv:3: there is no service 'Nws'" in refused.stderr


def test_situation_names_its_rules(cli):
    text = cli("situation", "--time", "2027-01-02T18:00", "--context", "bandwidth_kbps=20").stdout
    assert "middle-bandwidth" in text
    found = json.loads(cli("situation", "--time", "2027-01-02T18:00", "--json").stdout)
    assert (found["daypart"], found["weekpart"]) == ("evening", "weekend")


def test_exit_statuses(cli):
    refused = cli("import", "events", "missing.csv", status=1)
    assert refused.stdout == ""
    assert "missing.csv" in refused.stderr
    assert "KEY=VALUE" in cli("recommend", "--user", "u", "--context", "home", status=2).stderr


def test_an_import_shows_progress_on_a_terminal(tmp_path, write):
    terminal, attached = pty.openpty()
    command = [sys.executable, "-m", "okm", "import", "items", write("items.csv", "id\na"), "--data", tmp_path / "data"]
    done = subprocess.run(command, stderr=attached, stdout=subprocess.PIPE, env={**os.environ, "TERM": "xterm"})
    os.close(attached)
    assert b"starting" in os.read(terminal, 100_000)
    assert done.stdout.startswith(b"Imported items")


def test_help_loads_no_heavy_library():
    code = "import sys, okm.cli; print(sorted({'numpy', 'polars', 'rdflib', 'pyoxigraph'} & sys.modules.keys()))"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout == "[]\n"
