"""One run of HermiT, within a time limit."""

import os
import re
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from tempfile import TemporaryDirectory

import pyoxigraph as ox

from okm.errors import ReasoningError
from okm.java import installed_javas
from okm.owl import hermit_worker
from okm.owl.namespaces import RESERVED, SWRL
from okm.rdf.terms import Triple, ntriples, text_of, triple_from_oxigraph

NO_JAVA = (
    "HermiT needs Java, and there is none in JAVA_HOME, on the PATH or in the usual places. Install it with "
    "`apt install default-jre-headless` or `brew install openjdk`, or from https://adoptium.net. "
    "Recommending does not need it."
)
_ALIAS = "http://okm.invalid/term#n"


class OutOfTime(ReasoningError):
    """HermiT was stopped."""


def find_java() -> str:
    for java in installed_javas():
        return str(java.path)
    raise ReasoningError(NO_JAVA)


def run_hermit(triples: Sequence[Triple], timeout: float) -> list[Triple] | None:
    """The direct consequences that owlready2 reports, or None if the triples are inconsistent."""
    # owlready2 reads HermiT's answer with regular expressions, which brackets or a bar in an IRI defeat.
    aliases: dict[str, str] = {}

    def alias(node: str) -> str:
        if node.startswith(("_:", *RESERVED, SWRL)):
            return node
        return aliases.setdefault(node, f"{_ALIAS}{len(aliases)}")

    stated = ntriples((alias(s), alias(p), alias(o) if isinstance(o, str) else o) for s, p, o in triples)
    status, answer, complaint = _run_worker(stated.encode(), timeout)
    iris = {name: iri for iri, name in aliases.items()}
    if status == hermit_worker.INCONSISTENT:
        return None
    if status:
        cause = _cause(complaint.decode(errors="replace"), status)
        cause = re.sub(re.escape(_ALIAS) + r"\d+", lambda name: iris.get(name[0], name[0]), cause)
        raise ReasoningError(f"HermiT could not reason over the ontology: {cause}")
    found = map(triple_from_oxigraph, ox.parse(answer, ox.RdfFormat.N_TRIPLES))
    return [(iris[s], iris.get(p, p), iris.get(text_of(o), o)) for s, p, o in found if s in iris]


def _cause(complaint: str, status: int) -> str:
    lines = [line for line in complaint.splitlines() if line.strip() and not line.startswith(("\t", "Picked up"))]
    if status != hermit_worker.REFUSED:
        return lines[-1] if lines else f"it ended with status {status}"
    said = " ".join(lines).rpartition("Java error message is:")[2]
    return re.sub(r'Exception in thread "main" [\w.]+: ', "", said).strip()[:1000]


def _run_worker(stated: bytes, timeout: float) -> tuple[int, bytes, bytes]:
    # -P keeps this folder off the worker's import path.
    command = [sys.executable, "-P", hermit_worker.__file__, find_java(), str(timeout)]
    # Most runs end before Java's optimising compiler would pay for itself.
    options = f"-Dfile.encoding=UTF-8 -XX:TieredStopAtLevel=1 {os.environ.get('JAVA_TOOL_OPTIONS', '')}"
    pipe = subprocess.PIPE
    with TemporaryDirectory(prefix="okm-hermit-") as folder:
        environment = {**os.environ, "TMPDIR": folder, "JAVA_TOOL_OPTIONS": options}
        with subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=pipe, env=environment, start_new_session=True
        ) as worker:
            try:
                answer, complaint = worker.communicate(stated, timeout)
            except subprocess.TimeoutExpired:
                raise OutOfTime(
                    f"HermiT was stopped after {timeout:g} s; allow more time, or give it fewer individuals"
                ) from None
            finally:
                if worker.returncode is None:
                    _end_with_java(worker.pid)
    return worker.returncode, answer, complaint


def _end_with_java(worker: int) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(worker)], capture_output=True, check=False)
    else:
        with suppress(ProcessLookupError):
            os.killpg(worker, signal.SIGKILL)
