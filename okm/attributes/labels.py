"""What things and properties are called, in the workspace's language."""

import polars as pl

from okm.attributes.closure import Closure
from okm.attributes.properties import key_of
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Catalogue, ItemChange, Services
from okm.knowledge.dependencies import UNCHANGED, Outcome
from okm.knowledge.fields import Values
from okm.knowledge.views import RowChange
from okm.rdf.vocabulary import PREFIXES, RDF
from okm.settings import Settings

# English for well-known properties that have no label. It changes only the wording of reasons.
_PHRASES = {
    "author": "written by",
    "composer": "composed by",
    "contained_in_place": "in",
    "country_of_origin": "from",
    "director": "directed by",
    "keywords": "keyword",
    "location_created": "made in",
}
_ALTERNATIVE = "9"
_NAMES_KEPT = 100_000


class Labels:
    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge = knowledge
        self._language = Settings.of(knowledge.assets.workspace).language.lower()
        self._names: dict[str, str] = {}
        self.version = object()
        """It is replaced whenever a name may have changed."""
        self._catalogue, self._services = knowledge.follow(Catalogue, self._on_items), knowledge.follow(Services)
        self._values, self._closure = knowledge.follow(Values, self._forget), knowledge.follow(Closure, self._forget)
        self._labels: dict[str, list[tuple[str, str, str]]] = {}
        self._add(knowledge.follow_view("labels", self._on_labels))

    def name(self, thing: str) -> str:
        """An item's title, a label, an id, or else the end of the IRI."""
        if 0 <= (item := self._knowledge.items.get(thing)) < self._catalogue.size and self._catalogue.ids[item]:
            return self._catalogue.titles[item] or self._catalogue.ids[item]
        if thing not in self._names:
            if len(self._names) > _NAMES_KEPT:
                self._names.clear()
            service = self._services.ids.get(self._knowledge.services.get(thing))
            self._names[thing] = service or self._best_label(thing) or self._values.name(thing)
        return self._names[thing]

    def phrase(self, property: str) -> str:
        """What stands before a value in a reason, such as "genre" or "directed by"."""
        key = key_of(property)
        # The label of an imported column is only its header.
        is_column = property.startswith(PREFIXES["descriptor"])
        label = self._best_label(property, only_own_language=is_column) if property != RDF.type else None
        english = _PHRASES.get(key) if self._language.startswith("en") else None
        return label or english or key.replace("_", " ")

    def all_of(self, thing: str) -> set[str]:
        """Its name, and its labels in every language."""
        return {self.name(thing), self._values.name(thing), *(label for label, _, _ in self._labels.get(thing, ()))}

    def _best_label(self, thing: str, *, only_own_language: bool = False) -> str | None:
        def preference(found: tuple[str, str, str]) -> tuple[int, str, str]:
            label, language, rank = found
            if language.partition("-")[0] == self._language.partition("-")[0]:
                distance = int(language != self._language)
                # okm's own genres have their translations as alternative labels.
                return distance + 2 * (rank == _ALTERNATIVE and language.startswith("en")), rank, label
            return {"": 2, "en": 4}.get(language, 5) + 4 * (rank == _ALTERNATIVE), rank, label

        labels = [found for name in self._closure.same(thing) for found in self._labels.get(name, ())]
        best = min(map(preference, labels), default=None)
        return best[2] if best and not (only_own_language and best[0] > 1) else None

    def _add(self, rows: pl.DataFrame) -> None:
        for term, label, language, rank in rows.drop_nulls("label").iter_rows():
            self._labels.setdefault(term, []).append((label, (language or "").lower(), rank))

    def _on_items(self, change: ItemChange) -> Outcome | None:
        """A new item changes no name."""
        return UNCHANGED if (change.items >= change.former_size).all() else self._forget(change)

    def _on_labels(self, change: RowChange) -> None:
        for term in change.old["term"]:
            self._labels.pop(term, None)
        self._add(change.new)
        self._forget(change)

    def _forget(self, _: object) -> Outcome | None:
        self._names, self.version = {}, object()
        return None
