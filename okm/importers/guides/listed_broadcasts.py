"""Adds a guide's channels and broadcasts to a batch. They replace the stored broadcasts in the spans that it covers."""

from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, timezone
from functools import lru_cache

from okm.importers.guides.listings import LONGEST_GAP, Listings, Slot
from okm.importers.import_batch import ImportBatch
from okm.knowledge.broadcasts import GUIDE, Channels
from okm.knowledge.context_facts import Moment
from okm.rdf.layout import CATALOGUE_STATED, digest_iri, value_iri
from okm.rdf.terms import Literal, Term, text_of
from okm.rdf.vocabulary import PREFIXES, RDF, RDFS

_ALT_LABEL = PREFIXES["skos"] + "altLabel"
_ASSUMED_SECONDS = 3600
_TIMES = (GUIDE.airsFrom, GUIDE.airsUntil)


class ListedBroadcasts:
    def __init__(self, batch: ImportBatch, listings: Listings) -> None:
        self._batch, self._listings = batch, listings
        self._known = batch.knowledge[Channels]
        self.channels: dict[str, str] = {}
        """The IRI of each channel of the listings."""
        self._keys: dict[str, str] = {}
        self._empty_channels: set[str] = set()
        """The channels that have nothing stored in or near the guide's span."""
        self._outcomes: Counter[str] = Counter()
        for key, (id, names) in listings.channels.items():
            self.channels[key] = self._channel(batch.options.prefix + id, names)
            self._keys[self.channels[key]] = key

    def replace_stored(self) -> Iterator[None]:
        """Remove or shorten the stored broadcasts that the guide replaces, and give each slot an end.

        It yields after each channel, so that the caller can write out a batch that has grown large.
        """
        self._listings.end_at_next()
        for channel, spans in self._listings.spans.items():
            following = self._replace(channel, spans)
            for number, start, length in self._listings.slots_without_end(channel):
                end = min((later for later in following if start < later <= start + LONGEST_GAP), default=None)
                self._outcomes["unended"] += end is None and not length
                self._listings.set_end(number, end or start + (length or _ASSUMED_SECONDS))
            yield
        for outcome, note in (
            ("removed", "stored broadcasts that this guide no longer lists were removed"),
            ("shortened", "stored broadcasts now end where this guide begins"),
            ("unended", "programmes with no end and no successor were given an hour"),
        ):
            if self._outcomes[outcome]:
                self._batch.report.note(f"{note}: {self._outcomes[outcome]:,}")

    def add(self, item: str, content: str, slot: Slot) -> None:
        batch, report = self._batch, self._batch.report
        iri, (start, starts), (end, ends) = (
            self._iri(slot.channel, item, slot.start),
            *(_moment(time, slot.offset) for time in (slot.start, slot.end)),
        )
        facts: dict[str, list[Term]] = {
            RDF.type: [GUIDE.Broadcast],
            GUIDE.broadcastOf: [content],
            GUIDE.onChannel: [self.channels[slot.channel]],
            GUIDE.airsFrom: [starts],
            GUIDE.airsUntil: [ends],
        }
        batch.describe(iri, CATALOGUE_STATED, facts, replaces=(*_TIMES, GUIDE.broadcastOf))
        batch.change.descriptions[iri].new = slot.channel in self._empty_channels
        batch.count(iri, "broadcasts")
        report.first, report.last = min(report.first or start, start), max(report.last or end, end)

    def airs_elsewhere(self, content: str) -> bool:
        """Whether a content has a stored broadcast that this guide leaves alone."""
        rows = self._batch.knowledge.reader.select("guides/item-broadcasts", {"item": [content]})
        return any(not self._listings.covers(self._keys.get(channel, ""), _epoch(start)) for channel, start in rows)

    def _channel(self, id: str, names: list[str]) -> str:
        """Add a channel to the batch, and return its IRI."""
        batch = self._batch
        iri = self._known.by_id.get(id.casefold())
        if iri is None:
            # A table may have named the channel before any guide did, as in a stated preference.
            named = (batch.values.find(GUIDE.Channel, name) for name in names[:1])
            free = (found for found in named if found and found not in self._known and found not in self._keys)
            iri = next(free, None) or value_iri("channel", id)
            if iri in self._keys or iri in self._known:
                iri = digest_iri("channel", id.casefold())
        labels = list(map(Literal, names))
        facts: dict[str, list[Literal]] = {GUIDE.channelId: [Literal(id)]}
        if names:
            # Its id stays one of its names, where the first is shown.
            facts |= {RDFS.label: labels[:1], _ALT_LABEL: [*labels[1:], Literal(id)]}
        batch.describe(iri, CATALOGUE_STATED, {RDF.type: [GUIDE.Channel], **facts}, replaces=tuple(facts))
        batch.count(iri, "channels")
        return iri

    def _replace(self, channel: str, spans: list[tuple[float, float]]) -> list[float]:
        """Replace one channel's stored broadcasts. Return the starts of those that lie outside the spans."""
        batch, listings = self._batch, self._listings
        first, last = (_moment(time, 0)[1] for time in (min(spans)[0], max(end for _, end in spans) + LONGEST_GAP))
        bounds = {"channel first last": [(self.channels[channel], first, last)]}
        stored = batch.knowledge.reader.select("guides/channel-broadcasts", bounds)
        if not stored:
            self._empty_channels.add(channel)
            return []
        listed = {self._iri(channel, item, start) for item, start in listings.on_channel(channel)}
        outside = []
        for iri, starts, ends in stored:
            start, end = _epoch(starts), _epoch(ends)
            if not listings.covers(channel, start):
                outside.append(start)
                if cut := min((begins for begins, _ in spans if start < begins < end), default=None):
                    batch.describe(iri, CATALOGUE_STATED, {GUIDE.airsUntil: [_moment(cut, 0)[1]]}, replaces=_TIMES[1:])
                    self._outcomes["shortened"] += 1
            elif iri not in listed:
                batch.change.deleted.add(iri)
                self._outcomes["removed"] += 1
        return outside

    def _iri(self, channel: str, item: str, start: float) -> str:
        return digest_iri(
            "broadcast", self.channels[channel], f"{start:.3f}", self._batch.options.prefix + item.lower()
        )


@lru_cache(4096)
def _moment(time: float, offset: int) -> tuple[datetime, Literal]:
    local = datetime.fromtimestamp(time, timezone(timedelta(seconds=offset)))
    return local, Moment(local).literal


def _epoch(time: Term) -> float:
    parsed = datetime.fromisoformat(text_of(time))
    return (parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)).timestamp()
