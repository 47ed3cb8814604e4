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
    """The origins whose web pages may call the API, such as `["https://app.example"]`, or `["*"]` for all."""
    requests_per_minute: _Count = 0
    """The rate limit of each `application` and `sparql` token. 0 means no limit. Admin tokens have none."""
    user_requests_per_minute: _Count = 600
    """The rate limit of each user's own token."""
    stranger_requests_per_minute: _Count = 600
    """The rate limit of each client address, for requests that have no valid token."""
    user_tokens_sense_company: bool = False
    """Whether people in the same place count as company for a user's own token. This reveals where they are."""
    body_bytes: _Size = 4_000_000
    """The size of the largest JSON or SPARQL body."""
    upload_bytes: _Size = 500_000_000
    """The size of the largest file that an admin may upload."""
    threads: Annotated[int, Meta(ge=1, le=1_000)] = 64
    """How many requests are handled at once, apart from recommendations and small posts of events."""
    log_requests: bool = True
    """Whether to log a line for each request."""
    shutdown_seconds: _Count = 20
    """How long requests, and then commands, may take to finish when the server stops."""
    sparql_seconds: _Seconds = 10
    """The time limit of a SPARQL query, or of matching an update."""
    sparql_signal_seconds: _Seconds = 2
    """The time limit of a stored query that filters or scores a recommendation."""
    sparql_memory_mb: Annotated[int, Meta(ge=200, le=10_000_000)] = 1_024
    """The memory limit of each process that runs SPARQL queries. It applies on Linux only."""
    sparql_result_mb: _Size = 64
    """The size of the largest query result."""
    sparql_workers: _Size = 4
    """How many SPARQL queries run at once."""
    map_tiles: _Tiles | None = None
    """A tile server for the admin UI's map, such as `https://tiles.example/{z}/{x}/{y}.png`."""
    map_credit: str = ""
    """The credit that the tile server asks you to show."""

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
