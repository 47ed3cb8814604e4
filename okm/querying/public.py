"""What the read-only role must not see, though it lies in the ontology or the catalogue.

A rule may name a user, and an imported file may link an item to one. Such facts are withheld.
"""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from okm.knowledge.base import Knowledge
from okm.knowledge.log import Head
from okm.knowledge.people import People
from okm.querying.jobs import personal_facts
from okm.querying.pool import Pool
from okm.rdf.terms import Quad, text_of


class Withheld:
    """It searches again only as far as the writes since the last search can have changed the answer."""

    def __init__(self) -> None:
        self._found: tuple[Head, frozenset[Quad]] = Head(), frozenset()

    def search(self, knowledge: Knowledge, copy: Path, head: Head, pool: Pool) -> Callable[[], frozenset[Quad]]:
        """Call this within a turn, and what it gives after the turn."""
        last, facts = self._found
        if last == head:
            return lambda: facts
        touched = knowledge.log.since(last.sequence, last.stamp, head)
        if facts or "term" in touched or "item" in touched or "user" in touched.whole:
            people = {*knowledge[People].by_iri, *knowledge[People].groups.values()}
        else:
            people = set(map(text_of, touched.keys.get("user", ())))
        job = partial(personal_facts, copy, people, knowledge.reader.text("store/located-places"))

        def found() -> frozenset[Quad]:
            facts = pool.run(job)
            self._found = head, facts
            return facts

        return found
