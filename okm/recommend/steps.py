"""The two steps, from a request to its answer."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from hashlib import blake2b
from itertools import repeat
from operator import itemgetter

from okm.delivery.choice import Variants
from okm.knowledge.arrays import NONE, Codes
from okm.knowledge.broadcasts import Broadcasts
from okm.knowledge.catalogue import Catalogue, Services, service_code
from okm.model import Answer, RequestParams, Result, Step
from okm.recommend.arms import resolved_in_arm
from okm.recommend.on_air import airing, coverage
from okm.recommend.pipeline import rank
from okm.recommend.plan import Plan, plan_contents, plan_services
from okm.recommend.policy import Policy
from okm.recommend.ranking import Ranked, deeper
from okm.recommend.request import Request
from okm.recommend.series.watch_next import has_part_plays, resume_points
from okm.workspace import Workspace

# When the first service has nothing to offer, the contents of at most this many are looked at.
_SERVICES_TRIED = 50


def recommend(step: Step | None, requests: Sequence[Request]) -> list[Answer]:
    """With no step, both are taken."""
    if step == "contents":
        return _contents(requests, [None] * len(requests))
    return _services(requests) if step else _both(requests)


def recommend_services(request: Request) -> Answer:
    return _services([request])[0]


def recommend_contents(request: Request) -> Answer:
    return _contents([request], [None])[0]


def recommend_both(request: Request) -> Answer:
    return _both([request])[0]


def _services(requests: Sequence[Request]) -> list[Answer]:
    plans, answers = [*map(plan_services, requests)], []
    for plan, (ranked, has_more) in zip(plans, rank(plans), strict=True):
        ids = plan.request.knowledge[Services].ids
        results = [Result(ids[code], ids[code], ids[code], score, why, None, more) for code, score, why, more in ranked]
        if not results:
            plan.request.note(_why_empty(plan.policy, plan.offered, "services", "items or events that name a service"))
        answers.append(answer_with(plan.request, results, has_more))
    return answers


def _contents(requests: Sequence[Request], first_services: Sequence[str | None]) -> list[Answer]:
    """`first_services` has, where both steps were taken, the service that later pages must keep to."""
    plans, answers = [*map(plan_contents, requests)], []
    for plan, (ranked, has_more), service in zip(plans, rank(plans), first_services, strict=True):
        results = as_contents(plan.request, ranked)
        if not results:
            say_why_no_contents(plan)
        elif plan.request.params.among and not plan.request.cursor and (causes := _causes(plan.policy, plan.offered)):
            plan.request.note(f"among: left out are {causes}")
        answers.append(answer_with(plan.request, results, has_more, service))
    return answers


def as_contents(request: Request, ranked: list[Ranked]) -> list[Result]:
    """It works a column at a time, which takes half as long as a result at a time."""
    if not ranked:
        return []
    knowledge, (codes, scores, reasons, outputs) = request.knowledge, zip(*ranked, strict=True)
    catalogue, variants, broadcasts = knowledge[Catalogue], knowledge[Variants], knowledge[Broadcasts]
    # With a second index it always gives a tuple. `zip` below leaves that entry out.
    of_results = itemgetter(*codes, codes[0])
    ids, titles = of_results(catalogue.ids), of_results(catalogue.titles)
    if not all(titles):
        titles = [title or id for title, id in zip(titles, ids, strict=True)]
    services, none = map(knowledge[Services].ids.get, map(catalogue.service.item, codes)), repeat(None)
    forms = map(variants.choose, codes, repeat(request.situation)) if variants.by_item else none
    airings = map(airing, repeat(request), codes) if broadcasts.any else none
    episodes = map(broadcasts.episode_title, codes) if broadcasts.any else none
    stops = map(resume_points(request).get, codes) if has_part_plays(request) else none
    rows = zip(ids, titles, services, scores, reasons, forms, outputs, airings, episodes, stops, none, strict=False)
    # Result(...) takes twice as long.
    return [*map(tuple.__new__, repeat(Result), rows)]


def say_why_no_contents(plan: Plan) -> None:
    request, knowledge = plan.request, plan.request.knowledge
    if request.params.among is not None and not len(plan.offered):
        request.note("among: it names no item of the catalogue")
        return
    where = "" if request.service == NONE else f" in {knowledge[Services].ids[request.service]}"
    request.note(_why_empty(plan.policy, plan.offered, f"contents{where}", "items"))
    if knowledge[Broadcasts].only_on_air[plan.offered].any() and (outside := coverage(request)):
        request.note(outside)


def _both(requests: Sequence[Request]) -> list[Answer]:
    """Services, then the contents of the first, or of the one that the caller names. Paging goes through these."""
    for_services = [*map(_for_services, requests)]
    services = [answer.results for answer in _services(for_services)]
    firsts = [
        _named_service(one) or (found[0].id if found else None) for one, found in zip(requests, services, strict=True)
    ]
    contents, answers = _contents([*map(_within, requests, firsts)], firsts), []
    for at, request in enumerate(requests):
        answer, first = replace(contents[at], services=services[at]), firsts[at]
        if not answer.results and first and not _named_service(request) and _is_stocked(request, first):
            answer = _from_a_later_service(request, for_services[at], first, answer)
        answers.append(answer)
    return answers


def _for_services(request: Request) -> Request:
    """The request without what is meant for the contents alone."""
    params = request.params
    if params.exclude or params.mix or params.explore is not None:
        items = request.knowledge[Catalogue].by_id
        params = replace(params, exclude=[id for id in params.exclude if id not in items], mix=None, explore=None)
    return request if params is request.params and not request.cursor else replace(request, params=params, cursor=None)


def _named_service(request: Request) -> str | None:
    return request.params.service or (request.cursor.service if request.cursor else None)


def _within(request: Request, service: str | None) -> Request:
    return replace(request, service=service_code(request.knowledge, service), notes=[*request.notes])


def _from_a_later_service(request: Request, for_services: Request, first: str, empty: Answer) -> Answer:
    """A service whose contents are all barred falls behind the best that has some."""
    limit, spent = request.params.limit, [first]
    following = recommend_services(deeper(for_services, max(limit, _SERVICES_TRIED))).results
    for service in following[:_SERVICES_TRIED]:
        if service.id != first and _is_stocked(request, service.id):
            if (other := _contents([_within(request, service.id)], [service.id])[0]).results:
                causes = [note for note in empty.notes if note not in other.notes]
                notes = [
                    *other.notes,
                    f"nothing can be offered in {', '.join(spent)}, so {service.id} goes first",
                    *causes,
                ]
                order = sorted(following, key=lambda each: (each is not service, each.id in spent))
                return replace(other, services=order[:limit], notes=notes)
            spent.append(service.id)
    return empty


def _is_stocked(request: Request, service: str) -> bool:
    """A service with no contents at all, such as navigation, is a recommendation in itself."""
    return bool(len(request.knowledge[Catalogue].of_service(service_code(request.knowledge, service))))


def answer_with(request: Request, results: list[Result], more: bool, pinned: str | None = None) -> Answer:
    user = request.params.user
    if not len(request.events) and not request.params.similar_to:
        who = "no user is named" if user is None else f"user {user!r} has no events"
        request.note(f"cold start: {who}, so this rests on stated preferences and everyone's habits")
    ids = [result.id for result in results]
    cursor = request.next_cursor(ids, pinned) if more else None
    # The id needs no write and no counter: answers share one only if they show one user the same at the same time.
    id = blake2b(f"{user} {request.now} {' '.join(ids)}".encode(errors="replace"), digest_size=10).hexdigest()
    return Answer(user, dict(request.situation.shown), results, request.notes, cursor, None, id, request.experiment)


def _why_empty(policy: Policy, codes: Codes, what: str, source: str) -> str:
    if not len(codes):
        return f"there are no {what} yet; import {source}"
    return f"no {what} can be offered: {_causes(policy, codes)}"


def _causes(policy: Policy, codes: Codes) -> str:
    """How many of these each bar leaves out."""
    causes: Counter[str] = Counter()
    for bar in policy.bars:
        barred = bar.applies(codes)
        causes[bar.cause] += int(barred.sum())
        codes = codes[~barred]
    return "; ".join(f"{count:,} {cause}" for cause, count in causes.items() if count)


def answer(workspace: Workspace, step: Step | None, params: RequestParams) -> Answer:
    """Answer one request. With no step, both are taken."""
    with workspace.turn() as knowledge:
        return workspace.noted(recommend(step, [resolved_in_arm(knowledge, params, workspace.zone)])[0])


def answer_all(workspace: Workspace, step: Step | None, param_sets: Sequence[RequestParams]) -> list[Answer]:
    """Answer several requests in one turn. If one is refused, none is answered."""
    with workspace.turn() as knowledge:
        requests = [resolved_in_arm(knowledge, params, workspace.zone) for params in param_sets]
        return [*map(workspace.noted, recommend(step, requests))]
