"""Makes events for the people who were with a user, since they have seen the item too."""

from collections.abc import Iterator, Mapping, Sequence

from okm.importers.import_batch import ImportBatch
from okm.knowledge.catalogue import Catalogue
from okm.knowledge.history import ACTION, IMPRESSION, History
from okm.knowledge.people import People
from okm.rdf.vocabulary import OKM
from okm.tables import Table

Row = Mapping[str, object]

# These are the user's own: the others have given no opinion.
_OWN = ("id", "user", "action", "rating", "count")
_TURNED_OFF = (ACTION + "skip", ACTION + "dislike", IMPRESSION)


def shared_uses(batch: ImportBatch, table: Table, records: Sequence[Row], company: Sequence[str]) -> Iterator[Row]:
    """A selection for each of the company who has not had the item. So sending a row again adds nothing."""
    knowledge = batch.knowledge
    people, codes = knowledge[People].by_id, knowledge[Catalogue].by_id
    users, items = table.ids("user"), table.ids("item")
    had = {(knowledge.pseudonym(user or ""), item) for user, item in zip(users, items, strict=True)}
    for record, item, action in zip(records, items, table.texts("action"), strict=True):
        if not item or (action and batch.values.find(OKM.Action, action) in _TURNED_OFF):
            continue
        for id in company:
            other = people[id]
            known = item in codes and codes[item] in knowledge[History].of(other.code)["item"]
            if not known and (other.id, item) not in had:
                had.add((other.id, item))
                yield {**{key: value for key, value in record.items() if key.strip().lower() not in _OWN}, "user": id}
