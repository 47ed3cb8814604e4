"""Fixtures over what the first release stored. format_1/make.py shows the data, and how the files were made."""

import gzip
import json
import tarfile
from pathlib import Path

import pytest

import okm
from okm.operations.backups import restore

FORMAT_1 = Path(__file__).parent / "format_1"


@pytest.fixture(scope="session")
def released_facts():
    """What the release said of its workspace: `users`, `items`, `events`, `secrets`, the CSV `tables` and more."""
    return json.loads(gzip.decompress((FORMAT_1 / "expected.json.gz").read_bytes()))


def unpack_workspace(parent):
    with tarfile.open(FORMAT_1 / "workspace.tar.xz") as archive:
        archive.extraction_filter = lambda member, _: member  # the archive is our own
        archive.extractall(parent)
    return parent / "workspace"


def restore_backup(parent):
    restore(FORMAT_1 / "backup.zip", parent / "restored", store="")
    return parent / "restored"


@pytest.fixture
def released_folder(tmp_path):
    """A fresh copy of the release's workspace, which nothing has opened yet."""
    return unpack_workspace(tmp_path)


@pytest.fixture
def released_engine(released_folder):
    with okm.open(released_folder, store="") as engine:
        yield engine
