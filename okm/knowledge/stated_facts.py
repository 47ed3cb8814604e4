"""What is stated of single individuals, read from the store."""

from collections.abc import Iterable

from okm.knowledge.base import Knowledge
from okm.rdf.layout import STATED
from okm.rdf.terms import Term

Stated = dict[str, dict[str, list[Term]]]


def stated(knowledge: Knowledge, subjects: Iterable[str]) -> Stated:
    found: Stated = {subject: {} for subject in subjects}
    for s, p, o, _ in knowledge.reader.about(list(found), STATED):
        found[s].setdefault(p, []).append(o)
    return found
