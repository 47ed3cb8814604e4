"""Turns a guide's listings into items, and stores them in parts. The XMLTV and TV-Anytime importers share it."""

import math
from collections import Counter
from collections.abc import Callable
from datetime import datetime

from okm.errors import InputError
from okm.importers.guides.listed_broadcasts import ListedBroadcasts
from okm.importers.guides.listings import Listings, Programme
from okm.importers.import_batch import ImportBatch
from okm.importers.tables.items import put_in_service
from okm.knowledge.arrays import NONE
from okm.knowledge.base import Knowledge
from okm.knowledge.broadcasts import GUIDE
from okm.knowledge.catalogue import Catalogue
from okm.knowledge.classification import AgeRatings, Genres
from okm.knowledge.context_facts import Moment
from okm.knowledge.fields import Field
from okm.rdf.layout import CATALOGUE_STATED
from okm.rdf.terms import Literal, Term, boolean, decimal, integer
from okm.rdf.vocabulary import OKM, RDF
from okm.tables.table_limits import MAX_ID_CHARACTERS

DEFAULT_SERVICE = "TV"
# A part holds this many individuals: enough for the store's bulk loader.
PART = 10_000
_EXAMPLES = 5


class Guide:
    """One import of guides. The importer fills `listings` from each file, and then calls `store`."""

    def __init__(self, batch: ImportBatch) -> None:
        self.batch, self.listings = batch, Listings()
        self.genres, self.ratings = Genres(batch.knowledge), AgeRatings(batch.knowledge)
        self._problems: Counter[str] = Counter()
        self._examples: dict[str, list[str]] = {}
        self._descriptors: dict[tuple[str, str], str] = {}

    @classmethod
    def of(cls, batch: ImportBatch) -> "Guide":
        if not (kept := batch.kept(_guides)):
            kept.append(cls(batch))
        return kept[0]

    def report_problem(self, what: str, example: str) -> None:
        """Count a problem. The import's report gives the count and the first few examples."""
        self._problems[what] += 1
        examples = self._examples.setdefault(what, [])
        if len(examples) < _EXAMPLES and example not in examples:
            examples.append(example)

    def categorise(self, programme: Programme, category: str) -> None:
        """Add the genres that a category names. One that the ontology does not fully know becomes a new genre."""
        genres, complete = self.genres.of_category(category)
        programme.genres += genres
        if not complete:
            programme.add("genre", category)

    def rate(self, programme: Programme, age: int | None, written: str) -> None:
        """Apply an age rating. Of several, the strictest is kept."""
        if age is None:
            self.report_problem("age ratings that are not in the ontology's table were passed over", repr(written))
        else:
            programme.age = max(age, programme.age or 0)

    def store(self, complete: Callable[[Programme], Programme] = lambda programme: programme) -> None:
        """Add every programme to the batch. `complete` first adds what one inherits, as from its series."""
        batch, listings = self.batch, self.listings
        broadcasts = ListedBroadcasts(batch, listings)
        for _ in broadcasts.replace_stored():
            self._store_part_if_full()
        done = 0
        for item, programme, places in listings.programmes():
            self._add(item, complete(programme), broadcasts)
            done += places
            if self._store_part_if_full():
                batch.advance("storing", 0.3 + 0.6 * done / listings.count)
        listings.close()
        for what, count in self._problems.items():
            batch.report.note(f"{what}: {count:,}, such as {', '.join(self._examples[what])}")

    def _store_part_if_full(self) -> bool:
        change = self.batch.change
        if len(change.descriptions) + len(change.deleted) < PART:
            return False
        self.batch.store_part()
        if self.batch.change is not change:
            self.batch.forget_items()
            self._descriptors.clear()
        return self.batch.change is not change

    def _add(self, item: str, programme: Programme, broadcasts: ListedBroadcasts) -> None:
        batch, slots = self.batch, self.listings.slots(item)
        if len(item) > MAX_ID_CHARACTERS:
            raise InputError(f"{programme.place}: its id is longer than {MAX_ID_CHARACTERS:,} characters; shorten it")
        catalogue, iri = batch.knowledge[Catalogue], batch.item(item)
        code = catalogue.by_id.get(batch.options.prefix + item)
        if programme.partial and code is None and not programme.title:
            self.report_problem("programmes that no file describes have no title", item)
        facts = {} if programme.partial and code is not None else self._described(programme)
        facts |= _on_demand(programme.windows)
        if (age := programme.age) is not None:
            stored = math.nan if code is None else catalogue.minimum_age[code]
            # A lower age corrects the stored one only if this guide covers every broadcast of the item.
            if not (age < stored and (programme.partial or broadcasts.airs_elsewhere(iri))):
                facts[OKM.minimumAge] = [integer(age)]
        # Broadcasts of one programme differ by their breaks, so the shortest is nearest to its own length.
        seconds = programme.seconds or min((slot.end - slot.start for slot in slots), default=0)
        if seconds >= 1 and (programme.seconds or not programme.partial or code is None):
            facts[OKM.durationSeconds] = [decimal(round(seconds, 3))]
        replaced = tuple(facts)
        if slots:
            facts[RDF.type] = [GUIDE.Programme]
            facts[self._field("channel").property] = [broadcasts.channels[slot.channel] for slot in slots]
        if (service := batch.options.service) or code is None or catalogue.service[code] == NONE:
            put_in_service(batch, item, service or DEFAULT_SERVICE, lambda why: InputError(f"{programme.place}: {why}"))
        batch.describe(iri, CATALOGUE_STATED, facts, lambda _: programme.place, replaces=replaced)
        for slot in slots:
            broadcasts.add(item, iri, slot)

    def _described(self, programme: Programme) -> dict[str, list[Term]]:
        texts = {OKM.title: programme.title, OKM.description: programme.description, OKM.url: programme.url}
        texts[GUIDE.episodeTitle] = programme.episode_title
        numbers = {GUIDE.seasonNumber: programme.season, GUIDE.episodeNumber: programme.episode}
        facts: dict[str, list[Term]] = {property: [Literal(text)] for property, text in texts.items() if text}
        facts |= {property: [integer(number)] for property, number in numbers.items() if number is not None}
        if programme.genres:
            facts[self._field("genre").property] = [*programme.genres]
        for key, words in programme.words.items():
            field = self._field(key)
            facts.setdefault(field.property, []).extend(self._descriptor(field, word) for word in words)
        for key, terms in programme.terms.items():
            field = self._field(key)
            facts.setdefault(field.property, []).extend(terms)
            for term in terms:
                self.batch.describe(term, CATALOGUE_STATED, {RDF.type: [field.range]})
        return facts

    def _field(self, key: str) -> Field:
        return self.batch.field("descriptor", key, key)

    def _descriptor(self, field: Field, word: str) -> str:
        iri = self._descriptors.get((field.key, word))
        if iri is None:
            iri = self._descriptors[field.key, word] = self.batch.values.iri(field, word)
            # The batch knows nothing of the descriptors that earlier parts have created.
            if self.listings.first_seen(iri):
                self.batch.value(field, word)
        return iri


def _guides(_: Knowledge) -> list[Guide]:
    return []


def _on_demand(windows: list[tuple[datetime | None, datetime | None]]) -> dict[str, list[Term]]:
    """One availability period, from the earliest opening to the latest closing. An open end stays open."""
    if not windows:
        return {}
    facts: dict[str, list[Term]] = {GUIDE.onDemand: [boolean(True)]}
    for property, side, outermost in ((OKM.availableFrom, 0, min), (OKM.availableUntil, 1, max)):
        edges = [edge for window in windows if (edge := window[side])]
        facts[property] = [Moment(outermost(edges)).literal] if len(edges) == len(windows) else []
    return facts
