"""Workers need nothing that Windows lacks."""

import os
import signal
import subprocess
import time
from functools import partial

import pytest

import okm
from okm.querying import pool

AS_ON_WINDOWS = (
    "import os, signal, sys, okm.querying.worker; sys.platform = 'win32'; sys.modules['resource'] = None; "
    "del os.nice, signal.SIGALRM, signal.setitimer, signal.pthread_sigmask; from okm.querying.worker import"
)


@pytest.fixture
def workers(monkeypatch):
    def popen(*arguments, real=subprocess.Popen, **options):
        assert not options.get("pass_fds"), "pass_fds not supported on Windows."
        return real(*arguments, **options)

    monkeypatch.setattr(subprocess.Popen, "kill", subprocess.Popen.terminate)
    monkeypatch.setattr(subprocess, "Popen", popen)
    monkeypatch.setattr(pool, "_START", pool._START.replace("from okm.querying.worker import", AS_ON_WINDOWS))
    for name in ("SIGALRM", "SIGKILL", "SIGBUS"):
        monkeypatch.delattr(signal, name)
    started = pool.Pool(1, 0.5, "seconds", 300, 0)
    yield started
    started.terminate_workers()


def test_a_worker_answers_and_is_stopped_at_its_limit(workers):
    assert workers.run(partial(print, "this must not get among the answers", flush=True)) is None
    assert workers.run(partial(bytes, 1_000_000)) == bytes(1_000_000)
    with pytest.raises(okm.QueryError, match=r"took over 0\.5 s"):
        workers.run(partial(time.sleep, 5))
    with pytest.raises(okm.QueryError, match="ended with status 7"):
        workers.run(partial(os._exit, 7))
