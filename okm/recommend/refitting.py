"""Keeps the blend's weights fitted to the workspace's events.

A fit works on a snapshot, outside the workspace's turn, so requests go on meanwhile.
"""

import gc
import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from dataclasses import replace
from functools import cached_property
from time import monotonic
from weakref import WeakKeyDictionary

import numpy as np

from okm.errors import OkmError
from okm.knowledge.base import Knowledge
from okm.knowledge.cache_files import digest, fingerprint
from okm.knowledge.history import NO_EVENTS, History
from okm.knowledge.log import Touched
from okm.learning.totals import Population
from okm.recommend.blend.catalogue_snapshot import STEPS, CatalogueSnapshot, Step, places_in
from okm.recommend.blend.circumstances import Circumstances
from okm.recommend.blend.crowd_usage import PastContexts, Usage, chosen_ids, events_through
from okm.recommend.blend.fitting import TrainingData, fit_weights
from okm.recommend.blend.model_cache import Model
from okm.recommend.blend.ranker import NEEDS, Ranker
from okm.recommend.blend.stored import BLEND, SMALL, Fit, stored_fit, stored_quads
from okm.stores.allocator import release_free_memory
from okm.workspace import Workspace
from okm.workspace.locking import background_work

log = logging.getLogger("okm")

# A refit is due once the events have grown by this share, or by this many.
_GROWTH, _MOST_UNFITTED = 0.1, 20_000
# It starts once no write has come for this many seconds, or at the latest after this many.
_QUIET_SECONDS, _LONGEST_WAIT = 0.25, 30.0

_running: WeakKeyDictionary[Workspace, "_Background"] = WeakKeyDictionary()


def learn(workspace: Workspace) -> Fit:
    """Fit now, from the priors. With no events, the stored weights are removed."""
    while True:
        with workspace.turn() as knowledge:
            refit = _Refit(knowledge)
        if refit.store(workspace, fit := refit.compute()):
            return fit


def after_write(workspace: Workspace, *, bulk: bool) -> None:
    """Refit if it is due: at once after an import (`bulk`), and otherwise in the background."""
    with workspace.turn() as knowledge:
        last = knowledge[stored_fit]
        if not bulk:
            if background := _running.get(workspace):
                background.written = monotonic()
            elif _is_due(knowledge):
                _running[workspace] = _Background(workspace)
            return
        if not knowledge[History].size and not last.events:
            return
        refit = _Refit(knowledge)
    if refit.through != last.through or refit.basis != last.basis:
        refit.store(workspace, refit.compute())


def settle(workspace: Workspace) -> None:
    """Finish any refit that is due or running."""
    if background := _running.get(workspace):
        background.finish()


def _is_due(knowledge: Knowledge) -> bool:
    fitted, events = knowledge[stored_fit].events, knowledge[History].size
    return events >= SMALL and abs(events - fitted) >= min(_GROWTH * fitted, _MOST_UNFITTED)


class _Refit:
    def __init__(self, knowledge: Knowledge, through: int | None = None) -> None:
        self.through = knowledge.head.last_ordinal if through is None else through
        self._history, self._replaces, self._cache = knowledge[History], knowledge[stored_fit], knowledge.cache
        self._circumstances = knowledge[Circumstances]
        self._marks = self._circumstances.marks()
        self._data = TrainingData(
            events_through(knowledge, self.through),
            CatalogueSnapshot(knowledge),
            PastContexts(self._circumstances),
            knowledge[Population].repeats,
            {need: knowledge[need] for need in NEEDS},
        )
        self._usages: dict[Step, Usage] = {}

    @cached_property
    def basis(self) -> str:
        """A digest of all that the fit reads, which is the same whatever the codes."""
        events, catalogue, past = self._data.events, self._data.catalogue, self._data.past
        situations = np.minimum(events["situation"], len(past.slots) - 1)
        columns = [np.diff(events["user"]) != 0, events["time"], events["reward"], events["count"]]
        columns += [past.slots[situations], self._marks[past.values[situations]]]
        for step in STEPS:
            places = places_in(catalogue.in_id_order[step], max(catalogue.size, catalogue.service_count))
            columns.append(places[np.minimum(chosen_ids(events, catalogue, step), len(places) - 1)])
        needed = (getattr(value, "digest", "") for value in self._data.needed.values())
        return digest(fingerprint(*columns), catalogue.digest, *past.dimensions, *needed)

    @background_work()
    def compute(self) -> Fit:
        data = self._data
        if not len(data.events):
            return Fit()
        fit = Fit(self.through, len(data.events), self.basis, fit_weights(data))
        # Cycles keep the tables of the fit's last round. A full collection would stop every thread for long.
        gc.collect(1)
        # The tables that requests will read are built here, so that none has to wait for them.
        self._usages = {step: Usage(step, data.events, data.catalogue, data.past, self._cache) for step in STEPS}
        self._data = data = replace(data, events=NO_EVENTS)
        release_free_memory()
        for usage in self._usages.values():
            usage.basis = fit.basis
            Ranker(usage, data.catalogue, data.needed, fit.weights)
        release_free_memory()
        return fit

    def store(self, workspace: Workspace, fit: Fit) -> bool:
        """Store the fit. Return False if events were removed or changed meanwhile, which makes it obsolete."""
        if fit == self._replaces == Fit():
            return True
        with workspace.turn(writes=True) as knowledge:
            last = knowledge[stored_fit]
            if last != self._replaces and last.through >= self.through:
                return True
            changed = knowledge[History] is not self._history
            if changed and _Refit(knowledge, self.through).basis != self.basis:
                return False
            old, new = stored_quads(knowledge), fit.quads()
            if old != new:
                workspace.gate.publish("fit the blend", old - new, new - old, Touched({"term": {BLEND.blend}}))
            if not changed and knowledge[Circumstances] is self._circumstances:
                knowledge[Model].adopt(self.through, self._usages)
            return True


class _Background:
    """A refit on a background thread. It shares the interpreter with requests, so it waits for a burst of writes to
    end.

    Each step is done by whichever comes first: this thread, or the code that closes the workspace. So closing waits
    only for the computation, and never for a thread that needs the workspace's lock.
    """

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self.written = workspace, monotonic()
        self._hurried, self._begun = threading.Event(), threading.Lock()
        self._outcome: Future[tuple[_Refit, Fit] | None] = Future()
        self._stored = False
        self._hook: Callable[[], None] = self.finish
        workspace.before_close.append(self._hook)
        threading.Thread(target=self._work, name="okm refit").start()

    def finish(self) -> None:
        self._hurried.set()
        self._run()

    def _work(self) -> None:
        latest = self.written + _LONGEST_WAIT
        while (wait := min(self._last_write() + _QUIET_SECONDS, latest) - monotonic()) > 0:
            if self._hurried.wait(wait):
                return
        if self._run() and not self._hurried.is_set():
            # Enough events for another refit may have arrived meanwhile.
            with suppress(OkmError):
                after_write(self._workspace, bulk=False)

    def _last_write(self) -> float:
        """The time of the last write.

        It first waits for any write in progress, which may last longer than the quiet period.
        """
        with suppress(OkmError), self._workspace.turn():
            pass
        return self.written

    def _run(self) -> bool:
        """Whether there was a fit to store."""
        try:
            self._compute()
            outcome = self._outcome.result()
            with self._workspace.turn(writes=bool(outcome)):
                if self._retire() and outcome:
                    outcome[0].store(self._workspace, outcome[1])
        except OkmError as error:
            # A later write will start another refit.
            self._retire()
            if not self._stored:
                log.warning("the blend's new weights were not stored: %s", error)
            return False
        self._stored = True
        return bool(outcome)

    def _compute(self) -> None:
        outcome = None
        with ExitStack() as begun:
            with self._workspace.turn() as knowledge:
                if not self._begun.acquire(blocking=False):
                    return
                begun.callback(lambda: self._outcome.set_result(outcome))
                refit = _Refit(knowledge) if _is_due(knowledge) else None
            try:
                outcome = (refit, refit.compute()) if refit else None
            except Exception:
                log.exception("the blend could not be refitted, and keeps its weights")

    def _retire(self) -> bool:
        workspace = self._workspace
        if running := _running.get(workspace) is self:
            _running.pop(workspace, None)
            workspace.before_close[:] = [hook for hook in workspace.before_close if hook is not self._hook]
        return running
