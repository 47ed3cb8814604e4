"""One Fuseki process over one workspace's database."""

import ctypes
import os
import re
import signal
import socket
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from http.client import HTTPConnection, HTTPException
from pathlib import Path
from string import Template
from typing import Self

from filelock import FileLock, Timeout

from okm.assets import SHIPPED, read_text
from okm.errors import WorkspaceError
from okm.fuseki import connection_files
from okm.fuseki.programs import find_jar, find_java

_FILES = SHIPPED / "fuseki"
_MAIN = "org.apache.jena.fuseki.main.cmds.FusekiMainCmd"
_LOOPBACK = "127.0.0.1"
_START_SECONDS, _STOP_SECONDS = 180, 30
_PR_SET_PDEATHSIG = 1


class Fuseki:
    """Runs Fuseki, also as a context manager. After `stop` or `kill` it can be started again, on the same port."""

    def __init__(
        self,
        workspace: str | os.PathLike[str],
        port: int = 3030,
        *,
        remote: bool = False,
        open_reads: bool = False,
        password: str | None = None,
        java_options: Sequence[str] = (),
    ) -> None:
        """Port 0 takes any that is free. `remote` lets other machines in; `open_reads` lets anyone query.

        A `password` takes the place of the one that the account okm has had.
        """
        self.workspace, self.port = Path(workspace).expanduser().absolute(), port
        self.folder = self.workspace / connection_files.STATE
        self.log = self.folder / "fuseki.log"
        self._remote, self._open_reads, self._java_options = remote, open_reads, java_options
        self._password = password
        self._lock = FileLock(self.folder / "lock", thread_local=False)
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def url(self) -> str:
        return f"http://{_LOOPBACK}:{self.port}/okm"

    @property
    def login(self) -> tuple[str, str]:
        """For HTTP Basic authentication."""
        return connection_files.WRITER, connection_files.password(self.workspace, connection_files.WRITER)

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        """Start Fuseki, and return once it answers."""
        java = find_java()
        jar = find_jar(java)
        self._lock_folder()
        try:
            self.port = self._free_port()
            self._write_accounts()
            with self.log.open("wb") as log:
                self._process = subprocess.Popen(
                    self._command(java, jar),
                    cwd=self.folder,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    umask=0o077,
                    # Ctrl-C reaches okm alone, which then stops it.
                    start_new_session=True,
                    preexec_fn=_ending_with_parent(),
                )
            self._await_answer(self._process)
            connection_files.write_privately(self.folder / "url", self.url + "\n")
        except BaseException:
            self.kill()
            raise

    def wait(self) -> None:
        """Wait until Fuseki ends. That is an error, unless it was ended by SIGTERM."""
        if self._process and (status := self._process.wait()) != 128 + signal.SIGTERM:
            raise WorkspaceError(f"Fuseki ended with status {status}{self._last_log_line()}")

    def stop(self) -> None:
        try:
            if self._process:
                self._process.terminate()
                self._process.wait(_STOP_SECONDS)
        except subprocess.TimeoutExpired:
            pass
        finally:
            self.kill()

    def kill(self) -> None:
        """End Fuseki at once, as in a crash. TDB2 keeps each update that it has acknowledged."""
        if self._process:
            self._process.kill()
            self._process.wait()
            self._process = None
        self._lock.release(force=True)

    def _lock_folder(self) -> None:
        try:
            if self._process:
                raise Timeout(self._lock.lock_file)
            for folder in (self.workspace, self.folder):
                folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            self._lock.acquire(timeout=0)
        except Timeout:
            where = connection_files.served_url(self.workspace) or "a Fuseki that is starting"
            raise WorkspaceError(f"{self.workspace} is served already, at {where}; use that, or stop it") from None
        except OSError as error:
            raise WorkspaceError(f"{self.folder}: {error.strerror}; choose another folder with --data") from error

    def _free_port(self) -> int:
        try:
            with socket.create_server(("" if self._remote else _LOOPBACK, self.port)) as trial:
                return int(trial.getsockname()[1])
        except OSError as error:
            cause = os.strerror(error.errno or 0)
            raise WorkspaceError(f"port {self.port}: {cause}; choose another with --port") from error

    def _write_accounts(self) -> None:
        if self._password:
            _check_password(self._password, "the password that was given", "choose another")
            connection_files.write_privately(
                connection_files.password_file(self.workspace, connection_files.WRITER), self._password + "\n"
            )
        connection_files.make_passwords(self.workspace)
        passwords = {
            name: connection_files.password(self.workspace, name)
            for name in (connection_files.WRITER, connection_files.READER)
        }
        for name, password in passwords.items():
            _check_password(
                password, connection_files.password_file(self.workspace, name), "delete the file to have one made"
            )
        readers = "anon" if self._open_reads else "authcBasic"
        accounts = Template(read_text(_FILES / "shiro.ini")).safe_substitute(passwords, readers=readers)
        connection_files.write_privately(self.folder / "shiro.ini", accounts)

    def _command(self, java: Path, jar: Path) -> list[str | Path]:
        own = self.folder / "config.ttl"
        return [
            java,
            "-XX:+ExitOnOutOfMemoryError",
            f"-Dlog4j.configurationFile={(_FILES / 'log4j2.properties').as_uri()}",
            f"-Dorg.apache.jena.tdb.settings={_FILES / 'tdb.properties'}",
            *self._java_options,
            *("-cp", jar, _MAIN, "--no-cors", "--shiro", "shiro.ini", "--port", str(self.port)),
            *("--config", (own if own.is_file() else _FILES / "config.ttl").as_uri()),
            *([] if self._remote else ["--localhost"]),
        ]

    def _await_answer(self, process: "subprocess.Popen[bytes]") -> None:
        deadline = time.monotonic() + _START_SECONDS
        while not (status := self._status_without_login()):
            if process.poll() is not None:
                raise WorkspaceError(f"Fuseki could not start{self._last_log_line()}")
            if time.monotonic() > deadline:
                raise WorkspaceError(f"Fuseki gave no answer in {_START_SECONDS} s{self._last_log_line()}")
            time.sleep(0.05)
        if status != 401:
            raise WorkspaceError(
                f"Fuseki answered {status} and asked for no password, so it was stopped; "
                "unset FUSEKI_HOME to run the version that okm is tested with"
            )

    def _status_without_login(self) -> int | None:
        try:
            with closing(HTTPConnection(_LOOPBACK, self.port, timeout=10)) as connection:
                connection.request("GET", "/okm/update")
                return connection.getresponse().status
        except (OSError, HTTPException):
            return None

    def _last_log_line(self) -> str:
        lines = self.log.read_text(errors="replace").splitlines()
        said = [line for line in lines if line.strip() and not line.startswith(("\t", "Picked up", "WARNING"))]
        return (f": {said[-1][:500]}" if said else "") + f"; see {self.log}"


def _check_password(password: str, place: object, remedy: str) -> None:
    # Any other character could mean something in shiro.ini, or in a URL.
    if not re.fullmatch(r"[A-Za-z0-9_.~-]{16,}", password):
        raise WorkspaceError(f"{place} must hold 16 or more of A-Z, a-z, 0-9 and _.~- and nothing else; {remedy}")


def _ending_with_parent() -> Callable[[], object] | None:
    """Have Linux kill Fuseki when okm ends, or a Fuseki whose okm was killed would keep the port and the database.

    Linux signals when the thread that started a process ends, so only the main thread may ask for this.
    """
    if sys.platform != "linux" or threading.current_thread() is not threading.main_thread():
        return None
    prctl = ctypes.CDLL(None).prctl
    return lambda: prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
