"""Answers the recommendation requests of different connections as one batch. See `okm.interleaving`."""

import threading
from contextlib import suppress
from dataclasses import dataclass

from okm.engine import Engine
from okm.interleaving import pause
from okm.model import Answer, RequestParams, Step


@dataclass(eq=False)
class _PendingRequest:
    params: RequestParams
    answer: Answer | None = None


class _Waiting(threading.local):
    def __init__(self) -> None:
        self.batches: dict[tuple[Engine, Step | None], list[_PendingRequest]] = {}


_waiting = _Waiting()


def answer_with_others(engine: Engine, step: Step | None, params: RequestParams) -> Answer:
    """The same as `engine.answer`. The batch runs in the `contextvars` context of its first request."""
    pending = _PendingRequest(params)
    batch = _waiting.batches.setdefault((engine, step), [])
    batch.append(pending)
    pause()
    if pending is batch[0]:
        del _waiting.batches[engine, step]
        if len(batch) > 1:
            # If one request fails, each is answered by itself below, and so gets its own answer or error.
            with suppress(Exception):
                for each, answer in zip(batch, engine.answer_all(step, [each.params for each in batch]), strict=True):
                    each.answer = answer
    return pending.answer or engine.answer(step, params)
