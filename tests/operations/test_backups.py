"""A backup gives the same answers, and a bad one changes nothing."""

import random
import shutil
from zipfile import ZipFile

import pytest
import rdflib

import okm
from okm import InputError, WorkspaceError
from okm.operations import backups
from okm.operations.backups import restore
from tests.conftest import ids
from tests.recommend import households
from tests.workspace.test_workspace import answers

pytestmark = pytest.mark.on_disk


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A backup, and the answers and the token of the workspace that it was made of."""
    folder = tmp_path_factory.mktemp("saved")
    (folder / "data/queries").mkdir(parents=True)
    (folder / "data/queries/mine.rq").write_text("ASK { ?s a okm:User }")
    (folder / "data/queries/unfinished.rq").write_text("SELECT")
    (folder / "data/okm.toml").write_text('timezone = "Asia/Seoul"')
    with okm.open(folder / "data") as engine:
        households.fill(engine, random.Random(5))
        secret, _ = engine.create_token("admin")
        engine.backup(folder / "backup.zip")
        return folder / "backup.zip", (answers(engine), engine.recommend("ann", time="2026-03-09").results), secret


@pytest.fixture(scope="module")
def other(tmp_path_factory):
    folder = tmp_path_factory.mktemp("other")
    (folder / "rules").mkdir()
    (folder / "rules/notes.txt").write_text("mine")
    with okm.open(folder) as engine:
        engine.feedback("u", service="Radio")
    return folder


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file() and path.name != "lock"}


def test_a_restored_workspace_is_the_same_and_replaces_only_when_told(saved, other, tmp_path):
    file, expected, secret = saved
    folder = shutil.copytree(other, tmp_path / "data")
    assert file.stat().st_mode & 0o077 == 0
    with pytest.raises(InputError, match="--replace"):
        restore(file, folder)
    with okm.open(folder), pytest.raises(WorkspaceError, match="held by another"):
        restore(file, folder, replace=True)
    restore(file, folder, replace=True)
    assert not (folder / "rules").exists()
    with okm.open(folder) as engine:
        assert (answers(engine), engine.recommend("ann", time="2026-03-09").results) == expected
        assert (engine.query("mine"), engine.authenticate(secret).role) == (True, "admin")
        engine.feedback("ann", item="i1")
        assert engine.validate()[1] == []


def test_a_backup_of_another_kind_of_store_restores(tmp_path):
    with okm.open(store=rdflib.Dataset()) as engine:
        engine.feedback("u", service="TV")
        engine.backup(tmp_path / "backup.zip")
    restore(tmp_path / "backup.zip", tmp_path / "data")
    with okm.open(tmp_path / "data") as engine:
        assert ids(engine.recommend_services("u")) == ["TV"]


@pytest.mark.parametrize(
    ("name", "edit", "message"),
    [
        ("../outside", lambda _: b"x", "no file of a workspace"),
        ("rules/../../outside", lambda _: b"x", "no file of a workspace"),
        ("store/current", lambda _: b"9", "no file of a workspace"),
        ("queries/views/items.rq", lambda _: b"SELECT * { SERVICE <urn:x> { ?s ?p ?o } }", "SERVICE"),
        ("manifest.json", lambda _: b"[]", "cannot be read"),
        ("manifest.json", lambda old: old.replace(b'"format_version": 1', b'"format_version": 2'), "newer okm"),
        ("graphs.nq", lambda old: old + b"<cut", "not a sound backup"),
        ("graphs.nq", lambda old: old + b"<urn:a> <urn:b> <urn:c> .", "not okm's"),
        ("graphs.nq", lambda old: old.replace(b"#ordinal>", b"#other>"), "does not hold what"),
    ],
)
def test_a_hostile_backup_changes_nothing(saved, other, tmp_path, name, edit, message):
    with ZipFile(saved[0]) as sound, ZipFile(tmp_path / "bad.zip", "w") as bad:
        members = {member: sound.read(member) for member in sound.namelist()}
        for member, content in (members | {name: edit(members.get(name))}).items():
            bad.writestr(member, content)
    before = contents(other)
    with pytest.raises(InputError, match=message):
        restore(tmp_path / "bad.zip", other, replace=True)
    assert contents(other) == before


@pytest.mark.parametrize("damage", [lambda old: old[:-100], lambda old: old[:5000] + bytes(50) + old[5050:]])
def test_a_damaged_backup_makes_no_workspace(saved, tmp_path, damage):
    (tmp_path / "bad.zip").write_bytes(damage(saved[0].read_bytes()))
    with pytest.raises(InputError, match="not a sound backup"):
        restore(tmp_path / "bad.zip", tmp_path / "data")
    assert not (tmp_path / "data").exists()


def test_a_half_done_restore_does_not_open(saved, other, tmp_path, monkeypatch):
    folder = shutil.copytree(other, tmp_path / "data")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(backups.Path, "rename", lambda *_: (_ for _ in ()).throw(KeyboardInterrupt))
        restore(saved[0], folder, replace=True)
    with pytest.raises(WorkspaceError, match="restore was interrupted"):
        okm.open(folder)
    restore(saved[0], folder, replace=True)
    okm.open(folder).close()


def test_a_backup_overwrites_nothing_else_and_is_never_of_nothing(engine, write, tmp_path):
    with pytest.raises(InputError, match="holds nothing yet"):
        engine.backup(tmp_path / "backup.zip")
    with pytest.raises(InputError, match="is not a backup"):
        engine.backup(write("events.csv", "user,item"))
