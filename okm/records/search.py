"""Finds users, items, services and descriptors by words, whatever their case and accents.

The search runs on immutable rows, outside the lock, so it holds up no request.
"""

from typing import NamedTuple

import polars as pl

from okm.knowledge.catalogue import Services, service_code
from okm.knowledge.fields import Fields
from okm.knowledge.people import People
from okm.rdf.layout import value_iri
from okm.rdf.vocabulary import OKM
from okm.workspace import Workspace

_MOST_WORDS = 12
_ACCENTS = r"[\u0300-\u036f]"
# Unicode does not split these into a plain letter and an accent.
_PLAIN_LETTERS = {"ß": "ss", "æ": "ae", "œ": "oe", "ø": "o", "ł": "l", "đ": "d", "ı": "i", "ς": "σ", "’": "'"}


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


def find_services(workspace: Workspace, words: str, *, size: int) -> Hits:
    with workspace.turn() as knowledge:
        ids = list(knowledge[Services].by_id)
    return _found(pl.LazyFrame({"id": ids, "name": None}, {"id": pl.String, "name": pl.String}), words, 1, size)


def find_descriptors(workspace: Workspace, key: str, words: str, *, size: int) -> Hits:
    """Find the values of one descriptor field, such as genre."""
    with workspace.turn() as knowledge:
        field, values = knowledge[Fields].descriptor.get(key), knowledge.view("values").lazy().cast(pl.String)
    if field is None:
        return Hits([], 0, 0)
    term, kind, id, label = map(pl.col, ("term", "class", "id", "label"))
    is_own = term.str.starts_with(value_iri(key, "x").removesuffix("x"))
    own = values.filter(is_own if field.range == OKM.Descriptor else is_own | (kind == field.range))
    return _found(own.select(id=pl.coalesce(id, label), name=pl.lit(None, pl.String)).drop_nulls("id"), words, 1, size)


def folded(text: str) -> str:
    """The text as the search compares it.

    >>> folded("Café Straße")
    'cafe strasse'
    """
    return str(pl.select(_folded(pl.lit(text))).item())


def _folded(text: pl.Expr) -> pl.Expr:
    return text.str.normalize("NFKD").str.to_lowercase().str.replace_all(_ACCENTS, "").str.replace_many(_PLAIN_LETTERS)


def _found(rows: pl.LazyFrame, words: str, page: int, size: int) -> Hits:
    """Return one page of matches, sorted by id with the exact matches first.

    A page number past the end gives the last page.
    """
    wanted, order = folded(words), [pl.col("id")]
    if wanted.split():
        text = pl.concat_str("id", "name", separator="\n", ignore_nulls=True)
        # Most rows are ASCII, and to lower their case is several times faster than to fold them.
        is_ascii = text.str.len_bytes() == text.str.len_chars()
        plain = rows.filter(is_ascii).with_columns(text=text.str.to_lowercase())
        others = rows.filter(~is_ascii).with_columns(text=_folded(text))
        has_words = [pl.col("text").str.contains(word, literal=True) for word in wanted.split()[:_MOST_WORDS]]
        rows = pl.concat([plain, others]).filter(*has_words)
        is_alike = pl.col("text").str.split("\n").list.contains(wanted)
        order = [pl.col("id") != words, ~is_alike, *order]
    found = rows.unique("id").collect()
    start = size * max(min(page - 1, (len(found) - 1) // size), 0)
    shown = found.lazy().sort(order).slice(start, size).select("id", "name").collect()
    return Hits([*map(Hit._make, shown.iter_rows())], len(found), start)
