"""A workspace on a SPARQL server, which other okm processes read and write too. `okm.sharing` has the protocol."""

import logging
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from pathlib import Path

from okm.errors import StoreAwayError, StoreRefusalError, WorkspaceError
from okm.knowledge.base import Knowledge
from okm.rdf.columnar import Quads
from okm.rdf.layout import STATED
from okm.rdf.terms import Quad
from okm.rdf.vocabulary import RDF
from okm.sharing import compaction
from okm.sharing.comparison import is_edited
from okm.sharing.graph_download import HAS_BLANK, Download, own_graphs_on
from okm.sharing.lease import Lease
from okm.sharing.postponed import PostponedCommit, undo_saved
from okm.sharing.server_commits import ServerCommit, WriteConflictError, drop_staging_graphs
from okm.sharing.server_state import Position, ServerState, read_state, require_unused
from okm.stores.address import Address
from okm.stores.changesets import Changeset
from okm.stores.disk import on_disk
from okm.stores.embedded import EmbeddedStore
from okm.workspace.background_tasks import BackgroundTasks
from okm.workspace.edit_finder import EditFinder
from okm.workspace.folders import REPLICAS
from okm.workspace.replica import Replica
from okm.writing.change import Change
from okm.writing.checks import stored_shapes
from okm.writing.direct_edits import set_aside_invalid
from okm.writing.opening import Joining

log = logging.getLogger("okm")

_POSTPONED = "postponed"


class SharedWorkspace(Replica):
    """The writing half of a workspace on a server store. `Replica` is the reading half.

    Each commit goes to the server first, and only then to the replica. Every write happens inside `writing()`.
    """

    def __init__(self, folder: Path | None, address: Address, refresh: Callable[["SharedWorkspace"], object]) -> None:
        """`refresh` is called when edits are found that were made straight in the store."""
        super().__init__(folder, address)
        self.refresh: Callable[[], object] = lambda: refresh(self)
        self.has_written = False
        self._postponed: PostponedCommit | None = None
        self._disk.before_commit = self._commit
        self.lease = Lease(self.store, self.settings.lock_wait_seconds, self._read_file("writer"), self.send_postponed)
        self.edit_finder = EditFinder(
            self,
            self._home / "compared",
            edited=self.edited,
            refresh=self.refresh,
            refresh_locally=self.refresh_locally,
        )
        self._background = BackgroundTasks(self, self.lease, self.compact)
        try:
            self._write_file("writer", self.lease.holder)
            self._end_postponement(undo_saved(self._home / _POSTPONED, self.position))
            self._join()
            self.edit_finder.check_at_start()
            self._background.start_comparing(self.edit_finder.check_if_due)
        except BaseException:
            self.close()
            raise

    def turn(self, *, writes: bool = False) -> AbstractContextManager[Knowledge]:  # type: ignore[override]
        return self._write_turn() if writes else super().turn()

    def follow(self, state: ServerState) -> None:
        if postponed := self._postponed:
            # The replica is ahead by this commit. It must be undone if another okm has written in the meantime.
            if state.position == postponed.start or read_state(self.store).position == postponed.start:
                return
            self._end_postponement(postponed.undo)
        super().follow(state)

    def send_postponed(self) -> None:
        """Send the postponed commit, if there is one. The caller holds the write lock."""
        if self._postponed:
            with self._server_commit() as commit, suppress(WriteConflictError):
                self._send(commit)
            if self._postponed:
                self.follow(read_state(self.store))

    @contextmanager
    def writing(self) -> Iterator[None]:
        """Hold the write lock and the lease, so that nobody else writes. The replica has caught up on entry."""
        with self.write_lock.held() as outermost:
            if not outermost:
                yield
                return
            self._require_open()
            try:
                with self._turns.aside():
                    if abandoned := self.lease.take(self.follow).staging:
                        drop_staging_graphs(self.store, abandoned)
                        self.lease.forget_state()
                self.follow_error = None
                yield
            except StoreAwayError as error:
                self.lease.forget_state()
                self.follow_error = error
                raise
            finally:
                self.lease.finish()

    @contextmanager
    def staged(self, *, scrubbed: bool = False) -> Iterator[Knowledge]:
        with self.writing():
            if self.is_mine:
                with super().staged(scrubbed=scrubbed) as knowledge:
                    yield knowledge
                return
            self.send_postponed()
            with self._server_commit() as commit, self._recorded(commit, scrubbed=scrubbed) as (staged, _):
                commit.erases, commit.has_patch = scrubbed, not scrubbed
                yield staged

    @contextmanager
    def read_anew(self) -> Iterator[Change | None]:
        with ExitStack() as held:
            try:
                held.enter_context(self.writing())
            except StoreRefusalError:
                with self.write_lock.held():
                    self.download()
                yield None
                return
            self.send_postponed()
            download, commit = (
                Download(self.store, self._home, finds_respellings=True),
                held.enter_context(self._server_commit()),
            )
            with self._downloaded(download, self._recorded(commit, empty=True, overwrites=False)) as staged:
                # This replica may itself have been downloaded with some of the edits, so no patch can list them.
                commit.has_patch = False
                for graph, quads in download.named_blanks.items():
                    commit.clear(graph, HAS_BLANK)
                    commit.add([], quads)
                commit.add_changesets(download.respellings, len(download.respellings))
                checked = set_aside_invalid(staged, self._before_edits(staged))
                # Graphs are read one after another, so half of a valid edit can look like an invalid one.
                if (checked.has_set_aside or download.named_blanks) and download.is_outdated(STATED):
                    raise WorkspaceError(f"the store {self.server} is being edited; refresh again when that is done")
                yield checked.refresh
            self._refreshed()

    def edited(self, graph: str, properties: Sequence[str] = ()) -> bool | None:
        """Whether the server's graph differs from the replica's. None if that cannot be told just now."""
        with ExitStack() as held:
            with self.write_lock.held():
                copy, position = held.enter_context(self.checkpoint())[0], self._served_position
            return is_edited(self.store, graph, properties, copy, position)

    def take_up_direct_edits(self) -> None:
        if not self.is_mine:
            self.edit_finder.check_all()

    def refresh_locally(self, cause: str) -> None:
        """Take up direct edits in this replica alone, because a refresh has failed for the given cause."""
        with self.write_lock.held():
            self.send_postponed()
            self.download()
            self._mark_for_refresh()
            self.refresh_error = cause

    def prepare_erasure(self) -> None:
        with self.writing():
            graphs = [*STATED, *own_graphs_on(self.store)]
        if self.needs_refresh or any(self.edited(graph) is not False for graph in graphs):
            self.refresh()

    def complete_erasure(self) -> list[str]:
        self._drop_old_copies()
        unused = [f"{self._embedded} is not in use, and was left as it is; delete it"] if self._embedded else []
        return [*self._compact_after_erasure(), *unused]

    def compact(self) -> bool:
        """Compact the server's database if that is still due. It gives False if the server offers no compaction."""
        with self.writing():
            self.send_postponed()
            self.lease.forget_state()
            state = read_state(self.store)
            due = compaction.is_due(state, self.settings.compact_after_commits)
            return compaction.compact(self.store, state) if due else not compaction.last_failed(state)

    def load_files(self) -> None:
        super().load_files()
        self._joining().note_files()

    def close(self) -> None:
        while self.before_close:
            self.before_close.pop()()
        with self.write_lock.held():
            if not self._closed:
                try:
                    self._background.stop(has_written=self.has_written)
                finally:
                    super().close()

    @property
    def _embedded(self) -> Path | None:
        """The embedded store that is left in the folder from before the move to a server, if any."""
        return self.folder / "store" if self.folder and (self.folder / "store").is_dir() else None

    def _after_download(self, started: float) -> None:
        super()._after_download(started)
        self.edit_finder.downloaded(started)

    def _compact_after_erasure(self) -> list[str]:
        left = "the store's own files may still hold what was erased"
        try:
            return [] if self.compact() else [f"{left}, since it offers okm no compaction; compact it by its own means"]
        except StoreAwayError as error:
            return [f"{left}, until okm tries again to compact it: {error}"]
        except WorkspaceError as error:
            return [f"{left}, since {error}"]

    def _join(self) -> None:
        """Catch up and load changed ontology files. If the server is away, a replica from an earlier run will do."""
        try:
            state = read_state(self.store)
        except StoreAwayError as error:
            if self._read_file("source") != self.server or not self.position.sequence:
                raise
            log.warning("%s. Until then, answers are from the cache", error)
            self.follow_error = error
            self._joining().is_in_step(alone=False)
            self._background.start()
            return
        with self.write_lock.held():
            if state.position.sequence:
                self.follow(state)
            else:
                require_unused(self.store)
                if self._embedded:
                    log.warning("the store is empty; `okm backup` and `okm restore` can move %s there", self._embedded)
                if self.position.sequence:
                    self.download()
        self._write_file("source", self.server)
        self._background.start()
        if not self._joining().is_in_step(alone=not state.queue):
            try:
                with self.turn(writes=True):
                    self._joining().bring_into_step()
            except WorkspaceError as error:
                if not self.position.sequence:
                    raise type(error)(f"{self.server} holds no workspace yet, and {error}") from None
                log.warning("the stored ontology and rules stand as they are: %s", error)

    def _joining(self) -> Joining:
        return Joining(self._live, (self.folder / REPLICAS if self.folder else self._home) / "sources")

    @contextmanager
    def _write_turn(self) -> Iterator[Knowledge]:
        with self.writing(), super().turn(writes=True) as knowledge:
            yield knowledge

    @property
    def _served_position(self) -> Position:
        """Where the server stands, as far as this okm knows."""
        return self._postponed.start if self._postponed else self.position

    def _server_commit(self) -> AbstractContextManager[ServerCommit]:
        """A new one, which carries the postponed commit along."""
        commit = ServerCommit(self.store, self._home)
        if self._postponed:
            commit.add_changesets([self._postponed.part], self._postponed.quads)
        return closing(commit)

    @contextmanager
    def _recorded(
        self, commit: ServerCommit, *, scrubbed: bool = False, empty: bool = False, overwrites: bool = True
    ) -> Iterator[tuple[Knowledge, EmbeddedStore]]:
        """A new generation of the replica. All its commits go to the server as one, just before it takes effect."""
        with self._generation(scrubbed=scrubbed, empty=empty, publish=lambda: self._send(commit)) as generation:

            def record(remove: Collection[Quad], add: Collection[Quad]) -> None:
                commit.add(remove, add)
                if overwrites:
                    commit.overwrite(_single_values_set(generation[0], remove, add))

            generation[1].before_commit = record
            yield generation

    def _commit(self, remove: Collection[Quad], add: Collection[Quad]) -> None:
        """Send a commit that the replica is about to take. Requests go on meanwhile, and do not see it yet."""
        if self._following:
            return
        if not self._postponed and (postponed := PostponedCommit.of(self._live, remove, add)):
            postponed.save(self._home / _POSTPONED)
            self._postponed = postponed
            return
        overwritten = _single_values_set(self._live, remove, add)
        with self._turns.aside(writes=True), self._server_commit() as commit:
            commit.add(remove, add)
            commit.overwrite(overwritten)
            self._send(commit)

    def _send(self, commit: ServerCommit) -> None:
        self.lease.forget_state()
        self.lease.wrote(commit.send(self._served_position))
        self.has_written = True
        self._end_postponement(None)

    def _end_postponement(self, undo: Changeset | None) -> None:
        """Forget the postponed commit. With an `undo`, also take it out of the replica."""
        if undo:
            with self._turns.take(writes=True):
                self._apply(self._live, [undo.quads()])
        self._postponed = None
        with suppress(OSError):
            (self._home / _POSTPONED).unlink()

    def _read_file(self, name: str) -> str | None:
        with on_disk(self._home):
            return path.read_text() if (path := self._home / name).is_file() else None

    def _write_file(self, name: str, text: str) -> None:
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
