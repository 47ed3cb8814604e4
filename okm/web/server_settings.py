"""The [server] table of a workspace's okm.toml."""

from pathlib import Path
from typing import Annotated, Self

import msgspec
from msgspec import Meta

from okm.assets import read_toml
from okm.errors import WorkspaceError, nearest

_Count = Annotated[int, Meta(ge=0)]
_Size = Annotated[int, Meta(ge=1)]
_Seconds = Annotated[float, Meta(gt=0, le=86_400)]
_Origin = Annotated[str, Meta(pattern=r"^(\*|[a-z][a-z0-9+.-]*://[^/\s]+)$")]

# Its origin goes into a content security policy, where a space or a semicolon would start another source.
_Tiles = Annotated[str, Meta(pattern=r"^https?://[A-Za-z0-9.-]+(:\d+)?/(?=\S*\{z\})(?=\S*\{x\})(?=\S*\{y\})\S+\Z")]


class ServerSettings(msgspec.Struct, frozen=True):
    cors_origins: tuple[_Origin, ...] = ()
    requests_per_minute: _Count = 0
    user_requests_per_minute: _Count = 600
    stranger_requests_per_minute: _Count = 600
    user_tokens_sense_company: bool = False
    body_bytes: _Size = 4_000_000
    upload_bytes: _Size = 500_000_000
    threads: Annotated[int, Meta(ge=1, le=1_000)] = 64
    log_requests: bool = True
    shutdown_seconds: _Count = 20
    sparql_seconds: _Seconds = 10
    sparql_signal_seconds: _Seconds = 2
    sparql_memory_mb: Annotated[int, Meta(ge=200, le=10_000_000)] = 1_024
    sparql_result_mb: _Size = 64
    sparql_workers: _Size = 4
    map_tiles: _Tiles | None = None
    map_credit: str = ""

    @classmethod
    def of(cls, workspace: Path | None) -> Self:
        path = workspace / "okm.toml" if workspace else None
        if path is None or not path.is_file():
            return cls()
        try:
            given = read_toml(path).get("server", {})
            settings = msgspec.convert(given, cls)
        except msgspec.ValidationError as error:
            raise WorkspaceError(f"{path}: [server]: {error}") from error
        for name in given.keys() - set(cls.__struct_fields__):
            raise WorkspaceError(f"{path}: [server] has no {name!r}; {nearest(name, cls.__struct_fields__)}")
        return settings
