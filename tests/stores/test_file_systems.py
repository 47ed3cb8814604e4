"""The embedded store on file systems that are not like Linux's own."""

import errno
import fcntl
import os
import shutil
import sys

import pyoxigraph as ox
import pytest

import okm
from okm.stores import disk
from okm.stores.checkpoints import checkpoint


@pytest.fixture
def without_hard_links(monkeypatch):
    """Stores that fail as RocksDB does where link(2) answers EPERM, as on exFAT."""

    def backup(store, path):
        raise OSError(f"IO error: while link file to {path}.tmp/9.sst: 9.sst: Operation not permitted")

    monkeypatch.setattr(ox.Store, "backup", backup)


def test_imports_backups_and_erasures_need_no_hard_links(without_hard_links, tmp_path, write):
    with okm.open(tmp_path / "data") as engine:
        engine.feedback("ben", service="TV")
        engine.import_files("events", write("events.csv", "user,service\nada,TV\nada,Music"))
        engine.backup(tmp_path / "backup.zip")
        assert len(engine.export_user("ben")["events"]) == 1
        engine.erase_user("ben")
    with okm.open(tmp_path / "data") as engine:
        assert (len(engine.export_user("ada")["events"]), engine.user("ben")) == (2, None)


def test_a_copy_is_whole_though_a_compaction_replaces_the_tables_meanwhile(without_hard_links, tmp_path, monkeypatch):
    store, copyfile, compactions = ox.Store(tmp_path / "store"), shutil.copyfile, [1]
    for number in range(3):
        store.update(f"INSERT DATA {{ GRAPH <urn:g> {{ <urn:a> <urn:b> {number}, 0 }} }}")
        store.flush()

    def copy_and_compact(file, copy):
        copyfile(file, copy)
        if compactions and compactions.pop():
            store.optimize()

    monkeypatch.setattr(shutil, "copyfile", copy_and_compact)
    checkpoint(store, tmp_path / "store", tmp_path / "copy")
    assert len(ox.Store(tmp_path / "copy")) == 3


@pytest.mark.parametrize("supported", [True, False])
def test_on_macos_a_sync_empties_the_drives_cache(supported, tmp_path, monkeypatch):
    calls = []

    def control(descriptor, command):
        if not supported:
            raise OSError(errno.ENOTSUP, "as on a network share")
        calls.append(command)

    with monkeypatch.context() as macos:
        macos.setattr(sys, "platform", "darwin")
        macos.setattr(fcntl, "F_FULLFSYNC", "F_FULLFSYNC", raising=False)
        macos.setattr(fcntl, "fcntl", control)
        macos.setattr(os, "fsync", lambda _: calls.append("fsync"))
        disk.fsync(tmp_path)
    assert calls == ["F_FULLFSYNC" if supported else "fsync"]
