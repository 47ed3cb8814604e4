"""The blend as a method: the learned scores, with stated preferences and the scores of other methods added."""

from collections.abc import Sequence
from functools import partial
from typing import ClassVar

import numpy as np

from okm.knowledge.arrays import NO_CODES, NONE, Codes, Floats
from okm.knowledge.base import Knowledge
from okm.knowledge.broadcasts import Broadcasts
from okm.knowledge.catalogue import Catalogue
from okm.knowledge.history import History
from okm.learning.totals import ENTRY
from okm.model import Reason
from okm.recommend.blend.batch import WINDOW, Batch, Tables
from okm.recommend.blend.candidates import WANTED, add_candidates, positions_of
from okm.recommend.blend.catalogue_snapshot import Step
from okm.recommend.blend.joined_methods import JoinedMethod, joined_methods
from okm.recommend.blend.model_cache import Model
from okm.recommend.blend.quotas import MOST_LISTED, apply_quotas_to
from okm.recommend.blend.scoring import read_scores, score_range
from okm.recommend.blend.stated import STATED_ROOM, StatedPreferences, stated_preferences
from okm.recommend.blend.unchosen import with_unchosen_lowered
from okm.recommend.blend.user_history import new_batch, start_request
from okm.recommend.blend.wording import Wording
from okm.recommend.on_air import Schedule
from okm.recommend.request import Request
from okm.recommend.series.watch_next import has_part_plays
from okm.recommend.signal import BatchSignal, Method, Scores, in_order_of_size

_NO_ENTRIES = np.zeros(0, ENTRY)


class _Blend(BatchSignal):
    step: ClassVar[Step]

    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge, self._model = knowledge, knowledge[Model]

    def score_batch(self, requests: Sequence[Request], extras: Sequence[Codes]) -> list[tuple[Codes, Scores]]:
        return self._run(requests, extras)[1]

    def candidates(self, request: Request) -> Codes:
        return self.score_batch([request], [NO_CODES])[0][0]

    def score(self, request: Request, candidates: Codes) -> Scores:
        batch, ((_, scores),) = self._run([request], [candidates])
        return scores.at(positions_of(batch, 0, candidates))

    def _run(self, requests: Sequence[Request], extras: Sequence[Codes]) -> tuple[Batch, list[tuple[Codes, Scores]]]:
        step, model, batch = self.step, self._model, new_batch(len(requests))
        model.refresh()
        ranker, names, started = model.ranker(step), model.names(step), []
        knowledge = self._knowledge
        may_be_unavailable = step == "contents" and (knowledge[Broadcasts].any or knowledge[Catalogue].has_windows)
        for at, request in enumerate(requests):
            joined, extra = joined_methods(request, step), extras[at]
            if joined:
                extra = np.concatenate([extra, *(method.candidates() for method in joined)])
            words = Wording(ranker.weighed_circumstances, names, model.present(request), batch, at)
            stated = stated_preferences(request, ranker, words)
            tables = model.tables(step, may_be_unavailable and self._checks_availability(request))
            self._start(request, words, tables, len(extra) + (STATED_ROOM if stated else 0))
            started.append((words, extra, joined, stated))

        ranker.propose(batch)
        for words, extra, _, stated in started:
            if step == "services":
                add_candidates(batch, words.at, ranker.catalogue.in_id_order[step], True)
            if stated:
                stated.propose()
            if len(extra):
                add_candidates(batch, words.at, extra, False)
        ranker.score(batch)

        found, impressions = [], self._knowledge[History].impressions if step == "contents" else {}
        for request, (words, _, joined, stated) in zip(requests, started, strict=True):
            words.ids, values = read_scores(batch, words.at)
            scores = Scores.explained_together(values, partial(ranker.explainer.reasons, words))
            if joined or stated:
                scores = _with_others(words, scores, joined, stated)
            if request.user in impressions:
                scores = with_unchosen_lowered(request, words.ids, scores)
            found.append((words.ids, scores))
        return batch, found

    def _start(self, request: Request, words: Wording, tables: Tables, extra: int) -> None:
        params, events, present, batch, at = request.params, request.events, words.present, words.batch, words.at
        if self.step == "contents":
            # The candidates stay the same from page to page until the pages have used up half of them.
            listed = params.limit + len(params.exclude) + (len(request.cursor.shown) if request.cursor else 0)
            wanted, service = WANTED << (2 * listed // WANTED).bit_length(), request.service
        else:
            listed, wanted, service = MOST_LISTED + 1, self._model.ranker("services").catalogue.service_count, NONE
        words.is_long = len(events) >= WINDOW
        entries = request.entries if words.is_long or has_part_plays(request) else _NO_ENTRIES
        situation = present.slot, present.context, request.now, request.until, service
        words.history_length = start_request(batch, at, False, tables, events, entries, *situation, wanted, extra)
        if listed <= MOST_LISTED and not request.needs_many_candidates:
            apply_quotas_to(batch, at)
        if request.person and request.person.groups:
            start_request(batch, at, True, tables, self._model.group_events(request), _NO_ENTRIES, *situation, 0, 0)

    def _checks_availability(self, request: Request) -> bool:
        """Where there are only programmes, a search for anything else would go through them all."""
        knowledge = self._knowledge
        return not knowledge[Broadcasts].any or len(knowledge[Schedule].standing(request.service)) > 0


def _with_others(
    words: Wording, learned: Scores, joined: list[JoinedMethod], stated: StatedPreferences | None
) -> Scores:
    parts = [method.score(words.ids) for method in joined]
    if stated:
        joined_weight = sum(abs(method.weight) for method in joined)
        parts.insert(0, stated.score(words.ids, score_range(words.batch, words.at) + joined_weight))
    values: Floats = sum((part.values for part in parts), learned.values)

    def explain_all(positions: Codes) -> list[list[Reason]]:
        found = zip(positions.tolist(), learned.reasons(positions), strict=True)
        return [in_order_of_size([*own, *(one for part in parts for one in part.explain(at))]) for at, own in found]

    return Scores.explained_together(values, explain_all, next((part.outputs for part in parts if part.outputs), None))


class BlendedServices(_Blend):
    step = "services"


class BlendedContents(_Blend):
    step = "contents"


METHOD = Method(BlendedServices, BlendedContents)
