"""A workspace's okm.toml. Numbers that steer ranking are in the graph instead, where SPARQL sees them."""

import tomllib
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from okm.assets import read_text
from okm.errors import InputError, WorkspaceError, nearest

DEFAULT_WORKSPACE = "okm-data"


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
    lock_wait_seconds: float = 60.0

    @classmethod
    def of(cls, workspace: Path | None) -> Self:
        path = workspace / "okm.toml" if workspace else None
        if path is None or not path.is_file():
            return cls()
        try:
            given = tomllib.loads(read_text(path))
            defaults = {field.name: field.default for field in fields(cls)}
            for name, value in given.items():
                if name not in defaults:
                    raise InputError(f"{name!r} is not a setting; {nearest(name, defaults)}")
                if not isinstance(value, str if isinstance(defaults[name], str) else int | float):
                    raise InputError(f"{name} cannot be {value!r}; its default is {defaults[name]!r}")
            settings = cls(**given)
            zone_named(settings.timezone)
        except (tomllib.TOMLDecodeError, InputError) as error:
            raise WorkspaceError(f"{path}: {error}") from error
        return settings
