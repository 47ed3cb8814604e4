"""A workspace on a server store, which other okms read and write too."""

import logging
import math
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from pathlib import Path

from okm.errors import OkmError, StoreAwayError, StoreRefusalError, WorkspaceError
from okm.knowledge.base import Knowledge
from okm.knowledge.client_graphs import own_graphs
from okm.rdf.columnar import Quads
from okm.rdf.layout import STATED
from okm.rdf.terms import Quad
from okm.rdf.vocabulary import RDF
from okm.sharing import compaction
from okm.sharing.comparison import is_edited
from okm.sharing.graph_download import HAS_BLANK, Download, own_graphs_on
from okm.sharing.lease import Lease
from okm.sharing.postponed import Postponed, undo_saved
from okm.sharing.server_commits import OvertakenError, Parcel, sweep
from okm.sharing.state import Position, State, look, require_unused
from okm.stores.address import Address
from okm.stores.disk import on_disk
from okm.stores.embedded import EmbeddedStore
from okm.stores.parts import Part
from okm.workspace.comparison_schedule import Scope
from okm.workspace.folders import REPLICAS
from okm.workspace.keeper import Keeper
from okm.workspace.replica import Replica
from okm.writing.change import Change
from okm.writing.checks import stored_shapes
from okm.writing.direct_edits import set_aside_invalid
from okm.writing.opening import Joining

log = logging.getLogger("okm")

_POSTPONED = "postponed"


class SharedWorkspace(Replica):
    """A commit goes to the server first, and then to the replica. All writers pass through `writing`."""

    def __init__(self, folder: Path | None, address: Address, refresh: Callable[["SharedWorkspace"], object]) -> None:
        """`refresh` is called when edits are found that were made straight in the store."""
        super().__init__(folder, address)
        self.refresh: Callable[[], object] = lambda: refresh(self)
        self.has_written = False
        self._next_attempt = self._next_look = 0.0
        self._postponed: Postponed | None = None
        self._disk.witness = self._commit
        self.lease = Lease(self.store, self.settings.lock_wait_seconds, self._noted("writer"), self.settle)
        self._keeper = Keeper(self)
        try:
            self._note("writer", self.lease.holder)
            self._take_back(undo_saved(self._home / _POSTPONED, self.position))
            self._join()
            self._start_watching()
        except BaseException:
            self.close()
            raise

    def turn(self, *, writes: bool = False) -> AbstractContextManager[Knowledge]:  # type: ignore[override]
        return self._write_turn() if writes else super().turn()

    def follow(self, state: State) -> None:
        if postponed := self._postponed:
            if state.position == postponed.start or look(self.store).position == postponed.start:
                return
            self._take_back(postponed.undo)
        super().follow(state)

    def settle(self) -> None:
        """Send what was postponed. The caller holds the pen."""
        if self._postponed:
            with self._parcel() as parcel, suppress(OvertakenError):
                self._send(parcel)
            if self._postponed:
                self.follow(look(self.store))

    @contextmanager
    def writing(self) -> Iterator[None]:
        """No other thread or okm writes meanwhile, and the replica has every commit so far."""
        with self.pen.held() as outermost:
            if not outermost:
                yield
                return
            self._require_open()
            try:
                with self._turns.aside():
                    if abandoned := self.lease.take(self.follow).staging:
                        sweep(self.store, abandoned)
                        self.lease.doubt()
                self.fault = None
                yield
            except StoreAwayError as error:
                self.lease.doubt()
                self.fault = error
                raise
            finally:
                self.lease.rest()

    @contextmanager
    def staged(self, *, scrubbed: bool = False) -> Iterator[Knowledge]:
        with self.writing():
            if self.is_mine:
                with super().staged(scrubbed=scrubbed) as knowledge:
                    yield knowledge
                return
            self.settle()
            with self._parcel() as parcel, self._recorded(parcel, scrubbed=scrubbed) as (staged, _):
                parcel.erases, parcel.has_patch = scrubbed, not scrubbed
                yield staged

    @contextmanager
    def read_anew(self) -> Iterator[Change | None]:
        with ExitStack() as held:
            try:
                held.enter_context(self.writing())
            except StoreRefusalError:
                with self.pen.held():
                    self.download()
                yield None
                return
            self.settle()
            download, parcel = Download(self.store, self._home, notes_oddities=True), held.enter_context(self._parcel())
            with self._downloaded(download, self._recorded(parcel, empty=True, overwrites=False)) as staged:
                # A replica that was made after the edits cannot tell which they are.
                parcel.has_patch = False
                for graph, quads in download.named_blanks.items():
                    parcel.clear(graph, HAS_BLANK)
                    parcel.add([], quads)
                parcel.add_parts(download.respellings, len(download.respellings))
                yield set_aside_invalid(staged, self._before_edits(staged)).refresh
            self._refreshed()

    def edited(self, graph: str, properties: Sequence[str] = ()) -> bool | None:
        """Whether the server's graph differs from the replica's. None if that cannot be told just now."""
        with ExitStack() as held:
            with self.pen.held():
                copy, position = held.enter_context(self.checkpoint())[0], self._served_position
            return is_edited(self.store, graph, properties, copy, position)

    def look_for_direct_edits(self, *, starting: bool = False) -> None:
        """Make the comparisons that are due, and refresh if one of them finds an edit."""
        interval, now = self.settings.refresh_seconds, time.monotonic()
        if interval == math.inf:
            return
        if self.needs_refresh and now >= self._next_attempt:
            self._take_up()
        elif now >= self._next_look:
            if not (starting and self._has_downloaded):
                with self.turn() as knowledge:
                    due = list(self._comparisons.due(self._compared_graphs(), knowledge.reader, starting=starting))
                if any(map(self._compare, due)):
                    self._take_up()
            self._next_look = time.monotonic() + interval

    def take_up_direct_edits(self) -> None:
        if self.stale or self.is_mine:
            return
        try:
            with self.pen.held():
                self.follow(look(self.store))
            if self.needs_refresh or any(self._compare(Scope(g)) is not False for g in self._compared_graphs()):
                self._take_up()
        except StoreAwayError as error:
            self.fault = error

    def prepare_erasure(self) -> None:
        with self.writing():
            graphs = [*STATED, *own_graphs_on(self.store)]
        if self.needs_refresh or any(self.edited(graph) is not False for graph in graphs):
            self.refresh()

    def complete_erasure(self) -> list[str]:
        self._let_go()
        unused = [f"{self._embedded} is not in use, and was left as it is; delete it"] if self._embedded else []
        return [*self._compact_after_erasure(), *unused]

    def compact(self) -> bool:
        """If that is still due. False if the server does not offer it."""
        with self.writing():
            self.settle()
            self.lease.doubt()
            state = look(self.store)
            due = compaction.is_due(state, self.settings.compact_after_commits)
            return compaction.compact(self.store, state) if due else True

    def load_files(self) -> None:
        super().load_files()
        self._joining().note_files()

    def close(self) -> None:
        while self.before_close:
            self.before_close.pop()()
        with self.pen.held():
            if not self._closed:
                try:
                    self._keeper.stop()
                finally:
                    super().close()

    @property
    def _embedded(self) -> Path | None:
        """A store that the folder has from before."""
        return self.folder / "store" if self.folder and (self.folder / "store").is_dir() else None

    def _compared_graphs(self) -> list[str]:
        with self.turn() as knowledge:
            return [*STATED, *own_graphs(knowledge)]

    def _compare(self, scope: Scope) -> bool | None:
        started = time.time()
        edited = self.edited(*scope)
        if edited is False:
            self._comparisons.compared(scope, started)
        return edited

    def _take_up(self) -> None:
        """Refresh. If that fails, this okm at least goes by the edits itself, since one may be a stricter age."""
        log.warning("the store was edited directly, so it is read anew")
        self._next_attempt = time.monotonic() + self.settings.refresh_seconds
        try:
            self.refresh()
        except StoreAwayError:
            raise
        except OkmError as error:
            log.warning("the direct edits are taken up by this okm alone, until a refresh succeeds: %s", error)
            with self.pen.held():
                self.settle()
                self.download()
                self._mark_for_refresh()
                self.refresh_error = str(error)

    def _compact_after_erasure(self) -> list[str]:
        left = "the store's own files may still hold what was erased"
        try:
            return [] if self.compact() else [f"{left}, since it offers okm no compaction; compact it by its own means"]
        except StoreAwayError as error:
            return [f"{left}, until okm tries again to compact it: {error}"]
        except WorkspaceError as error:
            return [f"{left}, since {error}"]

    def _join(self) -> None:
        """With a replica of this store from an earlier run, it opens though the store is away."""
        try:
            state = look(self.store)
        except StoreAwayError as error:
            if self._noted("source") != self.server or not self.position.sequence:
                raise
            log.warning("%s. Until then, answers are from the cache", error)
            self.fault = error
            self._joining().is_in_step(alone=False)
            self._keeper.start()
            return
        with self.pen.held():
            if state.position.sequence:
                self.follow(state)
            else:
                require_unused(self.store)
                if self._embedded:
                    log.warning("the store is empty; `okm backup` and `okm restore` can move %s there", self._embedded)
                if self.position.sequence:
                    self.download()
        self._note("source", self.server)
        self._keeper.start()
        if not self._joining().is_in_step(alone=not state.queue):
            try:
                with self.turn(writes=True):
                    self._joining().bring_into_step()
            except WorkspaceError as error:
                if not self.position.sequence:
                    raise type(error)(f"{self.server} holds no workspace yet, and {error}") from None
                log.warning("the stored ontology and rules stand as they are: %s", error)

    def _start_watching(self) -> None:
        """A command may be over before the first comparison in the background, so the quick ones are made now."""
        if not self.fault:
            try:
                self.look_for_direct_edits(starting=True)
            except StoreAwayError as error:
                log.warning("%s. Until then, answers are from the cache", error)
                self.fault = error
        self._keeper.start_comparing()

    def _joining(self) -> Joining:
        return Joining(self._live, (self.folder / REPLICAS if self.folder else self._home) / "sources")

    @contextmanager
    def _write_turn(self) -> Iterator[Knowledge]:
        with self.writing(), super().turn(writes=True) as knowledge:
            yield knowledge

    @property
    def _served_position(self) -> Position:
        return self._postponed.start if self._postponed else self.position

    def _parcel(self) -> AbstractContextManager[Parcel]:
        parcel = Parcel(self.store, self._home)
        if self._postponed:
            parcel.add_parts([self._postponed.part], self._postponed.quads)
        return closing(parcel)

    @contextmanager
    def _recorded(
        self, parcel: Parcel, *, scrubbed: bool = False, empty: bool = False, overwrites: bool = True
    ) -> Iterator[tuple[Knowledge, EmbeddedStore]]:
        """A generation whose commits go to the server in one parcel."""
        with self._generation(scrubbed=scrubbed, empty=empty, publish=lambda: self._send(parcel)) as generation:

            def record(remove: Collection[Quad], add: Collection[Quad]) -> None:
                parcel.add(remove, add)
                if overwrites:
                    parcel.overwrite(_single_values_set(generation[0], remove, add))

            generation[1].witness = record
            yield generation

    def _commit(self, remove: Collection[Quad], add: Collection[Quad]) -> None:
        """Requests go on while the server works, on what the replica held before."""
        if self._following:
            return
        if not self._postponed and (postponed := Postponed.of(self._live, remove, add)):
            postponed.save(self._home / _POSTPONED)
            self._postponed = postponed
            return
        overwritten = _single_values_set(self._live, remove, add)
        with self._turns.aside(writes=True), self._parcel() as parcel:
            parcel.add(remove, add)
            parcel.overwrite(overwritten)
            self._send(parcel)

    def _send(self, parcel: Parcel) -> None:
        self.lease.doubt()
        self.lease.wrote(parcel.send(self._served_position))
        self.has_written = True
        self._take_back(None)

    def _take_back(self, undo: Part | None) -> None:
        """End the postponement, and with an `undo` leave the replica as if it had never begun."""
        if undo:
            with self._turns.take(writes=True):
                self._apply(self._live, [undo.quads()])
        self._postponed = None
        with suppress(OSError):
            (self._home / _POSTPONED).unlink()

    def _noted(self, name: str) -> str | None:
        with on_disk(self._home):
            return path.read_text() if (path := self._home / name).is_file() else None

    def _note(self, name: str, text: str) -> None:
        with on_disk(self._home):
            (self._home / name).write_text(text)


def _single_values_set(
    knowledge: Knowledge, remove: Collection[Quad], add: Collection[Quad]
) -> set[tuple[str, str, str]]:
    """The graph, subject and property of each value that a commit sets, where an existing individual may have only one.

    On the server such a value replaces whatever is there, so that a direct edit cannot survive beside it.
    """
    stated = [quad for quad in Quads(add).single if quad[3] in STATED]
    new = {s for s, p, _, _ in stated if p == RDF.type}
    changed = [quad for quad in stated if quad[0] not in new]
    if not changed:
        return set()
    single_valued = knowledge[stored_shapes].single_valued
    values = {(graph, s, p) for s, p, _, graph in changed if p in single_valued}
    # The shape may be that of another class, and this individual may rightly keep other values.
    staying = set(knowledge.reader.about({s for _, s, _ in values}, STATED)).difference(remove)
    return values - {(graph, s, p) for s, p, _, graph in staying}
