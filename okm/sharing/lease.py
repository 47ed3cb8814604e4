"""The write lease: a queue in the server's sharing graph, whose first member is the one okm that may write.

The holder catches up before it plans a write, so it loses no race, and quick events cannot starve a long import.
Correctness does not depend on the lease, because each commit is also conditional on the server's head. A holder shows
that it is alive by committing or by changing its `:beat`, so no two machines' clocks are ever compared.
"""

import secrets
import time
from collections.abc import Callable

from okm.errors import WorkspaceError
from okm.rdf.vocabulary import BASE
from okm.sharing.server_state import PREFIX, ServerState, in_sharing_graph, known_terms, read_state
from okm.stores.sparql_server import ServerStore

# The holder is taken for dead, and removed from the queue, when it has shown no sign of life for this long.
SILENCE_SECONDS = 10.0
# Taking and leaving the lease are transactions, so it is kept for a next write for this long, unless another waits.
_LINGER_SECONDS = 0.2
_FIRST_PAUSE, _LONGEST_PAUSE = 0.01, 0.2


class Lease:
    """One thread at a time may use it, but any may call `heartbeat`."""

    def __init__(
        self,
        store: ServerStore,
        wait_seconds: float,
        predecessor: str | None = None,
        before_release: Callable[[], None] = lambda: None,
    ) -> None:
        """`predecessor` is the last process that used this replica. It has ended, so its place can be dropped."""
        self._store, self._wait_seconds, self._before_release = store, wait_seconds, before_release
        self.holder = f"{BASE}system/writer/{secrets.token_hex(8)}"
        self._ended = [predecessor] if predecessor else []
        self._seen: ServerState | None = None
        self._seen_at = self._used_at = self._beat_at = 0.0
        self._first: tuple[object, float, float] = None, 0.0, 0.0
        """The last sign of life of the first in the queue, when it was new, and when it was last seen."""
        self.wanted = False
        """Whether a write is under way, or waiting."""
        self.queued = False
        """Whether this okm is in the queue, as far as it knows."""

    @property
    def lingers(self) -> bool:
        """Whether the lease is being kept after a write, in case another follows."""
        return self.queued and not self.wanted

    def take(self, catch_up: Callable[[ServerState], object]) -> ServerState:
        """Wait until this okm is first in the queue. `catch_up` is called with each state that is read meanwhile."""
        self.wanted, started, pause = True, time.monotonic(), _FIRST_PAUSE
        state = self._seen if started - self._seen_at < SILENCE_SECONDS / 10 else None
        if not (state and [ticket.holder for ticket in state.queue] == [self.holder]):
            # Read first: a server that hangs is found out sooner by a query than by an update.
            catch_up(state or self._remember(read_state(self._store)))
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
                silent = in_sharing_graph(f'<{first.holder}> :beat "{first.beat}" ; ?p ?o') + state.position.pattern()
                self._update(f"DELETE {{ {in_sharing_graph(f'<{first.holder}> ?p ?o')} }} WHERE {{ {silent} }}")
            time.sleep(pause)
            state, pause = self._remember(read_state(self._store)), min(1.2 * pause, _LONGEST_PAUSE)

    def _remember(self, state: ServerState) -> ServerState:
        self._seen, self._seen_at = state, time.monotonic()
        return state

    def wrote(self, state: ServerState) -> None:
        """A commit is a sign of life."""
        self._remember(state)
        self._beat_at = self._seen_at

    def forget_state(self) -> None:
        """Make the next `take` read the server's state again."""
        self._seen = None

    def finish(self) -> None:
        """The write is over. The lease is kept until `is_idle`, and then the follower thread calls `leave`."""
        self.wanted, self._used_at = False, time.monotonic()

    def first_is_dead(self, state: ServerState) -> bool:
        """Whether the holder has been silent for too long. Time between distant polls does not count as silence."""
        sign, now = (state.queue[:1], state.position), time.monotonic()
        last, since, looked = self._first
        since = since if sign == last and now - looked < SILENCE_SECONDS / 2 else now
        self._first = sign, since, now
        return now - since > SILENCE_SECONDS

    def is_idle(self, state: ServerState) -> bool:
        """Whether it is time to leave the queue."""
        queued = self.queued or any(ticket.holder == self.holder for ticket in state.queue)
        lingered = time.monotonic() - self._used_at > _LINGER_SECONDS
        return queued and not self.wanted and (lingered or len(state.queue) > 1)

    def leave(self) -> None:
        self._before_release()
        self.forget_state()
        self._update(f"DELETE WHERE {{ {in_sharing_graph(f'<{self.holder}> ?p ?o')} }}")
        self.queued = False

    def heartbeat(self) -> None:
        if self.wanted and self.queued and time.monotonic() - self._beat_at > SILENCE_SECONDS / 4:
            self._beat_at = time.monotonic()
            old = in_sharing_graph(f"<{self.holder}> :beat ?beat")
            new = in_sharing_graph(f'<{self.holder}> :beat "{secrets.token_hex(4)}"')
            self._update(f"DELETE {{ {old} }} INSERT {{ {new} }} WHERE {{ {old} }}")

    def _join(self) -> ServerState:
        """Join the back of the queue. A holder that writes again while others wait goes to the back too."""
        ticket = in_sharing_graph(f'<{self.holder}> :place ?next ; :beat "{secrets.token_hex(4)}"')
        places = f"{{ {in_sharing_graph('?any :place ?place')} }} UNION {{ BIND (0 AS ?place) }}"
        old = in_sharing_graph("?holder ?p ?o")
        self._before_release()
        self.forget_state()
        self._update(
            f"""DELETE {{ {old} }} INSERT {{ {ticket} {known_terms()} }} WHERE {{
                {{ SELECT (MAX(?place) + 1 AS ?next) WHERE {{ {places} }} }}
                OPTIONAL {{ VALUES ?holder {{ <{"> <".join([self.holder, *self._ended])}> }} {old} }}
            }}"""
        )
        self._ended, self.queued, self._beat_at = [], True, time.monotonic()
        return self._remember(read_state(self._store))

    def _update(self, text: str) -> None:
        self._store.endpoint.update(PREFIX + text)
