"""HermiT and Fuseki find Java in the same way."""

import pytest

from okm.fuseki import programs
from okm.owl import hermit_process


@pytest.mark.parametrize("find_java", [hermit_process.find_java, programs.find_java])
def test_homebrews_java_is_found_behind_the_stub_of_macos(find_java, tmp_path, monkeypatch):
    stub, keg = tmp_path / "usr/bin/java", tmp_path / "opt/openjdk/bin/java"
    for path, says in ((stub, "Unable to locate a Java Runtime."), (keg, 'openjdk version "23.0.1"')):
        path.parent.mkdir(parents=True)
        path.write_text(f"#!/bin/sh\necho '{says}' >&2\n")
        path.chmod(0o755)
    monkeypatch.delenv("JAVA_HOME", raising=False)
    monkeypatch.setenv("PATH", str(stub.parent))
    monkeypatch.setattr("okm.java._JAVA_HOMES", [(tmp_path / "opt", "openjdk*")])
    assert str(find_java()) == str(keg)
