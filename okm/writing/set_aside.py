"""Records, in the system graph, of the direct edits that were invalid and were set aside.

A record keeps the facts that were taken out. It links to every individual that they name, so an erasure finds it.
"""

from collections.abc import Collection, Iterator

from okm.knowledge.log import LOG
from okm.knowledge.reader import Reader
from okm.rdf.layout import STATED, SYSTEM, digest_iri
from okm.rdf.terms import Literal, Quad, Term, text_of
from okm.rdf.vocabulary import BASE
from okm.stores.quads import nquads

_INDIVIDUAL, _PROPERTY, _MENTIONS = LOG + "setAsideFrom", LOG + "setAsideProperty", LOG + "mentions"
_FACTS, _REPORT, _LEFT = LOG + "setAside", LOG + "report", LOG + "leftAs"


def new_record(
    reader: Reader, individual: str, properties: Collection[str], facts: Collection[Quad], report: str
) -> list[Quad]:
    """The quads of a new record. Call it after the individual's `properties` have been repaired in the store."""
    text = nquads(sorted(facts, key=str))
    record = BASE + "system/set-aside/" + _digest(individual, text, report)
    said: list[tuple[str, Term]] = [
        (_INDIVIDUAL, individual),
        (_FACTS, Literal(text)),
        (_REPORT, Literal(report)),
        (_LEFT, Literal(_fingerprint(reader, individual, properties))),
        *((_PROPERTY, Literal(property)) for property in properties),
        *((_MENTIONS, value) for value in {quad[2] for quad in facts} if isinstance(value, str)),
    ]
    return [(record, p, o, SYSTEM) for p, o in said]


def open_reports(reader: Reader) -> Iterator[str]:
    """One line for each record whose properties nobody has corrected since."""
    for quads, is_open in _records(reader):
        if is_open:
            yield from (text_of(o) for _, p, o, _ in quads if p == _REPORT)


def record_quads(reader: Reader, *, open_too: bool) -> set[Quad]:
    """The quads of the records that have been dealt with, and with `open_too` of all."""
    return {quad for quads, is_open in _records(reader) if open_too or not is_open for quad in quads}


def _records(reader: Reader) -> Iterator[tuple[list[Quad], bool]]:
    for record, _, individual, _ in reader.rule_facts([_INDIVIDUAL], [SYSTEM]):
        quads = list(reader.about([record], [SYSTEM]))
        properties = {text_of(o) for _, p, o, _ in quads if p == _PROPERTY}
        now = Literal(_fingerprint(reader, text_of(individual), properties))
        yield quads, (record, _LEFT, now, SYSTEM) in quads


def _fingerprint(reader: Reader, individual: str, properties: Collection[str]) -> str:
    return _digest(*sorted(nquads([quad]) for quad in reader.about([individual], STATED) if quad[1] in properties))


def _digest(*parts: str) -> str:
    return digest_iri("", *parts).rpartition("/")[2]
