"""What a writer wants stated, before it is compared with the store."""

from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from okm.rdf.columnar import PropertyTable
from okm.rdf.layout import ONTOLOGY_STATED
from okm.rdf.terms import Quad, Term, Triple

# Names a row of a source, for messages.
RowLocator = Callable[[int], str]


@dataclass(slots=True)
class Description:
    """Facts about one individual."""

    graph: str
    facts: dict[str, tuple[Term, ...]]
    places: RowLocator | None = None
    row: int = 0
    new: bool = False
    """The writer knows that the store says nothing of it yet."""
    replaces: Collection[str] = ()
    """The properties whose stored values give way to these."""

    def add(self, property: str, values: Iterable[Term]) -> None:
        self.facts[property] = tuple(dict.fromkeys([*self.facts.get(property, ()), *values]))


class NewEvents(NamedTuple):
    """Events of which the writer knows that the store says nothing yet. All are of the class okm:Event alone."""

    table: PropertyTable
    places: RowLocator
    rows: Sequence[int]
    """Each one's row in its source."""


@dataclass
class Change:
    message: str
    """For the log. It must not hold personal data."""
    descriptions: dict[str, Description] = field(default_factory=dict)
    events: list[NewEvents] = field(default_factory=list)
    asserted: set[Quad] = field(default_factory=set)
    retracted: set[Quad] = field(default_factory=set)
    deleted: set[str] = field(default_factory=set)
    """Subjects whose stated facts are all to be removed."""
    purged: set[str] = field(default_factory=set)
    """Events to remove without reading them first, with what was inferred and learned. Nothing may refer to them."""
    classified: Collection[Triple] | None = None
    """HermiT's conclusions. Those stored are dropped when the ontology changes and none are given."""
    system_remove: set[Quad] = field(default_factory=set)
    system_add: set[Quad] = field(default_factory=set)
    infer_again: bool = False
    """Infer and learn from scratch, as after edits that did not pass through the gate."""

    def edit_ontology(self, remove: Iterable[Triple], add: Iterable[Triple]) -> None:
        self.retracted.update((*triple, ONTOLOGY_STATED) for triple in remove)
        self.asserted.update((*triple, ONTOLOGY_STATED) for triple in add)

    def place(self, subject: str) -> str | None:
        for table, places, rows in self.events:
            if subject in table.rows:
                return places(rows[table.rows[subject]])
        description = self.descriptions.get(subject)
        return description.places(description.row) if description and description.places else None
