"""A disk that really is full: a small tmpfs, in a mount namespace of the test's own, or a limit on files' sizes."""

import resource
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

import okm
from okm.stores import DiskFullError, embedded
from tests.conftest import ids, rows
from tests.operations.conftest import events

pytestmark = pytest.mark.on_disk

ROOT = Path(__file__).parents[2]


@contextmanager
def filled(folder):
    with (folder / "filler").open("wb", buffering=0) as file, suppress(OSError):
        while True:
            file.write(bytes(4096 * 64))
    yield
    (folder / "filler").unlink()


@contextmanager
def limited(_):
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
    yield
    resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY, resource.RLIM_INFINITY))


def run_out_of_room(folder, how):
    no_room, table = limited if how == "limit" else filled, folder / "events.csv"
    if how == "no reserve":
        # As when another process takes the room between okm's check and its write.
        embedded.require_room = lambda *_: None
    table.write_text("user,service\nu,News\n")
    many = [{"user": "u", "service": "Radio"}] * 150
    with okm.open(folder / "data") as engine:
        engine.feedback("u", service="TV")
        with no_room(folder):
            for write in (lambda: engine.record(many), lambda: engine.import_files("events", table)) * 2:
                with pytest.raises(DiskFullError, match="the disk is full"):
                    write()
                assert ids(engine.recommend_services("u")) == ["TV"]
            assert rows(engine, "SELECT (COUNT(*) AS ?n) { ?e a okm:Event }") == [("1",)]
        engine.record(many)
        engine.import_files("events", table)
        engine.feedback("u", service="TV")
        with no_room(folder):
            engine.close()
            with okm.open(folder / "data") as reopened:
                assert events(reopened) == 153
    with okm.open(folder / "data") as engine:
        engine.feedback("u", service="TV")
        assert (events(engine), engine.validate()[1]) == (154, [])


@pytest.mark.parametrize("how", ["tmpfs", "no reserve", "limit"])
def test_a_full_disk_is_named_loses_nothing_and_passes(tmp_path, how):
    command = [sys.executable, "-m", __name__, tmp_path, how]
    if how != "limit":
        mounted = ["unshare", "-rm", "sh", "-c", 'mount -t tmpfs -o size=400m none "$0" && exec "$@"', tmp_path]
        if not shutil.which("unshare") or subprocess.run([*mounted, "true"], capture_output=True).returncode:
            pytest.skip("needs a mount namespace")
        command = [*mounted, *command]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr


if __name__ == "__main__":
    run_out_of_room(Path(sys.argv[1]), sys.argv[2])
