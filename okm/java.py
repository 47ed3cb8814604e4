"""Finds an installed Java, for HermiT and for Fuseki."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

# Where Linux packages, macOS installers, Homebrew and SDKMAN put a Java that is not on the PATH.
_JAVA_HOMES = (
    ("/usr/lib/jvm", "*"),
    ("/usr/lib64/jvm", "*"),
    ("/Library/Java/JavaVirtualMachines", "*/Contents/Home"),
    ("/opt/homebrew/opt", "openjdk*"),
    ("/usr/local/opt", "openjdk*"),
    ("/home/linuxbrew/.linuxbrew/opt", "openjdk*"),
    ("~/.sdkman/candidates/java", "*"),
)


class Java(NamedTuple):
    version: int
    path: Path


def installed_javas() -> Iterator[Java]:
    """Each Java that runs: JAVA_HOME's, then the PATH's, then any other in the usual places.

    Each is started to check it, because macOS has a /usr/bin/java even where no Java is installed.
    """
    for path in dict.fromkeys(_candidates()):
        try:
            done = subprocess.run([path, "-version"], capture_output=True, text=True, errors="replace", timeout=60)
        except (OSError, subprocess.TimeoutExpired):
            continue
        # Java 8 calls itself 1.8.
        if found := re.search(r'version "(?:1\.)?(\d+)', done.stderr):
            yield Java(int(found[1]), path)


def _candidates() -> Iterator[Path]:
    named = [Path(home, "bin")] if (home := os.environ.get("JAVA_HOME")) else []
    others = [home / "bin" for root, names in _JAVA_HOMES for home in sorted(Path(root).expanduser().glob(names))]
    for folder in (*named, None, *others):  # None is the PATH
        if java := shutil.which("java", path=folder):
            yield Path(java).resolve()
