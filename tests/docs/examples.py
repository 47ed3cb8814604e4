"""Runs a page's examples in order, as its reader would. docs/contributing.md says what each kind of block does."""

import io
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import threading
from contextlib import chdir, contextmanager, redirect_stderr, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from textwrap import dedent
from typing import NamedTuple

from werkzeug.serving import make_server

import okm
from okm.cli import run
from okm.settings import Settings, default_folder
from okm.syncing.sync_settings import configured
from okm.web import create_app
from okm.web.server_settings import ServerSettings

ADDRESS = "127.0.0.1:8000"
DEMO = ["demo", "--keep", "household"]
# A command ends at the first line break outside quotes.
_OWN_COMMAND = re.compile(r"""(?m)^((?:okm|export) (?:'[^']*'|"[^"]*"|[^'"#\n])*(?:#.*)?)\n""")
# tests/editing/test_protege.py runs these examples, since they need Java.
_NEEDS_JAVA = re.compile(r"okm (reason|ontology apply)\b")


class Block(NamedTuple):
    language: str
    code: str
    file: str | None
    """The name under which the paragraph before it tells the reader to save it."""


def blocks_of(page):
    text, found = page.read_text("utf-8"), []
    for match in re.finditer(r"^( *)```(\w+)\n(.*?)^\1```", text, re.DOTALL | re.MULTILINE):
        paragraph = text[: match.start()].rstrip().rpartition("\n\n")[2]
        file = re.search(r"\b[Ss]ave\s+(?:this|it)\s+as\s+`([^`]+)`", paragraph)
        found.append(Block(match[2], dedent(match[3]), file and file[1]))
    return found


class Reader:
    """Follows a page in the current folder. It sets environment variables, which the caller restores."""

    def __init__(self, household):
        self._household = household
        self._printed = ""

    def follow(self, block):
        if block.file:
            Path(block.file).parent.mkdir(parents=True, exist_ok=True)
            Path(block.file).write_text(block.code, "utf-8")
        elif ADDRESS in block.code and block.language in ("sh", "python"):
            with _server() as address:
                getattr(self, block.language)(block.code.replace(ADDRESS, address))
        elif block.language not in ("bash", "text", "yaml", "py", "swrl", "http"):
            getattr(self, block.language)(block.code)

    def sh(self, code):
        """Commands of okm run in this process, which saves a second each. The lines between them go to bash."""
        self._printed = ""
        for part in _OWN_COMMAND.split(code.replace("\\\n", "")):
            if part.startswith("export "):
                os.environ.update(word.split("=", 1) for word in shlex.split(part, comments=True)[1:])
            elif part.startswith("okm "):
                if not _NEEDS_JAVA.match(part):
                    self._command(*shlex.split(part, comments=True)[1:])
            elif part.strip():
                done = subprocess.run(["bash", "-ec", part], capture_output=True, text=True)
                assert done.returncode == 0, part + done.stdout[-500:] + done.stderr
                self._printed += done.stdout

    def _command(self, *words):
        if list(words) == DEMO:
            shutil.copytree(self._household, "household")
        elif words[-2:-1] == (">",):
            Path(words[-1]).write_text(okm_command(*words[:-2]), "utf-8")
        else:
            self._printed += okm_command(*words)

    def console(self, code):
        """What the last `sh` block printed. `...` stands for anything, and scores may differ."""
        pieces = [re.escape(" ".join(piece.split())) for piece in _without_scores(code).split("...")]
        assert re.search(".*".join(pieces), " ".join(_without_scores(self._printed).split())), self._printed

    def python(self, code):
        exec(code, {"__name__": "__main__"})

    def json(self, code):
        json.loads(code)

    def turtle(self, code):
        Path("example.ttl").write_text(code, "utf-8")
        okm_command("import", "rdf", "example.ttl")

    def sparql(self, code):
        """A query must find something, and an update must change something."""
        with okm.open(default_folder()) as engine:
            if re.search(r"(?m)^(INSERT|DELETE)\b", code):
                report = engine.update(code)
                assert report.added or report.removed, code
            else:
                assert engine.query(code).rows, code

    def toml(self, code):
        with TemporaryDirectory() as folder:
            Path(folder, "okm.toml").write_text(code, "utf-8")
            read = Settings.of(Path(folder)), ServerSettings.of(Path(folder)), configured(Path(folder))
            assert read != (Settings(), ServerSettings(), {})


def _without_scores(text):
    return re.sub(r"[-+]?\d+\.\d+", "0.0", text)


def okm_command(*words):
    """What the command prints. It must succeed."""
    output, errors = (io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2))
    with redirect_stdout(output), redirect_stderr(errors):
        status = run(list(words))
    assert status == 0, (words, errors.buffer.getvalue().decode(), output.buffer.getvalue().decode()[-500:])
    return output.buffer.getvalue().decode()


def make_household(parent):
    with chdir(parent):
        okm_command(*DEMO)
    return parent / "household"


def reader_environment():
    kept = {name: value for name, value in os.environ.items() if not name.startswith("OKM_")}
    return kept | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{kept['PATH']}"}


@contextmanager
def _server():
    """Serves the page's workspace on a free port, with an admin token in OKM_TOKEN."""
    os.environ["OKM_TOKEN"] = "the-admin-token-of-the-manual"
    with okm.open(default_folder()) as engine:
        server = make_server("127.0.0.1", 0, create_app(engine, admin_token=os.environ["OKM_TOKEN"]), threaded=True)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"127.0.0.1:{server.port}"
        finally:
            server.shutdown()
