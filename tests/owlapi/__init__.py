"""Drives the OWL API, which Protégé reads and saves with, and Protégé's two rule editors.

Maven fetches them on first use. Without Java or Maven a test is skipped, or fails where CI is set.
"""

import hashlib
import os
import shutil
import subprocess
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from filelock import FileLock

SYNTAXES = ("rdfxml", "turtle", "owlxml", "functional", "manchester")

HERE = Path(__file__).parent
POM, PROGRAMS = HERE / "pom.xml", sorted(HERE.glob("*.java"))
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


def try_rules(path: Path, typed: Iterable[tuple[str, str]]) -> dict[tuple[str, str], str]:
    """The outcome of each step of RuleEditors.java, by the step and the rule. `typed` holds editors and rules."""
    with TemporaryDirectory() as home:  # for Protégé's preferences
        options = ["-Djava.awt.headless=true", f"-Duser.home={home}", f"-Djava.util.prefs.userRoot={home}"]
        words = [word for pair in typed for word in pair]
        output = _run(
            require("java"), "-XX:TieredStopAtLevel=1", *options, "-cp", _classpath(), "RuleEditors", path, *words
        )
    lines = [line.split("\t") for line in output.splitlines()]
    return {(line[0], line[1]): line[2] for line in lines if len(line) == 3}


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
    version = hashlib.sha256(b"".join(path.read_bytes() for path in (POM, *PROGRAMS))).hexdigest()[:16]
    home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "okm-tests", f"owlapi-{version}")
    home.mkdir(parents=True, exist_ok=True)
    classpath = f"{home}{os.pathsep}{home / '*'}"
    with FileLock(home / "lock"):
        if not (home / "ready").exists():
            maven, compiler = require("mvn"), require("javac")
            pom = shutil.copy(POM, home)
            _run(maven, "--batch-mode", "--quiet", "--file", pom, COPY_JARS, f"-DoutputDirectory={home}")
            _run(compiler, "-encoding", "UTF-8", "-proc:none", "-cp", classpath, "-d", home, *PROGRAMS)
            (home / "ready").touch()
    return classpath


def _run(*command: str | Path) -> str:
    done = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace", timeout=600)
    if done.returncode:
        pytest.fail(f"{Path(command[0]).name} failed:\n{done.stdout[-4000:]}{done.stderr[:4000]}")
    return done.stdout
