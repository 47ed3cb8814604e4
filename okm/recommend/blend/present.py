"""A request's situation as the blend reads it, and the names that its reasons use."""

from functools import cached_property

from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Catalogue, Services
from okm.knowledge.fields import Fields, Values
from okm.rdf.vocabulary import CONTEXT
from okm.recommend.blend.circumstances import DAYPART, WEEKPART
from okm.recommend.blend.clock import DAY_ROWS, HOUR_ROWS, around_texts, day_texts
from okm.recommend.blend.codebook import Codebook
from okm.recommend.blend.world import Now, Step
from okm.recommend.request import Request

# A part of the day or week that the caller names overrules the clock that it would be derived from.
_OVERRULES = {DAYPART: CONTEXT.hour, WEEKPART: CONTEXT.weekday}


def counts(request: Request, property: str) -> bool:
    """Whether the request lets a context dimension count. `contexts=()` lets none."""
    if request.ask.contexts is None:
        return True
    field = request.knowledge[Fields].by_property.get(property)
    return field is not None and field.key in map(str.lower, request.ask.contexts)


class Present:
    """It holds for every request in the same situation, but for `now.time`."""

    def __init__(self, request: Request, book: Codebook, step: Step, weighty: set[str]) -> None:
        self._knowledge: Knowledge = request.knowledge
        self._book, self._step, self._catalogue = book, step, request.knowledge[Catalogue]
        self._cells = {name: held for name, held in request.situation.cells.items() if counts(request, name)}
        given = {property for property, _ in request.situation.given}
        for part, clock in _OVERRULES.items():
            if part in given:
                self._cells.pop(clock, None)
        self.now = Now(request.now, *book.circumstances.of(self._cells))
        named = [name in weighty for name in book.circumstances.dimensions]
        weighed = [True] * HOUR_ROWS + named + [True] * DAY_ROWS
        self.telling = [row for row, weighs in enumerate(weighed) if weighs]

    @cached_property
    def circumstances(self) -> list[str]:
        fields, values = self._knowledge[Fields].by_property, self._knowledge[Values]
        texts = around_texts(self.now.slot)
        for dimension in self._book.circumstances.dimensions:
            names = " and ".join(values.name(value) for _, value in self._cells.get(dimension, ()))
            texts.append(f"when {fields[dimension].key} is {names}")
        return texts + day_texts(self.now.slot)

    def option(self, id: int) -> str:
        if self._step == "services":
            return self._knowledge[Services].ids[self._book.codes["services"].item(id)]
        return self.item(id)

    def item(self, id: int) -> str:
        catalogue, code = self._catalogue, self._book.codes["contents"].item(id)
        name: str = catalogue.titles[code] or catalogue.ids[code]
        return name

    def term(self, term: int, descriptor: str | None = None) -> str:
        """`descriptor` is one above the term's own, to name in its place."""
        knowledge, book = self._knowledge, self._book
        if term < book.stock.services:
            return f"service {knowledge[Services].ids[book.codes['services'].item(term)]}"
        field = knowledge[Fields].by_property[book.stock.fields[book.stock.field.item(term)]]
        descriptor = descriptor or knowledge.descriptors.keys[book.descriptor.item(term)]
        return f"{field.key} {knowledge[Values].name(descriptor)}"
