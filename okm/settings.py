"""A workspace's okm.toml. Numbers that steer ranking are in the graph instead, where SPARQL sees them."""

import math
import os
import re
from dataclasses import dataclass, fields, replace
from functools import lru_cache
from pathlib import Path
from typing import Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from okm.assets import read_toml
from okm.errors import InputError, WorkspaceError, nearest

DEFAULT_WORKSPACE = "okm-data"
_KEY_CHARACTERS = 32


def default_folder() -> str:
    return os.environ.get("OKM_DATA") or DEFAULT_WORKSPACE


@lru_cache(1000)
def zone_named(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        known = available_timezones()
        if same := [zone for zone in known if zone.casefold() == name.casefold()]:
            return ZoneInfo(same[0])
        raise InputError(f"{name!r} is not an IANA time zone; {nearest(name, known)}") from None


@dataclass(frozen=True)
class Settings:
    timezone: str = "UTC"
    """The IANA time zone of times that carry none, and of users who have none."""
    language: str = "en"
    """The language in which reasons name things, where the graph has labels in several. A tag such as `pt-BR`."""
    lock_wait_seconds: float = 60.0
    """How long to wait for another okm process to release the workspace, or to finish its write to a server store."""
    retention_days: float = math.inf
    """Events are erased when they are this many days old. By default they are kept for ever."""
    pseudonym_key_file: str = ""
    """A file that holds a secret key. With it, users' ids are stored only as keyed hashes."""
    media_cache_mb: float = 10_000.0
    """The disk space for transcoded media. When it is full, the files that were fetched longest ago are deleted."""
    media_link_seconds: float = 3_600.0
    """How long a signed media link is valid, on top of the item's running time."""
    media_url: str = ""
    """The start of media links, such as `https://okm.example` behind a proxy. By default, the request's address."""
    transcode_seconds: float = 3_600.0
    """The time limit for transcoding one file. An image or a text gets 60 seconds at most."""
    extension_seconds: float = 60.0
    """The time limit for your own rules and shapes in a write, and for a stored query outside a server."""
    extension_memory_mb: float = 4_096.0
    """The memory limit for the same work. It applies on Linux only."""
    store_timeout_seconds: float = 60.0
    """How long to wait for a server store's answer. A large import gets longer, according to its size."""
    refresh_seconds: float = 60.0
    """How often to look for edits that were made directly in a server store. `inf` means never."""
    compact_after_commits: float = 500.0
    """How far Fuseki may grow between compactions, in commits of about 1 MB. `inf` ends routine compaction."""

    @classmethod
    def of(cls, workspace: Path | None, home: Path | None = None) -> Self:
        """Read a workspace's okm.toml. Relative paths in it start from `home`, by default the workspace."""
        path = workspace / "okm.toml" if workspace else None
        if path is None or not path.is_file():
            return cls()
        given = read_toml(path)
        try:
            if isinstance(given.get("server"), dict):
                del given["server"]  # the server reads its own table
            given.pop("sync", None)  # and so do the syncs
            defaults = {field.name: field.default for field in fields(cls)}
            for name, value in given.items():
                if name not in defaults:
                    raise InputError(f"{name!r} is not a setting; {nearest(name, defaults)}")
                if type(value) not in ((str,) if isinstance(defaults[name], str) else (int, float)):
                    raise InputError(f"{name} cannot be {value!r}; its default is {defaults[name]!r}")
            settings = cls(**given)
            zone_named(settings.timezone)
            if not re.fullmatch(r"[A-Za-z]{2,3}(-\w{2,8})*", settings.language):
                raise InputError(f"language must be a tag such as 'de' or 'pt-BR', not {settings.language!r}")
            limits = ("transcode_seconds", "store_timeout_seconds", "extension_seconds", "extension_memory_mb")
            for name in ("media_cache_mb", "media_link_seconds", *limits):
                if not 0 < getattr(settings, name) < 1e9:
                    raise InputError(f"{name} must be above 0 and below 1e9; its default is {defaults[name]:g}")
            for name in ("refresh_seconds", "compact_after_commits"):
                if not getattr(settings, name) > 0:
                    raise InputError(f"{name} must be above 0, or inf for never; its default is {defaults[name]:g}")
            if not settings.retention_days >= 1:
                raise InputError("retention_days must be 1 or more; leave it out to keep events for ever")
        except InputError as error:
            raise WorkspaceError(f"{path}: {error}") from error
        if settings.pseudonym_key_file:
            key_file = (home or path.parent) / Path(settings.pseudonym_key_file).expanduser()
            return replace(settings, pseudonym_key_file=str(key_file))
        return settings

    def pseudonym_key(self) -> bytes | None:
        if not self.pseudonym_key_file:
            return None
        path = Path(self.pseudonym_key_file)
        try:
            # Strip whitespace: a line end added by an editor must not change every user's pseudonym.
            key = path.read_bytes().strip() if path.is_file() else b""
        except OSError as error:
            raise WorkspaceError(f"{path}: {error.strerror}; it is okm.toml's pseudonym_key_file") from error
        if len(key) < _KEY_CHARACTERS:
            raise WorkspaceError(
                f"{path}: okm.toml's pseudonym_key_file must hold a secret of {_KEY_CHARACTERS} characters or more; "
                "put the workspace's key there, or for a new workspace make one with `openssl rand -hex 32`"
            )
        return key
