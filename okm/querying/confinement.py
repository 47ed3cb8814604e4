"""Runs a workspace's own rules, shapes and stored queries in a worker process, within time and memory limits."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TypeVar

from okm.errors import LimitError
from okm.querying.pool import Pool
from okm.settings import Settings

T = TypeVar("T")


def own_pool(workspace: Path | None) -> Pool:
    """A new pool, for jobs that keep a copy of the store open. Its workers can be ended when that copy goes."""
    return _pool.__wrapped__(*_limits(workspace))


def shared_pool(workspace: Path | None) -> Pool:
    return _pool(*_limits(workspace))


def _limits(workspace: Path | None) -> tuple[float, int]:
    settings = Settings.of(workspace)
    return settings.extension_seconds, int(settings.extension_memory_mb)


@cache
def _pool(seconds: float, memory_mb: int) -> Pool:
    return Pool(1, seconds, None, memory_mb, 0)


def run_with_limits(pool: Pool, what: str, job: Callable[[], T]) -> T:
    """Run a job in the pool. `what` names it in the error if it passes a limit."""
    try:
        return pool.run(job)
    except LimitError as error:
        raise LimitError(
            f"{what} was stopped: {error}; narrow it, or raise extension_seconds or extension_memory_mb in okm.toml"
        ) from None
