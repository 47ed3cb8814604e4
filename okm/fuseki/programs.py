"""Finds a Java that is new enough, and Fuseki's jar."""

import logging
import os
import re
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree import ElementTree
from zipfile import BadZipFile, ZipFile

from okm.assets import SHIPPED
from okm.errors import WorkspaceError
from okm.java import installed_javas

log = logging.getLogger("okm")

POM = SHIPPED / "fuseki" / "pom.xml"
OLDEST_JAVA, OLDEST_FUSEKI = 21, 6
_MAVEN_SECONDS = 900


def find_java() -> Path:
    """The first that is new enough: JAVA_HOME's, the PATH's, and then any other that is installed."""
    too_old = {}
    for java in installed_javas():
        if java.version >= OLDEST_JAVA:
            return java.path
        too_old[java.version] = java.path
    found = f"the newest here is {max(too_old)} ({too_old[max(too_old)]})" if too_old else "there is none here"
    raise WorkspaceError(
        f"Fuseki needs Java {OLDEST_JAVA} or later, and {found}; install one with your package manager "
        "or from https://adoptium.net, or point JAVA_HOME at it"
    )


def find_jar(java: Path) -> Path:
    """FUSEKI_HOME's, or else the pinned one, which Maven fetches once for all workspaces."""
    if home := os.environ.get("FUSEKI_HOME"):
        return _jar_in(Path(home).expanduser().absolute())
    version = ElementTree.parse(POM).findtext("{*}properties/{*}fuseki.version")
    cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser().absolute()
    jar = cache / "okm" / f"jena-fuseki-server-{version}.jar"
    if not jar.is_file():
        _fetch(jar, java)
    return jar


def _jar_in(home: Path) -> Path:
    jars = sorted(home.glob("*fuseki-server*.jar"))
    if not jars:
        raise WorkspaceError(
            f"FUSEKI_HOME is {home}, which holds no fuseki-server.jar; name the folder of an unpacked Fuseki "
            f"{OLDEST_FUSEKI}, or unset it to have Maven fetch one"
        )
    jar = max(jars, key=_fuseki_version)
    if (version := _fuseki_version(jar)) < (OLDEST_FUSEKI,):
        raise WorkspaceError(
            f"{jar} is Fuseki {'.'.join(map(str, version))}, and okm needs {OLDEST_FUSEKI} or later; "
            "unpack a newer one, or unset FUSEKI_HOME to have Maven fetch one"
        )
    return jar


def _fuseki_version(jar: Path) -> tuple[int, ...]:
    try:
        with ZipFile(jar) as archive:
            found = re.search(rb"Implementation-Version: (\d+)\.(\d+)", archive.read("META-INF/MANIFEST.MF"))
    except (BadZipFile, KeyError, OSError):
        found = None
    if not found:
        raise WorkspaceError(f"{jar} cannot be read as Fuseki's jar; download it again")
    return tuple(map(int, found.groups()))


def _fetch(jar: Path, java: Path) -> None:
    otherwise = "or unpack Fuseki from https://jena.apache.org/download and point FUSEKI_HOME at it"
    if not (maven := shutil.which("mvn")):
        raise WorkspaceError(
            f"okm fetches Fuseki through Maven, and there is no mvn on the PATH; "
            f"install it with `apt install maven` or `brew install maven`, {otherwise}"
        )
    log.warning("fetching %s through Maven, this once", jar.name)
    jar.parent.mkdir(parents=True, exist_ok=True)
    # Maven writes beside the pom, and a jar that is half copied must never be found.
    with TemporaryDirectory(dir=jar.parent) as folder:
        shutil.copy(POM, folder)
        command = [maven, "--batch-mode", "--quiet", "--strict-checksums", "dependency:copy"]
        # A Java that is not the default may lack the system's certificates, so it is Maven's last resort.
        environment = os.environ if shutil.which("java") else {"JAVA_HOME": str(java.parents[1]), **os.environ}
        try:
            done = subprocess.run(
                command, cwd=folder, env=environment, capture_output=True, errors="replace", timeout=_MAVEN_SECONDS
            )
        except subprocess.TimeoutExpired:
            raise WorkspaceError(
                f"Maven had not fetched Fuseki after {_MAVEN_SECONDS} s; try again, {otherwise}"
            ) from None
        if done.returncode:
            said = re.sub(r"\x1b\[[\d;]*m|\[ERROR\] ?", "", done.stdout + done.stderr).strip().partition("\n")[0]
            raise WorkspaceError(f"Maven could not fetch Fuseki: {said[:500]}; try again, {otherwise}")
        Path(folder, "target", "dependency", jar.name).replace(jar)
