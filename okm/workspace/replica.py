"""A workspace whose embedded store is a replica of a server's, kept up by the patches that writers leave there."""

import logging
import shutil
import tempfile
import time
from collections.abc import Collection, Iterable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from pathlib import Path

from okm.assets import Assets
from okm.errors import ReasoningError, StoreAwayError, WorkspaceError
from okm.knowledge.base import Knowledge
from okm.knowledge.cache_files import Cache
from okm.knowledge.log import ELSEWHERE, KINDS, LOG, TOKENS, Touched
from okm.knowledge.reader import Reader
from okm.rdf.layout import PUBLISHED, SYSTEM, TOKEN_IRIS
from okm.rdf.terms import Quad, text_of
from okm.sharing.graph_download import Download, own_graphs_on
from okm.sharing.patches import Patches
from okm.sharing.server_state import Position, ServerState, read_state
from okm.stores.address import Address
from okm.stores.changesets import merged
from okm.stores.disk import on_disk
from okm.stores.embedded import EmbeddedStore
from okm.stores.protocol import SparqlClient
from okm.stores.sparql_server import ServerStore
from okm.workspace.copies import Workspace
from okm.workspace.folders import COPIES, empty_idle_replicas, replica_folder, require_restored
from okm.workspace.locking import WriterLock
from okm.writing.direct_edits import take_up_locally

log = logging.getLogger("okm")

_DOWNLOADS = 3
_NEEDS_REFRESH = "needs-refresh"


class Replica(Workspace):
    """The reading half of a workspace on a server store: every read is answered from a local copy.

    Whoever changes the copy holds `write_lock`. Nobody waits for the server within a turn, as requests would stall.
    """

    _home: Path
    _disk: EmbeddedStore

    def __init__(self, folder: Path | None, address: Address) -> None:
        self._address = address
        self._following = False
        """True while commits come from the server, so that they are not sent back to it."""
        super().__init__(folder)
        self.store = ServerStore(SparqlClient(address, self.settings.store_timeout_seconds))
        self.write_lock = WriterLock(self._turns)
        self.follow_error: WorkspaceError | None = None
        """Why the last attempt to follow the server failed."""

    @property
    def server(self) -> str:
        return str(self._address)

    @property
    def stale(self) -> str | None:
        return str(self.follow_error) if self.follow_error else None

    @property
    def position(self) -> Position:
        return Position.of(self._live.head)

    def follow(self, state: ServerState) -> None:
        """Catch up with the server, as far as `state` or further. The caller holds the write lock."""
        if state.position == self.position:
            return
        if not (patches := Patches(self.store, self.position, state.position)):
            # The state may be from before this process's own last commit.
            if (now := read_state(self.store).position) == self.position:
                return
            if not now.sequence:
                raise StoreAwayError(f"the store {self.server} has lost its workspace; restore a backup to it")
            if not (patches := Patches(self.store, self.position, now)):
                self.download()
                return
        if patches.are_large:
            self._apply_in_new_generation(part.quads() for part in patches)
            return
        remove, add = merged(patches).quads()
        if {text_of(o) for _, p, o, _ in add if p == LOG + "touchedAll"}.issuperset(KINDS):
            self._apply_in_new_generation([(remove, add)])
            return
        with self._turns.take(writes=True):
            self._apply(self._live, [(remove, add)])

    @property
    def needs_refresh(self) -> bool:
        """Whether the last download held direct edits, which only this replica has taken up so far."""
        return (self._home / _NEEDS_REFRESH).exists()

    def download(self) -> None:
        """Replace the replica with the server's graphs, less invalid direct edits. The caller holds the write lock."""
        with self._downloaded(Download(self.store, self._home), self._generation(empty=True)) as staged:
            try:
                found_edits = bool(staged.head.sequence) and take_up_locally(staged, self._before_edits(staged))
            except ReasoningError as error:
                log.warning("the rules cannot run on what the store holds, so the earlier inferences stand: %s", error)
                found_edits = True
            if found_edits:
                self._mark_for_refresh()
        if not found_edits:
            self._refreshed()

    def _mark_for_refresh(self) -> None:
        with on_disk(self._home):
            (self._home / _NEEDS_REFRESH).touch()

    def _refreshed(self) -> None:
        self.refresh_error = None
        with on_disk(self._home):
            (self._home / _NEEDS_REFRESH).unlink(missing_ok=True)

    def _before_edits(self, downloaded: Knowledge) -> Reader | None:
        """The old replica, if it differs from the download by direct edits alone. An older one may hold erased data."""
        return self._live.reader if Position.of(downloaded.head) == self.position else None

    def _take_up_store(self, *, create: bool = False) -> bool:
        with ExitStack() as held:
            folder = self.folder or Path(held.enter_context(tempfile.TemporaryDirectory(prefix="okm-")))
            require_restored(folder)
            home = self._home = held.enter_context(replica_folder(folder))
            shutil.rmtree(home / COPIES, ignore_errors=True)
            store = self._disk = EmbeddedStore(home / "store")
            held.callback(store.close)
            self._live = Knowledge(store, Assets(self.folder), Cache(home / "cache"), self._pseudonyms)
            self._held, self._provisional = held.pop_all(), False
        return True

    def _apply_in_new_generation(self, commits: Iterable[tuple[Collection[Quad], Collection[Quad]]]) -> None:
        """For commits that rebuild the caches. Requests go on meanwhile, on the old generation."""
        with self._generation() as (staged, _):
            self._apply(staged, commits)

    def _apply(self, knowledge: Knowledge, commits: Iterable[tuple[Collection[Quad], Collection[Quad]]]) -> None:
        before, whole = knowledge.head, {ELSEWHERE}
        self._following = True
        try:
            for remove, add in commits:
                if any(quad[0].startswith(TOKEN_IRIS) for side in (remove, add) for quad in side):
                    whole.add(TOKENS)
                knowledge.reader.store.commit(remove, add)
        finally:
            self._following = False
            if (head := knowledge.log.head()) != before:
                touched = knowledge.log.since(before.sequence, before.stamp, head)
                knowledge.advance(head, Touched(touched.keys, touched.whole | whole))

    @contextmanager
    def _downloaded(
        self, download: Download, generation: AbstractContextManager[tuple[Knowledge, EmbeddedStore]]
    ) -> Iterator[Knowledge]:
        """Fill an empty generation with the server's graphs. It becomes the replica on leaving."""
        started = time.time()
        with generation as (staged, successor):
            before_commit, successor.before_commit = successor.before_commit, None
            with self._temporary() as folder:
                patches = self._fetch(download, folder / "graphs.nq")
                successor.load(folder / "graphs.nq")
            for part in patches:
                successor.commit(*part.quads())
            staged.advance(staged.log.head(), Touched.everything())
            successor.before_commit = before_commit
            yield staged
        self._after_download(started)

    def _after_download(self, started: float) -> None:
        self._drop_old_copies()

    def _drop_old_copies(self) -> None:
        """A download may follow an erasure, so nothing may be kept of the replica from before it."""
        for let_go in self.after_erasure:
            let_go(None)
        if self.folder:
            empty_idle_replicas(self.folder)

    def _fetch(self, download: Download, path: Path) -> Patches:
        """Write the server's graphs to a file, and return the patches of the commits that were made meanwhile."""
        for _ in range(_DOWNLOADS):
            start = read_state(self.store).position
            with on_disk(path), path.open("wb") as file:
                for graph in (SYSTEM, *PUBLISHED, *own_graphs_on(self.store)) if start.sequence else ():
                    file.writelines(download.lines(graph))
            end = read_state(self.store).position
            if (patches := Patches(self.store, start, end)) or start == end:
                return patches
        raise StoreAwayError(f"the store {self.server} was rewritten each time that it was being read; try again")
