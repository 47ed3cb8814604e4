"""Reads who was with a user, and makes events for them, since they have seen the item too."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from okm.errors import InputError
from okm.importers.import_batch import ImportBatch
from okm.importers.tables.identifiers import names_company
from okm.knowledge.catalogue import Catalogue
from okm.knowledge.history import ACTION, IMPRESSION, NO_EVENTS, History
from okm.knowledge.people import People
from okm.rdf.vocabulary import OKM
from okm.situation.sensing import check_ids
from okm.tables import Table

Row = Mapping[str, object]

# These are the user's own: the others have given no opinion.
_OWN = ("id", "user", "action", "rating", "count")
_TURNED_OFF = (ACTION + "skip", ACTION + "dislike", IMPRESSION)


def split_companies(
    name: str, records: Sequence[Row], with_: Sequence[str]
) -> tuple[list[Row], dict[Sequence[str], list[int]]]:
    """The rows without their key `with`, and their positions by who was there. Those in `with_` were there for all."""
    check_ids("with", with_)
    rows = list(records)
    companies: dict[Sequence[str], list[int]] = {}
    for at, record in enumerate(records):
        company = list(with_)
        # A row that is no mapping is refused when the rows are read as a table.
        if keys := [key for key in record if names_company(key)] if isinstance(record, Mapping) else []:
            rows[at] = {key: value for key, value in record.items() if key not in keys}
            for key in keys:
                company += _ids(f"{name}[{at}]", record[key])
        companies.setdefault(tuple(dict.fromkeys(company)), []).append(at)
    return rows, companies


def _ids(place: str, cell: object) -> list[str]:
    ids = cell.split("|") if isinstance(cell, str) else cell if isinstance(cell, list | tuple) else [cell]
    if not all(id is None or type(id) in (str, int) for id in ids):
        raise InputError(f"{place}: with names the users who were there; give an id, or a list of ids")
    return [str(id) for id in ids if id not in (None, "")]


def shared_uses(
    batch: ImportBatch, table: Table, records: Sequence[Row], new_rows: Collection[int], company: Sequence[str]
) -> Iterator[Row]:
    """A selection for each of the company who has not had the item. So sending a row again adds nothing.

    One who has only begun the item shares each new event of it, so that sittings add up for them as for the user.
    """
    knowledge = batch.knowledge
    people, codes = knowledge[People].by_id, knowledge[Catalogue].by_id
    users, items = table.ids("user"), table.ids("item")
    actions, played = table.texts("action"), table.numbers("played_seconds")
    had = {(knowledge.pseudonym(user or ""), item) for user, item in zip(users, items, strict=True)}
    # If several users report an item, the company shares the sittings of only the first.
    own_keys = {table.headers[column].lower() for column in _OWN if column in table.headers}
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
            yield {
                **{key: value for key, value in record.items() if str(key).strip().lower() not in own_keys},
                "user": id,
            }
