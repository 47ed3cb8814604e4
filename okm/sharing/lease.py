"""The right to write, which goes round the okms of a store in the order in which they asked.

A writer catches up before it plans, so it loses no race, and a long import is not starved by quick events. The lease
serves only fairness: each commit is also conditional on the store's head. No two machines' clocks are compared.
"""

import secrets
import time
from collections.abc import Callable

from okm.errors import WorkspaceError
from okm.rdf.vocabulary import BASE
from okm.sharing.state import PREFIX, State, look, pinned, shared
from okm.stores.sparql_server import ServerStore

# The first in the queue is taken for dead when it has shown no life for this long.
SILENCE_SECONDS = 10.0
# Taking and leaving the lease are transactions, so it is kept for a next write for this long, unless another waits.
_LINGER_SECONDS = 0.2
_FIRST_PAUSE, _LONGEST_PAUSE = 0.01, 0.2


class Lease:
    """One thread at a time may use it, but any may call `beat`."""

    def __init__(
        self,
        store: ServerStore,
        wait_seconds: float,
        predecessor: str | None = None,
        settle: Callable[[], None] = lambda: None,
    ) -> None:
        """The `predecessor` is a holder that is known to have ended. `settle` is called before the lease is let go."""
        self._store, self._wait_seconds, self._settle = store, wait_seconds, settle
        self.holder = f"{BASE}system/writer/{secrets.token_hex(8)}"
        self._ended = [predecessor] if predecessor else []
        self._seen: State | None = None
        self._seen_at = self._used_at = self._beat_at = 0.0
        self._first: tuple[object, float, float] = None, 0.0, 0.0
        """The last sign of life of the first in the queue, when it was new, and when it was last seen."""
        self.wanted = self.queued = False

    @property
    def lingers(self) -> bool:
        return self.queued and not self.wanted

    def take(self, catch_up: Callable[[State], object]) -> State:
        """`catch_up` is told of each state that is seen meanwhile, and of the last."""
        self.wanted, started, pause = True, time.monotonic(), _FIRST_PAUSE
        state = self._seen if started - self._seen_at < SILENCE_SECONDS / 10 else None
        if not (state and [ticket.holder for ticket in state.queue] == [self.holder]):
            # A store that hangs is found out sooner by this than by an update.
            catch_up(state or self.saw(look(self._store)))
            state = self._join()
        while True:
            catch_up(state)
            holders = [ticket.holder for ticket in state.queue]
            if holders[:1] == [self.holder]:
                return state
            if time.monotonic() - started > self._wait_seconds:
                raise WorkspaceError(
                    f"another okm is still writing to {self._store.endpoint.address} after {self._wait_seconds:g} s; "
                    "try again when it is done, or raise lock_wait_seconds in okm.toml"
                )
            if self.holder not in holders:
                state = self._join()
                continue
            if self.first_is_dead(state):
                first = state.queue[0]
                silent = shared(f'<{first.holder}> :beat "{first.beat}" ; ?p ?o') + state.position.pattern()
                self._update(f"DELETE {{ {shared(f'<{first.holder}> ?p ?o')} }} WHERE {{ {silent} }}")
            time.sleep(pause)
            state, pause = self.saw(look(self._store)), min(1.2 * pause, _LONGEST_PAUSE)

    def saw(self, state: State) -> State:
        self._seen, self._seen_at = state, time.monotonic()
        return state

    def wrote(self, state: State) -> None:
        """A commit is a sign of life."""
        self.saw(state)
        self._beat_at = self._seen_at

    def doubt(self) -> None:
        """What was last seen may no longer hold."""
        self._seen = None

    def rest(self) -> None:
        self.wanted, self._used_at = False, time.monotonic()

    def first_is_dead(self, state: State) -> bool:
        """Time in which nobody here looked does not count: the store itself may have been away."""
        sign, now = (state.queue[:1], state.position), time.monotonic()
        last, since, looked = self._first
        since = since if sign == last and now - looked < SILENCE_SECONDS / 2 else now
        self._first = sign, since, now
        return now - since > SILENCE_SECONDS

    def is_idle(self, state: State) -> bool:
        """Whether it is time to leave the queue."""
        queued = self.queued or any(ticket.holder == self.holder for ticket in state.queue)
        lingered = time.monotonic() - self._used_at > _LINGER_SECONDS
        return queued and not self.wanted and (lingered or len(state.queue) > 1)

    def leave(self) -> None:
        self._settle()
        self.doubt()
        self._update(f"DELETE WHERE {{ {shared(f'<{self.holder}> ?p ?o')} }}")
        self.queued = False

    def beat(self) -> None:
        if self.wanted and self.queued and time.monotonic() - self._beat_at > SILENCE_SECONDS / 4:
            self._beat_at = time.monotonic()
            old, new = shared(f"<{self.holder}> :beat ?beat"), shared(f'<{self.holder}> :beat "{secrets.token_hex(4)}"')
            self._update(f"DELETE {{ {old} }} INSERT {{ {new} }} WHERE {{ {old} }}")

    def _join(self) -> State:
        """At the back of the queue, even from its front."""
        ticket = shared(f'<{self.holder}> :place ?next ; :beat "{secrets.token_hex(4)}"')
        places = f"{{ {shared('?any :place ?place')} }} UNION {{ BIND (0 AS ?place) }}"
        old = shared("?holder ?p ?o")
        self._settle()
        self.doubt()
        self._update(
            f"""DELETE {{ {old} }} INSERT {{ {ticket} {pinned()} }} WHERE {{
                {{ SELECT (MAX(?place) + 1 AS ?next) WHERE {{ {places} }} }}
                OPTIONAL {{ VALUES ?holder {{ <{"> <".join([self.holder, *self._ended])}> }} {old} }}
            }}"""
        )
        self._ended, self.queued, self._beat_at = [], True, time.monotonic()
        return self.saw(look(self._store))

    def _update(self, text: str) -> None:
        self._store.endpoint.update(PREFIX + text)
