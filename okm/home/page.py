"""Fills the rows of a home page from one scoring of the user's candidates, with nothing twice.

Items are shared out in this order, so that no row takes all that another could show:

1. the pins, and then the rows that have a fixed place;
2. the newest item, the most trending one and the like go to their own rows;
3. the user's best few are held for the row that ranks as the request does;
4. each other row takes its first few, and the ranked rows are filled;
5. the other rows are filled up.
"""

import math
from dataclasses import replace

import numpy as np

from okm.errors import InputError, OkmError
from okm.home.filling import Filling
from okm.home.pins import pins_by_row
from okm.home.row_definitions import HomeRows, RowDefinition
from okm.home.row_methods import LIKE_LAST_CHOICE, ROW_METHODS, like_last_choice
from okm.knowledge.arrays import Codes, Floats
from okm.knowledge.catalogue import Catalogue
from okm.model import Answer, Home, HomeRow, Reason, RequestParams, Step
from okm.rdf.vocabulary import OKM
from okm.recommend.arms import resolved_in_arm
from okm.recommend.pipeline import score
from okm.recommend.plan import Plan, plan_contents
from okm.recommend.ranking import leading, with_boosts
from okm.recommend.request import Request
from okm.recommend.series.lines import first_in_line
from okm.recommend.steps import answer_with, as_contents, say_why_no_contents
from okm.records.result_fields import with_fields
from okm.workspace import Workspace

# About this many items of a row are in view without scrolling.
_IN_VIEW = 3
_PINNED = Reason("pin", 0.0, "pinned by an editor")


def home(workspace: Workspace, params: RequestParams, limit: int | None) -> Home:
    """`limit` takes the place of each row's own length."""
    if params.cursor:
        raise InputError("a home page has no further pages; to go on in one row, ask for contents with `row`")
    with workspace.turn() as knowledge:
        rows, answer = _page(resolved_in_arm(knowledge, params, workspace.zone), limit, paged=False)
        answer, filled, start = workspace.noted(with_fields(knowledge, answer, params.fields)), [], 0
    for row in rows:
        end = start + len(row.pinned) + len(row.chosen)
        filled.append(HomeRow(row.row.name, row.title, answer.results[start:end]))
        start = end
    return Home(answer.id, answer.user, answer.situation, filled, answer.notes, answer.experiment)


def row_answer(workspace: Workspace, step: Step | None, params: RequestParams) -> Answer:
    """The answer to a request with `row`."""
    if step == "services":
        raise InputError("a row holds contents; leave `row` out when asking for services")
    with workspace.turn() as knowledge:
        return workspace.noted(_page(resolved_in_arm(knowledge, params, workspace.zone), params.limit, paged=True)[1])


def _page(request: Request, limit: int | None, *, paged: bool) -> tuple[list[Filling], Answer]:
    """The rows that are not empty, in order, and an answer with all their results."""
    name, defined = request.params.row, request.knowledge[HomeRows]
    if name is None:
        wanted = [row for row in defined.by_name.values() if not row.hidden]
    else:
        wanted, request.params = [defined.named(name)], replace(request.params, row=None)
    plan, blocked = plan_contents(request), request.situation.texts.get(OKM.blocks, ())
    fillings = [_filling(row, limit or row.length, plan, name) for row in wanted if row.iri not in blocked]
    rows = _filled(plan, [row for row in fillings if row])
    results = as_contents(plan.request, [result for row in rows for result in row.results()])
    if not results and any(row and row.shares_scores for row in fillings):
        say_why_no_contents(plan)
    return rows, answer_with(plan.request, results, paged and any(row.offers_more() for row in rows))


def _filling(row: RowDefinition, length: int, plan: Plan, asked_for: str | None) -> Filling | None:
    """One row's mistyped filter or method must not take the whole page down."""
    try:
        return Filling(row, length, plan)
    except OkmError as error:
        if asked_for:
            raise InputError(f"row {row.name!r}: {error}") from error
        plan.request.note(f"the row {row.name!r} is left out: {error}")
        return None


def _filled(plan: Plan, rows: list[Filling]) -> list[Filling]:
    taken: set[int] = set()
    heads: list[int] = []
    for row in rows:
        _pin(plan, row, taken)
        if row.row.method in ROW_METHODS:
            heads += row.draw_from(ROW_METHODS[row.row.method](row.plan))

    # The first items of the rows are scored too, since their scores put the rows in order.
    plan.also_scored = np.array([*heads, *plan.also_scored.tolist()], np.int64)
    plan.request.needs_many_candidates = True
    candidates, scores = scored = score([plan])[0]
    values = with_boosts(plan.request, plan.policy, candidates, scores)
    value_of = dict(zip(candidates.tolist(), values.tolist(), strict=True))
    for row in rows:
        if row.row.method == LIKE_LAST_CHOICE:
            row.draw_from(like_last_choice(row.plan, candidates, values))
        row.use_scores(value_of)

    placed, free = [row for row in rows if row.row.place is not None], [row for row in rows if row.row.place is None]
    for row in placed:
        if row.is_ranked:
            row.rank(taken, (), scored)
        else:
            row.take(row.length, taken)
    offering, ranked = [row for row in free if not row.is_ranked], [row for row in free if row.is_ranked]
    for row in offering:
        if row.row.method != LIKE_LAST_CHOICE:
            row.take(1, taken)
    held = _best(plan, candidates, values, taken) if free[1:] and any(row.shares_scores for row in ranked) else []
    for row in offering:
        row.take(_IN_VIEW - len(row.chosen), taken, held)
    for row in sorted(ranked, key=lambda row: row.shares_scores):
        row.rank(taken, () if row.shares_scores else held, scored)
    for row in offering:
        row.take(row.length, taken)
    shown = [row for row in free if row.chosen or row.pinned]
    return [*(row for row in placed if row.chosen or row.pinned), *_in_order(plan, shown, value_of)]


def _pin(plan: Plan, row: Filling, taken: set[int]) -> None:
    """A pin overrides the row's filter and method, but not the policy."""
    request, knowledge = plan.request, plan.request.knowledge
    for pin in knowledge[pins_by_row].get(row.row.iri, ()):
        if pin.start <= request.now < pin.end and row.room > 0:
            item, ids = knowledge.items.get(pin.item), knowledge[Catalogue].ids
            if not (0 <= item < len(ids) and ids[item]):
                request.note(f"a pin in the row {row.row.name!r} names <{pin.item}>, which is not in the catalogue")
            elif item not in taken and plan.policy.allows(np.array([item]))[0]:
                place = max(pin.place, row.pinned[-1][0] + 1 if row.pinned else 1)
                row.pinned.append((place, (item, 0.0, [_PINNED] if request.params.reasons else [], None)))
                taken.add(item)


def _best(plan: Plan, candidates: Codes, values: Floats, taken: set[int]) -> list[int]:
    """The items that would lead the request's own list."""
    if plan.order:
        values = first_in_line(plan.order.tables, plan.request.events, plan.request.entries, candidates, values)[0]
    best = candidates[leading(values, plan.policy, plan.tie_rank, candidates, _IN_VIEW + len(taken))]
    return [item for item in best.tolist() if item not in taken][:_IN_VIEW]


def _in_order(plan: Plan, rows: list[Filling], value_of: dict[int, float]) -> list[Filling]:
    """HomeRows that a rule boosts come first, and then those whose first items suit the user best in this situation."""
    boosted = plan.request.situation.texts.get(OKM.boosts, ())

    def merit(row: Filling) -> tuple[bool, float]:
        first = row.chosen[:_IN_VIEW]
        if not row.is_ranked:
            known = [value_of[item] for item, *_ in first if item in value_of]
        elif row.row.method and first:
            known = plan.signal.score(plan.request, np.array([item for item, *_ in first])).values.tolist()
        else:
            known = [value for _, value, *_ in first]
        return row.row.iri in boosted, round(sum(known) / len(known), 6) if known else -math.inf

    return sorted(rows, key=merit, reverse=True)
