"""A server's limits on a query, and the errors for passing them."""

from dataclasses import dataclass

from okm.errors import LimitError

MEGABYTE = 1_000_000


@dataclass(frozen=True)
class Limits:
    """Each is the setting sparql_NAME of okm.toml's [server] table."""

    seconds: float
    signal_seconds: float
    """The time limit of a filter or a signal. It is short, because other requests wait for those."""
    memory_mb: int
    result_mb: int
    workers: int

    @property
    def result_bytes(self) -> int:
        return self.result_mb * MEGABYTE


def limit_error(what: str, remedy: str, setting: str) -> LimitError:
    return LimitError(
        f"{what}, so none of it is given; {remedy}, or raise sparql_{setting} in okm.toml's [server] table"
    )


def too_large(most_bytes: int) -> LimitError:
    return limit_error(
        f"the result is over {most_bytes / MEGABYTE:g} MB", "ask for it in parts with LIMIT", "result_mb"
    )
