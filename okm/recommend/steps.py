"""The two steps, from a request to its answer."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from okm.delivery.choice import Variants
from okm.knowledge.arrays import NONE, Codes, Mask
from okm.knowledge.broadcasts import Broadcasts
from okm.knowledge.catalogue import Catalogue, Services, service_code
from okm.knowledge.fields import Parameters
from okm.model import Answer, Ask, Result, Step
from okm.recommend.methods.registry import method_named
from okm.recommend.most_popular import PopularOrder
from okm.recommend.on_air import WithBroadcasts, airing, coverage
from okm.recommend.policy import Policy, content_policy, service_policy
from okm.recommend.ranking import in_turn, ranked
from okm.recommend.request import Request, resolved
from okm.recommend.shaping.options import best_contents, best_services, prepared, shaped
from okm.recommend.subsets import Subset
from okm.workspace import Workspace

# When the first service has nothing to offer, the contents of at most this many are looked at.
_SERVICES_TRIED = 50


def recommend_services(request: Request) -> Answer:
    knowledge = request.knowledge
    services, signal = knowledge[Services], knowledge[method_named(knowledge, request.ask.method).services]
    if shaped(request.ask):
        request = prepared(request)
        best, more, policy = best_services(request, signal)
    else:
        policy = service_policy(request)
        best, more = ranked(request, signal, policy, services.rank, in_turn(services.codes), services.codes)
    ids = services.ids
    results = [
        Result(ids[code], ids[code], ids[code], score, reasons, None, outputs) for code, score, reasons, outputs in best
    ]
    if not results:
        request.note(_why_empty(policy, services.codes, "services", "items or events that name a service"))
    return _answer(request, results, more)


def recommend_contents(request: Request, *, pinned: str | None = None) -> Answer:
    knowledge = request.knowledge
    catalogue, names, variants = knowledge[Catalogue], knowledge[Services].ids, knowledge[Variants]
    signal = knowledge[method_named(knowledge, request.ask.method).contents]
    offered, broadcasts = catalogue.of_service(request.service), knowledge[Broadcasts]
    if broadcasts.any:
        signal = WithBroadcasts(signal)

    reserve = partial(_most_popular, request)
    if shaped(request.ask) or knowledge[Parameters]["explore_share"]:
        request = prepared(request)
        best, more, policy = best_contents(request, signal, reserve)
    else:
        policy = content_policy(request)
        best, more = ranked(request, signal, policy, catalogue.rank, reserve, offered)
    ids, titles, has_forms, aired = catalogue.ids, catalogue.titles, bool(variants.by_item), broadcasts.any
    results = [
        Result(
            ids[code],
            titles[code] or ids[code],
            names.get(catalogue.service.item(code)),
            score,
            reasons,
            variants.choose(code, request.situation) if has_forms else None,
            outputs,
            airing(request, code) if aired else None,
            broadcasts.episode_title(code),
        )
        for code, score, reasons, outputs in best
    ]
    if not results:
        where = "" if request.service == NONE else f" in {names[request.service]}"
        request.note(_why_empty(policy, offered, f"contents{where}", "items"))
        if broadcasts.only_on_air[offered].any() and (outside := coverage(request)):
            request.note(outside)
    return _answer(request, results, more, pinned)


def _most_popular(request: Request, wanted: int, passes: Callable[[Codes], Mask], within: Sequence[Subset]) -> Codes:
    return request.knowledge[PopularOrder].first(request.service, wanted, passes, within)


def recommend_both(request: Request) -> Answer:
    """Services, then the contents of the first, or of the one that the caller names. Paging goes through these.

    A service whose contents are all barred falls behind the best that has some.
    """
    knowledge, ask = request.knowledge, request.ask
    items, for_services = knowledge[Catalogue].by_id, ask
    if ask.exclude or ask.mix or ask.explore is not None:
        for_services = replace(ask, exclude=[id for id in ask.exclude if id not in items], mix=None, explore=None)
    same = for_services is ask and not request.cursor
    services = recommend_services(request if same else replace(request, ask=for_services, cursor=None)).results
    named = ask.service or (request.cursor.service if request.cursor else None)
    first = named or (services[0].id if services else None)
    contents = _contents_of(request, first)
    if contents.results or named or not first or not _is_stocked(request, first):
        return replace(contents, services=services)
    wider = replace(for_services, limit=max(ask.limit, _SERVICES_TRIED))
    following, spent = recommend_services(replace(request, ask=wider, cursor=None)).results, [first]
    for service in following[:_SERVICES_TRIED]:
        if service.id != first and _is_stocked(request, service.id):
            if (other := _contents_of(request, service.id)).results:
                causes = [note for note in contents.notes if note not in other.notes]
                notes = [
                    *other.notes,
                    f"nothing can be offered in {', '.join(spent)}, so {service.id} goes first",
                    *causes,
                ]
                order = sorted(following, key=lambda each: (each is not service, each.id in spent))
                return replace(other, services=order[: ask.limit], notes=notes)
            spent.append(service.id)
    return replace(contents, services=services)


def _contents_of(request: Request, service: str | None) -> Answer:
    code = service_code(request.knowledge, service)
    return recommend_contents(replace(request, service=code, notes=[*request.notes]), pinned=service)


def _is_stocked(request: Request, service: str) -> bool:
    """A service with no contents at all, such as navigation, is a recommendation in itself."""
    return bool(len(request.knowledge[Catalogue].of_service(service_code(request.knowledge, service))))


def _answer(request: Request, results: list[Result], more: bool, pinned: str | None = None) -> Answer:
    user = request.ask.user
    if not len(request.events) and not request.ask.similar_to:
        who = "no user is named" if user is None else f"user {user!r} has no events"
        request.note(f"cold start: {who}, so this rests on stated preferences and everyone's habits")
    cursor = request.next_cursor([result.id for result in results], pinned) if more else None
    return Answer(user, dict(request.situation.shown), results, request.notes, cursor)


def _why_empty(policy: Policy, codes: Codes, what: str, source: str) -> str:
    if not len(codes):
        return f"there are no {what} yet; import {source}"
    causes: Counter[str] = Counter()
    for bar in policy.bars:
        barred = bar.applies(codes)
        causes[bar.cause] += int(barred.sum())
        codes = codes[~barred]
    return f"no {what} can be offered: " + "; ".join(f"{count:,} {cause}" for cause, count in causes.items() if count)


_STEPS = {"services": recommend_services, "contents": recommend_contents, None: recommend_both}


def answer(workspace: Workspace, step: Step | None, ask: Ask) -> Answer:
    """Answer one request. With no step, both are taken."""
    with workspace.turn() as knowledge:
        return workspace.noted(_STEPS[step](resolved(knowledge, ask, workspace.zone)))
