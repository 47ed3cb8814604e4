"""Explains why one content or service is in an answer, or why it is not.

It runs the same policy and ranking as a request does, so an explanation cannot disagree with the answer.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from okm.delivery.choice import LIMITS, Variants
from okm.errors import InputError, nearest
from okm.explanation_model import Cause, Explanation, TracedFact
from okm.knowledge.arrays import NONE, Codes
from okm.knowledge.catalogue import Catalogue, Services
from okm.model import MAX_LIMIT, Answer, RequestParams, Result
from okm.rdf.terms import Term, text_of
from okm.rdf.vocabulary import CONTEXT, OKM
from okm.recommend.arms import resolved_in_arm
from okm.recommend.plan import plan_contents, plan_services
from okm.recommend.policy import Bar, Policy, content_policy, matching
from okm.recommend.provenance import Provenance
from okm.recommend.ranking import RIVALS
from okm.recommend.request import Request
from okm.recommend.shaping.groups import members
from okm.recommend.shaping.options import prepared
from okm.recommend.steps import recommend_both, recommend_contents, recommend_services
from okm.situation.sensing import check_ids
from okm.workspace import Workspace

_BANDWIDTH_ALLOWS, _MODALITIES = OKM.iri + "bandwidthAllows", CONTEXT.iri + "modalities"


def explain(workspace: Workspace, params: RequestParams, item: str | None) -> Explanation:
    """With no item, it explains the request's service."""
    if item is None and params.service is None:
        raise InputError("name the item or the service that is to be explained")
    check_ids("item", [item or ""])
    with workspace.turn() as knowledge:
        request = resolved_in_arm(knowledge, params, workspace.zone)
        return explain_service(request) if item is None else explain_content(request, item)


def explain_service(request: Request) -> Explanation:
    services, trace = request.knowledge[Services], Provenance(request)
    id, iri, code = services.ids[request.service], services.iris[request.service], np.array([request.service])
    request = prepared(request)
    bars = _bars_on(plan_services(request).policy, code)
    blocks = [
        Provenance(member).of(OKM.blocks, iri)
        for member in members(request)
        if iri in member.situation.texts.get(OKM.blocks, ())
    ]
    found = Explanation(
        request.params.user,
        id,
        id,
        dict(request.situation.shown),
        "services",
        barred=[Cause(bar.name, bar.cause, blocks[:1] if bar.name == "blocked" else ()) for bar in bars],
        boosted=[trace.of(OKM.boosts, iri)] if iri in request.situation.texts.get(OKM.boosts, ()) else [],
        notes=request.notes,
    )
    return found if bars else _with_rank(found, request, recommend_services)


def explain_content(request: Request, id: str) -> Explanation:
    catalogue, trace, params = request.knowledge[Catalogue], Provenance(request), request.params
    if id not in catalogue.by_id:
        titled = [other for other, title in zip(catalogue.ids, catalogue.titles, strict=True) if title == id]
        hint = f"that is the title of {titled[0]!r}" if titled else nearest(id, catalogue.by_id)
        raise InputError(f"there is no item {id!r}; {hint}")
    code = np.array([catalogue.by_id[id]])
    found = Explanation(
        params.user,
        id,
        catalogue.titles[code[0]] or id,
        dict(request.situation.shown),
        "all contents" if request.service == NONE else f"contents of {params.service}",
        barred=[_cause(request, bar, code) for bar in _bars_on(plan_contents(request).policy, code)],
        boosted=_rules_on(request, trace, OKM.boosts, code),
        notes=request.notes,
    )
    if found.barred:
        return found
    found = _with_rank(found, replace(request, sought=code.item()), recommend_contents)
    if not found.shown and request.service == NONE:
        # With no step named, an answer holds the first service's contents, and it may be among those.
        both = recommend_both(request).results
        if any(result.id == id for result in both):
            return _with_rank_in(replace(found, among=f"contents of {both[0].service}", shown=True), both)
    return found


def _with_rank(found: Explanation, request: Request, step: Callable[[Request], Answer]) -> Explanation:
    """Find its rank, by asking for longer and longer answers until one includes it."""
    limit = request.params.limit
    while True:
        answer = step(replace(request, params=replace(request.params, limit=limit)))
        found = _with_rank_in(found, answer.results)
        if found.rank or answer.next is None or limit == MAX_LIMIT:
            break
        limit = min(10 * limit, MAX_LIMIT)
    shown = found.rank is not None and limit == request.params.limit
    if found.rank and not shown and found.rank <= request.params.limit:
        request.note("it is not among the method's candidates for an answer this short; a higher limit brings it in")
    return replace(found, shown=shown)


def _with_rank_in(found: Explanation, results: Sequence[Result]) -> Explanation:
    at = next((at for at, result in enumerate(results) if result.id == found.id), None)
    ahead = results[:at][:RIVALS]
    return (
        replace(found, outranked_by=ahead)
        if at is None
        else replace(found, rank=at + 1, result=results[at], outranked_by=ahead)
    )


def _bars_on(policy: Policy, code: Codes) -> list[Bar]:
    """The bars that apply, once for each name, since the members of a group often have the same ones."""
    found: dict[str, Bar] = {}
    for bar in policy.bars:
        if bar.applies(code)[0]:
            found.setdefault(bar.name, bar)
    return list(found.values())


def _cause(asked: Request, bar: Bar, code: Codes) -> Cause:
    def is_barred(member: Request) -> bool:
        return any(own.name == bar.name for own in _bars_on(content_policy(member), code))

    request = next(filter(is_barred, members(asked)), asked)
    situation, trace, because = request.situation, Provenance(request), []
    if bar.name == "blocked":
        because = _rules_on(request, trace, OKM.blocks, code)
    elif bar.name == "unrated":
        because = [trace.of(OKM.blocks, OKM.unrated)]
    elif bar.name == "age":
        rating = request.knowledge[Catalogue].minimum_age[code[0]]
        lowest = min(situation.facts[OKM.ageLimit], key=lambda limit: float(text_of(limit)))
        because = [TracedFact("its minimum age is", f"{rating:g}", "catalogue"), trace.of(OKM.ageLimit, lowest)]
    elif bar.name == "form":
        because = [*_form_faults(request, trace, int(code[0]))]
    return Cause(bar.name, bar.cause, because)


def _rules_on(request: Request, trace: Provenance, property: str, code: Codes) -> list[TracedFact]:
    """The blocks or boosts that reach an item."""
    named: Sequence[Term] = request.situation.facts.get(property, ())
    return [trace.of(property, value) for value in named if matching(request, [text_of(value)])(code)[0]]


def _form_faults(request: Request, trace: Provenance, item: int) -> Iterator[TracedFact]:
    """What rules out each of an item's forms."""
    texts = request.situation.texts
    variants = request.knowledge[Variants]
    for variant in variants.by_item[item]:
        modality, form = variant.modality, variant.form
        yield TracedFact("it comes as", form.modality + (f" at {form.kbps:g} kbit/s" if form.kbps else ""), "catalogue")
        if variants.is_gone(variant):
            yield TracedFact("its file is", "missing, or outside the media folders", "this machine's disk")
            continue
        if modality in texts.get(OKM.allows, ()):
            for limit in LIMITS:
                yield from trace.all_of(limit)
        if modality in texts.get(OKM.blocks, ()):
            yield trace.of(OKM.blocks, modality)
        for listing in (_BANDWIDTH_ALLOWS, _MODALITIES):
            if modality not in texts.get(listing, ()):
                yield from trace.all_of(listing)
