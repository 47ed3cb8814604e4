"""Drives the OWL API, the library that Protégé reads and saves with.

Maven fetches it on first use. Without Java or Maven a test is skipped, or fails where CI is set.
"""

import hashlib
import os
import shutil
import subprocess
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from filelock import FileLock

SYNTAXES = ("rdfxml", "turtle", "owlxml", "functional", "manchester")

HERE = Path(__file__).parent
POM, PROGRAM = HERE / "pom.xml", HERE / "Protege.java"
COPY_JARS = "org.apache.maven.plugins:maven-dependency-plugin:3.6.1:copy-dependencies"
PREFIXES = {
    "okm": "https://w3id.org/okm/ontology#",
    "var": "urn:swrl:var#",
    "swrlb": "http://www.w3.org/2003/11/swrlb#",
}


def convert(source: Path, target: Path, syntax: str) -> None:
    """Opens the file and saves it in one of SYNTAXES."""
    convert_all(source, {syntax: target})


def convert_all(source: Path, targets: Mapping[str, Path]) -> None:
    """Saves the file in several syntaxes for the price of starting Java once."""
    _protege("save", source, *(word for pair in targets.items() for word in pair))


def dl_violations(path: Path) -> list[str]:
    """What keeps the file out of OWL 2 DL."""
    return _protege("check", path).splitlines()


def edit(source: Path, target: Path, axioms: str, syntax: str, prefixes: Mapping[str, str] | None = None) -> None:
    """Opens the file, adds axioms given in functional syntax, and saves it.

    The axioms may use owl:, rdf:, rdfs:, xsd:, those in PREFIXES and those in `prefixes`.
    """
    header = "".join(f"Prefix({name}:=<{iri}>)\n" for name, iri in {**PREFIXES, **(prefixes or {})}.items())
    with TemporaryDirectory() as folder:
        additions = Path(folder, "additions.ofn")
        additions.write_text(f"{header}Ontology(\n{axioms}\n)\n", encoding="utf-8")
        _protege("edit", source, additions, syntax, target)


def require(program: str) -> str:
    """The program's path. Without it the test is skipped, or fails in CI."""
    if found := shutil.which(program):
        return found
    if os.environ.get("CI"):
        pytest.fail(f"{program} must be installed in CI")
    pytest.skip(f"needs {program}")


def _protege(*arguments: str | Path) -> str:
    return _run(require("java"), "-XX:TieredStopAtLevel=1", "-cp", _classpath(), "Protege", *arguments)


@cache
def _classpath() -> str:
    version = hashlib.sha256(POM.read_bytes() + PROGRAM.read_bytes()).hexdigest()[:16]
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "okm-tests", f"owlapi-{version}")
    home.mkdir(parents=True, exist_ok=True)
    classpath = f"{home}{os.pathsep}{home / '*'}"
    with FileLock(home / "lock"):
        if not (home / "ready").exists():
            maven, compiler = require("mvn"), require("javac")
            pom = shutil.copy(POM, home)
            _run(maven, "--batch-mode", "--quiet", "--file", pom, COPY_JARS, f"-DoutputDirectory={home}")
            _run(compiler, "-encoding", "UTF-8", "-proc:none", "-cp", classpath, "-d", home, PROGRAM)
            (home / "ready").touch()
    return classpath


def _run(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace", timeout=600)
    if done.returncode:
        pytest.fail(f"{Path(command[0]).name} failed:\n{done.stdout[-4000:]}{done.stderr[:4000]}")
    return done.stdout
