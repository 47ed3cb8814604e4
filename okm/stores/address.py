"""Where a SPARQL server is, and how to log in to it. None of this is in okm.toml, which backups carry elsewhere."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import SplitResult, unquote, urlsplit

from okm.assets import read_text
from okm.errors import InputError
from okm.fuseki.connection_files import WRITER, login_for, served_url

Login = tuple[str, str]


@dataclass(frozen=True)
class Address:
    query: str = field(repr=False)
    update: str = field(repr=False)
    login: Login | None = field(default=None, repr=False)

    def __str__(self) -> str:
        return shown(self.query)


def shown(url: str) -> str:
    """The URL for a message. Its parameters are left out, since one may be a key."""
    return url.partition("?")[0]


def store_named(url: str | None, folder: Path | None) -> str | None:
    """The store's URL: the one given, else OKM_STORE, else the workspace's own Fuseki. None is the embedded store."""
    if url is not None or folder is None:
        return url or None
    return os.environ.get("OKM_STORE") or (None if (folder / "store").is_dir() else served_url(folder))


def address_of(url: str, folder: Path | None) -> Address:
    given = _parsed("OKM_STORE", url)
    query = update = _without_login(given)
    if other := os.environ.get("OKM_STORE_UPDATE"):
        if (parts := _parsed("OKM_STORE_UPDATE", other)).username is not None:
            raise InputError("OKM_STORE_UPDATE holds a login; both URLs use OKM_STORE_USER and OKM_STORE_PASSWORD")
        update = parts.geturl()
    user, password = unquote(given.username or ""), unquote(given.password or "") or _password()
    if password:
        return Address(query, update, (user or os.environ.get("OKM_STORE_USER") or WRITER, password))
    own = folder and login_for(folder, query)
    return Address(query, update, own if folder and own and login_for(folder, update) else None)


def _password() -> str:
    if file := os.environ.get("OKM_STORE_PASSWORD_FILE"):
        return read_text(Path(file).expanduser()).strip()
    return os.environ.get("OKM_STORE_PASSWORD", "")


def _parsed(setting: str, url: str) -> SplitResult:
    """A refusal does not quote the URL, which may hold a password."""
    try:
        parts = urlsplit(url.strip())
        plain = _without_login(parts)
        sound = plain.isascii() and plain.isprintable() and not {" ", "@"} & set(shown(plain)) and not parts.fragment
        if sound and parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return parts._replace(path=parts.path.rstrip("/"))
    except ValueError:
        pass
    raise InputError(
        f"{setting} is not a dataset's URL, such as http://localhost:3030/okm; give a password in OKM_STORE_PASSWORD"
    )


def _without_login(parts: SplitResult) -> str:
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
