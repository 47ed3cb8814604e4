"""Whose recommendations an edit changes, found by asking the workspace and an edited copy the same questions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

from okm.errors import InputError, ReasoningError
from okm.knowledge.arrays import NONE
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Services
from okm.knowledge.context_facts import merged
from okm.knowledge.fields import Fields, Values
from okm.knowledge.history import History
from okm.knowledge.people import People
from okm.model import RequestParams, Result
from okm.rdf.layout import PERSONAL_STATED
from okm.rdf.terms import Fact
from okm.rdf.vocabulary import OKM
from okm.reasoning.sample_contexts import SampleContext
from okm.reasoning.stored_rules import stored_reasoner
from okm.recommend import steps
from okm.recommend.request import resolved
from okm.workspace import Workspace

MOST_CONTEXTS = 6
MOST_SERVICES = 30
RESULTS = 10


@dataclass(frozen=True)
class ChangedAnswer:
    """The first list that was found to differ for one user."""

    user: str | None
    context: dict[str, Any]
    with_: Sequence[str]
    before: list[str]
    after: list[str]


@dataclass(frozen=True)
class Impact:
    users: int
    asked: int
    """Fewer than `users` where they were sampled."""
    shifts: list[ChangedAnswer]
    """The users for whom a change was found. Others may see one in a context or a list that was not compared."""
    compared: str
    """What was compared, as a sentence."""


def impact(workspace: Workspace, edited: Workspace, contexts: Iterable[SampleContext], most_users: int) -> Impact:
    """Compare each user's answers in their last context, and in contexts where the edit changes what is inferred."""
    knowledge, now = edited.knowledge, datetime.now(UTC)
    ids = sorted(knowledge[People].by_id)
    asked = [ids[place * len(ids) // most_users] for place in range(most_users)] if len(ids) > most_users else ids
    variations = _differing(workspace, knowledge, contexts)
    shifts = []
    # A visitor stands in where there are no users, so that the edit is still tried on a request.
    for user in list[str | None](asked) or [None]:
        last = _last_situation(knowledge, user)
        for facts in [(), *variations]:
            params = replace(_params(knowledge, merged([*facts], last)), user=user, time=now, limit=RESULTS)
            if shift := _changed_answer(workspace, edited, params):
                shifts.append(shift)
                break
    services = (
        "each service" if len(knowledge[Services].by_id) <= MOST_SERVICES else f"their first {MOST_SERVICES} services"
    )
    compared = (
        f"This is a sample: the first {RESULTS} results, overall and in {services}, in each user's last context"
        + (f" and {len(variations)} more that the edit bears on." if variations else ".")
    )
    return Impact(len(ids), len(asked), shifts, compared)


def _differing(workspace: Workspace, edited: Knowledge, contexts: Iterable[SampleContext]) -> list[SampleContext]:
    """Some of the smallest contexts from which the two ontologies conclude differently."""
    found: list[SampleContext] = []
    with workspace.turn() as knowledge:
        before, after = knowledge[stored_reasoner], edited[stored_reasoner]

        def differs(context: SampleContext) -> bool:
            return before.conclusions(context) != after.conclusions(context)

        for context in sorted(contexts, key=len):
            if len(found) < MOST_CONTEXTS and not any(least <= context for least in found) and differs(context):
                least = context
                for fact in sorted(context, key=str):
                    least = least - {fact} if differs(least - {fact}) else least
                found.append(least)
    return found


def _last_situation(knowledge: Knowledge, user: str | None) -> list[Fact]:
    situations = knowledge[History].of(knowledge[People].by_id[user].code)["situation"][-1:] if user else ()
    iris = [knowledge.situations.keys[code] for code in situations if code != NONE]
    return [(p, o) for _, p, o, _ in knowledge.reader.about(iris, [PERSONAL_STATED])]


def _params(knowledge: Knowledge, facts: Iterable[Fact]) -> RequestParams:
    fields, people = knowledge[Fields].by_property, knowledge[People].by_iri
    context: dict[str, list[str]] = {}
    others = []
    for p, o in sorted(facts, key=str):
        if p in fields:
            context.setdefault(fields[p].key, []).append(str(knowledge[Values].shown(o)))
        elif p == OKM.with_ and isinstance(o, str) and o in people:
            others.append(people[o].id)
    return RequestParams(context={key: "|".join(values) for key, values in context.items()}, with_=others)


def _changed_answer(workspace: Workspace, edited: Workspace, params: RequestParams) -> ChangedAnswer | None:
    try:
        before = _lists(workspace, params)
    except InputError:
        return None  # it names something that only the edit brings in
    try:
        after = _lists(edited, params)
    except InputError:
        return None
    except Exception as error:  # whatever the cause, the edit must not reach the running system
        raise ReasoningError(f"with this ontology, a request in the context {params.context} fails: {error}") from error
    differing = [(old, new) for old, new in zip(before, after, strict=False) if old != new]
    return ChangedAnswer(params.user, dict(params.context or {}), params.with_, *differing[0]) if differing else None


def _lists(workspace: Workspace, params: RequestParams) -> list[list[str]]:
    """The services, the contents of all, and the contents of each service."""

    def named(result: Result) -> str:
        return f"{result.id} as {result.delivery.modality}" if result.delivery else result.id

    with workspace.turn() as knowledge:
        services = steps.recommend_services(
            resolved(knowledge, replace(params, limit=MOST_SERVICES), workspace.zone)
        ).results
        param_sets = [params, *(replace(params, service=service.id) for service in services)]
        contents = [steps.recommend_contents(resolved(knowledge, each, workspace.zone)).results for each in param_sets]
    return [list(map(named, results)) for results in (services, *contents)]
