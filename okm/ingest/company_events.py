"""Makes events for the people who were with a user, since they have seen the item too."""

from collections.abc import Iterator, Mapping, Sequence

from okm.importers.import_batch import ImportBatch
from okm.knowledge.catalogue import Catalogue
from okm.knowledge.history import ACTION, IMPRESSION, NO_EVENTS, History
from okm.knowledge.people import People
from okm.rdf.vocabulary import OKM
from okm.tables import Table

Row = Mapping[str, object]

# These are the user's own: the others have given no opinion.
_OWN = ("id", "user", "action", "rating", "count")
_TURNED_OFF = (ACTION + "skip", ACTION + "dislike", IMPRESSION)


def shared_uses(batch: ImportBatch, table: Table, records: Sequence[Row], company: Sequence[str]) -> Iterator[Row]:
    """A selection for each of the company who has not had the item. So sending a row again adds nothing.

    One who has only begun the item shares each new event of it, so that sittings add up for them as for the user.
    """
    knowledge = batch.knowledge
    people, codes = knowledge[People].by_id, knowledge[Catalogue].by_id
    users, items = table.ids("user"), table.ids("item")
    actions, played = table.texts("action"), table.numbers("played_seconds")
    new_rows = {row for new in batch.change.events for row in new.rows}
    had = {(knowledge.pseudonym(user or ""), item) for user, item in zip(users, items, strict=True)}
    # If several users report an item, the company shares the sittings of only the first.
    reporters: dict[str, str | None] = {}
    for row, (record, item, action) in enumerate(zip(records, items, actions, strict=True)):
        if not item or (action and batch.values.find(OKM.Action, action) in _TURNED_OFF):
            continue
        if reporters.setdefault(item, users[row]) != users[row]:
            continue
        for id in dict.fromkeys(company):
            other = people[id]
            past = knowledge[History].of(other.code)
            past = past[past["item"] == codes[item]] if item in codes else NO_EVENTS
            only_begun = (past["false_start"] | (past["part_seconds"] > 0)).all()
            if (other.id, item) in had or (len(past) and not (only_begun and row in new_rows)):
                continue
            if played[row] is None:
                had.add((other.id, item))
            yield {**{key: value for key, value in record.items() if key.strip().lower() not in _OWN}, "user": id}
