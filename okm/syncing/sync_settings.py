"""How to sync one media server: a [sync.NAME] table of okm.toml, or the same given by a caller."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import urlsplit

import msgspec
from msgspec import Meta, Struct

from okm.assets import read_text, read_toml
from okm.errors import InputError, WorkspaceError, nearest

_USUAL_VARIABLES = {"jellyfin": "OKM_JELLYFIN_KEY", "subsonic": "OKM_SUBSONIC_PASSWORD"}
# What a browser shows after the server's own address, or what an app is given.
_PAGE = re.compile(r"/(web(/index\.html)?|app|rest)/*$")
_SECRET_KEYS = ("secret", "password", "key", "api_key", "token")


@dataclass(frozen=True)
class Login:
    user: str | None
    secret: str = field(repr=False)
    origin: str = ""
    """Where the secret came from, for messages, such as " in $OKM_JELLYFIN_KEY"."""


class AccountSettings(Struct, frozen=True, kw_only=True):
    user: str | None = None
    """For Subsonic, the name to log in with."""
    secret_file: str | None = None
    """A file that holds Jellyfin's API key or the Subsonic password. A relative path starts from the workspace."""
    secret_variable: str | None = None
    """Or the environment variable that holds it. By default `OKM_JELLYFIN_KEY` or `OKM_SUBSONIC_PASSWORD`."""

    def login(self, kind: str, folder: Path, environment: Mapping[str, str]) -> Login:
        what = "API key" if kind == "jellyfin" else "password"
        if self.secret_file:
            path = folder / Path(self.secret_file).expanduser()
            secret, place = read_text(path).strip("\r\n"), str(path)
        else:
            variable = self.secret_variable or _USUAL_VARIABLES[kind]
            secret, place = environment.get(variable, ""), f"${variable}"
        if not secret.strip():
            other = "" if self.secret_file else ", or in a file that you name with --secret-file"
            raise InputError(f"{place} is empty; put the server's {what} there{other}")
        return Login(self.user, secret.strip() if kind == "jellyfin" else secret, f" in {place}")


class SyncSettings(AccountSettings, frozen=True, kw_only=True):
    kind: Literal["jellyfin", "subsonic"]
    """`jellyfin` or `subsonic`. By default, the table's name."""
    url: str
    """The server's address."""
    accounts: tuple[AccountSettings, ...] = ()
    """For several Subsonic accounts: a list of tables, each with a `user` and a `secret_file` or `secret_variable`."""
    map: dict[str, str] = msgspec.field(default_factory=dict)
    """The okm user of each account whose name is not the user's id. `-` leaves the account out."""
    playlists: bool = False
    """Whether to write each user's picks to the server."""
    playlist_length: Annotated[int, Meta(ge=1, le=500)] = 30
    """The number of items in each playlist."""
    every_minutes: Annotated[float, Meta(ge=0, le=1e6)] = 60
    """How often `okm serve` runs this sync. 0 means never."""
    timeout_seconds: Annotated[float, Meta(gt=0, le=3_600)] = 60
    """How long the server may take over one answer."""

    def logins(self, folder: Path, environment: Mapping[str, str]) -> list[Login]:
        own = [self] if self.user or not self.accounts else []
        return [account.login(self.kind, folder, environment) for account in (*own, *self.accounts)]


def checked(given: Mapping[str, Any]) -> SyncSettings:
    if given.get("kind") not in ("jellyfin", "subsonic"):
        raise InputError(f"{given.get('kind')!r} is not a kind of server; give jellyfin or subsonic")
    _check_keys(given, SyncSettings)
    for account in given["accounts"] if isinstance(given.get("accounts"), list) else ():
        _check_keys(account if isinstance(account, dict) else {}, AccountSettings)
    try:
        settings = msgspec.convert(given, SyncSettings)
    except msgspec.ValidationError as error:
        raise InputError(str(error)) from None
    if settings.kind == "jellyfin" and (settings.user or settings.accounts):
        raise InputError("Jellyfin's API key reaches every account, so give no user")
    if settings.kind == "subsonic" and not all(account.user for account in settings.accounts or [settings]):
        raise InputError("a Subsonic server needs the name of the user to log in as")
    return msgspec.structs.replace(settings, url=_address(settings.url))


def _check_keys(given: Mapping[str, Any], kind: type[Struct]) -> None:
    for key in given.keys() - set(kind.__struct_fields__):
        if key in _SECRET_KEYS:
            raise InputError(f"okm.toml is part of every backup, so it takes no {key}; use secret_file")
        raise InputError(f"{key!r} is not a setting; {nearest(key, kind.__struct_fields__)}")


def _address(text: str) -> str:
    """The address in one spelling. No message quotes it, since a wrong one may hold a password."""
    text = text.strip()
    try:
        parts = urlsplit(text if "://" in text else "http://" + text)
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or not text.isprintable() or " " in text:
        raise InputError("the server's address must be like http://localhost:8096")
    if "@" in parts.netloc or parts.query:
        raise InputError("the server's address is stored, so it takes no password, key or other parameter")
    return f"{parts.scheme}://{parts.netloc.lower()}{_PAGE.sub('', parts.path).rstrip('/')}"


def configured(workspace: Path | None) -> dict[str, SyncSettings]:
    """The syncs of a workspace's okm.toml, by name."""
    path = workspace / "okm.toml" if workspace else None
    if path is None or not path.is_file():
        return {}
    tables, found = read_toml(path).get("sync", {}), dict[str, SyncSettings]()
    if not isinstance(tables, dict) or not all(isinstance(table, dict) for table in tables.values()):
        raise WorkspaceError(f"{path}: give each server a table with a name, such as [sync.jellyfin]")
    for name, table in tables.items():
        try:
            settings = checked({"kind": name, **table})
            if twins := [other for other in found if found[other].url == settings.url]:
                raise InputError(f"[sync.{twins[0]}] has the same url; list all of a server's accounts in one table")
        except InputError as error:
            raise WorkspaceError(f"{path}: [sync.{name}]: {error}") from None
        found[name] = settings
    return found
