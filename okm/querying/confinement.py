"""Runs what a workspace's own rules, shapes and stored queries ask for in a process that can be stopped."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TypeVar

from okm.errors import LimitError
from okm.querying.pool import Pool
from okm.settings import Settings

T = TypeVar("T")


def own_pool(workspace: Path | None) -> Pool:
    """For jobs that leave a copy of the store open, so that their processes can be ended with it."""
    return _pool.__wrapped__(*_limits(workspace))


def shared_pool(workspace: Path | None) -> Pool:
    return _pool(*_limits(workspace))


def _limits(workspace: Path | None) -> tuple[float, int]:
    settings = Settings.of(workspace)
    return settings.extension_seconds, int(settings.extension_memory_mb)


@cache
def _pool(seconds: float, memory_mb: int) -> Pool:
    return Pool(1, seconds, None, memory_mb, 0)


def confined(pool: Pool, what: str, job: Callable[[], T]) -> T:
    """`what` names the job to its author."""
    try:
        return pool.run(job)
    except LimitError as error:
        raise LimitError(
            f"{what} was stopped: {error}; narrow it, or raise extension_seconds or extension_memory_mb in okm.toml"
        ) from None
