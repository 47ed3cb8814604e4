"""Finds users and items by words. The search runs on immutable rows, outside the lock, so it holds up no request."""

from typing import NamedTuple

import polars as pl

from okm.knowledge.catalogue import Services, service_code
from okm.knowledge.people import People
from okm.rdf.vocabulary import OKM
from okm.workspace import Workspace

_MOST_WORDS = 12


class Hit(NamedTuple):
    id: str
    name: str | None


class Hits(NamedTuple):
    shown: list[Hit]
    total: int
    start: int
    """How many come before those shown."""


def find_items(workspace: Workspace, words: str, *, service: str | None = None, page: int = 1, size: int) -> Hits:
    """Find the items that have every word in their id or title."""
    with workspace.turn() as knowledge:
        rows = knowledge.view("items").lazy()
        if service is not None:
            iri = knowledge[Services].iris[service_code(knowledge, service)]
            rows = rows.filter(pl.col("service").cast(pl.String) == iri)
    return _found(rows.select(pl.col("id").cast(pl.String), name=pl.col("title").cast(pl.String)), words, page, size)


def find_users(workspace: Workspace, words: str, *, group: str | None = None, page: int = 1, size: int) -> Hits:
    """Find the users that have every word in their id or name.

    Where ids are pseudonyms, a whole id finds its user too.
    """
    with workspace.turn() as knowledge:
        people = knowledge[People]
        users, names = (knowledge.view(name).lazy().cast(pl.String) for name in ("users", "names"))
        users = users.filter(pl.col("kind") == OKM.User)
        if group is not None:
            users = users.filter(pl.col("group") == people.groups.get(group, ""))
        if (person := people.by_id.get(words)) is not None:
            words = person.id
    return _found(users.join(names, "user", "left").select("id", "name"), words, page, size)


def _found(rows: pl.LazyFrame, words: str, page: int, size: int) -> Hits:
    """Return one page of matches, sorted by id with an exact match first.

    A page number past the end gives the last page.
    """
    text = pl.concat_str("id", "name", separator="\n", ignore_nulls=True).str.to_lowercase()
    for word in words.lower().split()[:_MOST_WORDS]:
        rows = rows.filter(text.str.contains(word, literal=True))
    found = rows.unique("id").collect()
    start = size * max(min(page - 1, (len(found) - 1) // size), 0)
    shown = found.lazy().sort(pl.col("id") != words, "id").slice(start, size).collect()
    return Hits([*map(Hit._make, shown.iter_rows())], len(found), start)
