"""Consistency, classification and the search for what breaks them, by HermiT through owlready2."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from okm.owl.hermit_input import HermitInput, Molecule, select
from okm.owl.hermit_process import OutOfTime, run_hermit
from okm.owl.implied_facts import closure
from okm.owl.molecules import is_anonymous
from okm.owl.namespaces import EQUIVALENT_CLASS, NOTHING
from okm.owl.nested_values import unfold
from okm.owl.normal_form import for_protege
from okm.rdf.terms import Triple

MOST_RUNS = 40


@dataclass(frozen=True)
class Verdict:
    consistent: bool
    unsatisfiable: list[str] = field(default_factory=list)
    # Inferred triples between named entities, with the hierarchies closed. Stated and trivial ones are left out.
    inferred: set[Triple] = field(default_factory=set)
    left_out: list[tuple[Molecule, str]] = field(default_factory=list)


def reason(triples: Iterable[Triple], *, timeout: float) -> Verdict:
    """The triples may be skolemised or not. A property that is not declared counts as an annotation."""
    stated = list(triples)
    selection = select(stated)
    given = _given(selection, selection.logical)
    direct = run_hermit(given, timeout)
    if direct is None:
        return Verdict(consistent=False, left_out=selection.left_out)
    unsatisfiable = _unsatisfiable([*given, *direct])
    inferred = {fact for fact in closure(given, direct) if fact[0] not in unsatisfiable}
    return Verdict(True, sorted(unsatisfiable), inferred.difference(stated), selection.left_out)


def culprits(triples: Iterable[Triple], suspects: Sequence[Molecule], *, timeout: float) -> list[Molecule]:
    """A minimal set of the suspects that, with the other triples, still gives an inconsistency or an empty class.

    Empty if nothing is wrong, or if the other triples are as wrong by themselves. `timeout` is for the
    whole search. When it or `MOST_RUNS` is used up, the answer still holds the fault but may not be minimal.
    """
    deadline = time.monotonic() + timeout
    selection = select([*triples, *(triple for suspect in suspects for triple in suspect)])
    candidates = [suspect for suspect in dict.fromkeys(suspects) if suspect in selection.logical]
    trusted = sorted(selection.logical.keys() - set(candidates), key=lambda axiom: min(map(str, axiom)))
    runs = 0

    def faults(chosen: list[Molecule]) -> set[str] | None:
        """The empty classes, or None for an inconsistency."""
        nonlocal runs
        runs += 1
        given = _given(selection, [*trusted, *chosen])
        direct = run_hermit(given, max(round(deadline - time.monotonic(), 1), 0))
        return None if direct is None else _unsatisfiable([*given, *direct])

    after = faults(candidates) if candidates else set()
    if after == set():
        return []
    try:
        before = faults([])
    except OutOfTime:
        return candidates
    if before is None or (after is not None and after <= before):
        return []

    def is_faulty(chosen: list[Molecule]) -> bool:
        if runs >= MOST_RUNS or time.monotonic() >= deadline:
            return False
        try:
            found = faults(chosen)
        except OutOfTime:
            return False
        return found is None or (after is not None and not found <= before)

    return _quickxplain([], candidates, is_faulty)


def _quickxplain(
    kept: list[Molecule], candidates: list[Molecule], is_faulty: Callable[[list[Molecule]], bool]
) -> list[Molecule]:
    """QuickXplain (Junker 2004). `kept` is sound by itself, and faulty with all the candidates."""
    if len(candidates) == 1:
        return candidates
    first, second = candidates[: len(candidates) // 2], candidates[len(candidates) // 2 :]
    if is_faulty(kept + first):
        return _quickxplain(kept, first, is_faulty)
    needed = _quickxplain(kept + first, second, is_faulty)
    return needed if is_faulty(kept + needed) else _quickxplain(kept + needed, first, is_faulty) + needed


def _given(selection: HermitInput, chosen: Iterable[Molecule]) -> list[Triple]:
    logical = (axiom for molecule in chosen for axiom in selection.logical[molecule])
    return for_protege(unfold([*selection.declarations, *logical]))


def _unsatisfiable(facts: Iterable[Triple]) -> set[str]:
    return {s for s, p, o in facts if (p, o) == (EQUIVALENT_CLASS, NOTHING) and not is_anonymous(s)}
