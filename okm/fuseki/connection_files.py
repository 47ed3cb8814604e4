"""What `okm fuseki` leaves in a workspace, so that other commands can find the server and log in."""

import os
import secrets
from pathlib import Path
from urllib.parse import urlsplit

from okm.assets import read_text

STATE = "fuseki"
WRITER, READER = "okm", "reader"
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def served_url(workspace: Path) -> str | None:
    """Where the workspace's own Fuseki was last served. It may have been stopped since."""
    path = workspace / STATE / "url"
    return read_text(path).strip() if path.is_file() else None


def login_for(workspace: Path, url: str) -> tuple[str, str] | None:
    """The name and password, if the URL is on the workspace's own Fuseki. No other server may be sent them."""
    if not (served := served_url(workspace)):
        return None
    asked = urlsplit(url)
    own = asked.scheme == "http" and asked.hostname in _LOOPBACK and asked.port == urlsplit(served).port
    return (WRITER, password(workspace, WRITER)) if own else None


def password(workspace: Path, account: str) -> str:
    return read_text(password_file(workspace, account)).strip()


def password_file(workspace: Path, account: str) -> Path:
    return workspace / STATE / f"{account}.password"


def make_passwords(workspace: Path) -> None:
    for account in (WRITER, READER):
        if not (path := password_file(workspace, account)).exists():
            write_privately(path, secrets.token_hex(24) + "\n")


def write_privately(path: Path, text: str) -> None:
    """Write a file whole or not at all, so that no other account can ever read it."""
    draft = path.with_name(path.name + ".new")
    with open(draft, "w", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)
