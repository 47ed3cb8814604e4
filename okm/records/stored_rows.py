"""Stored users, items and preferences, read back as the rows that would import them."""

import heapq
import json
from collections.abc import Collection, Mapping
from contextlib import suppress

from okm.errors import InputError
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Catalogue
from okm.knowledge.fields import Fields, Values
from okm.knowledge.people import People
from okm.knowledge.stated_facts import Stated, stated
from okm.model import Page, Row
from okm.rdf.layout import STATED
from okm.rdf.terms import Term, text_of
from okm.rdf.vocabulary import OKM, RDF
from okm.situation.hidden_values import name_for_caller
from okm.situation.sensing import check_ids

MAX_PAGE = 1_000

_USER = {OKM.id: "id", OKM.name: "name", OKM.birthYear: "birth_year", OKM.timezone: "timezone"}
_USER |= {OKM.memberOf: "group", OKM.knows: "knows"}
_ITEM = {OKM.id: "id", OKM.title: "title", OKM.service: "service", OKM.description: "description", OKM.url: "url"}
_ITEM |= {OKM.latitude: "latitude", OKM.longitude: "longitude", OKM.created: "created", OKM.madeDuring: "activity"}
_ITEM |= {OKM.availableFrom: "available_from", OKM.availableUntil: "available_until", OKM.minimumAge: "min_age"}
_ITEM |= {OKM.durationSeconds: "duration_seconds", OKM.embedding: "embedding"}
_ITEM |= {OKM.image: "image", OKM.availableIn: "available_in"}
_VARIANT = {OKM.iri + name: name for name in ("modality", "url", "format", "kbps", "width", "height", "fps")}
_VARIANT |= {OKM.variantOf: "item"}
_ALWAYS_LISTS = ("group", "knows")


def user_iri(knowledge: Knowledge, id: str) -> str | None:
    check_ids("user", [id])
    person = knowledge[People].by_id.get(id)
    return person.iri if person else None


def user_row(knowledge: Knowledge, id: str) -> Row | None:
    iri = user_iri(knowledge, id)
    return {**_users(knowledge, [iri])[0], "id": id} if iri else None


def item_row(knowledge: Knowledge, id: str) -> Row | None:
    iri = item_iri(knowledge, id)
    return item_rows(knowledge, [iri])[0] if iri else None


def user_page(knowledge: Knowledge, limit: int, cursor: str | None) -> Page:
    people = knowledge[People].by_id
    ids, following = _page(people, limit, cursor)
    return Page(_users(knowledge, [people[id].iri for id in ids]), following, len(people))


def item_page(knowledge: Knowledge, limit: int, cursor: str | None) -> Page:
    codes = knowledge[Catalogue].by_id
    ids, following = _page(codes, limit, cursor)
    return Page(item_rows(knowledge, [knowledge.items.keys[codes[id]] for id in ids]), following, len(codes))


def variant_rows(knowledge: Knowledge, item: str) -> list[Row]:
    iri = item_iri(knowledge, item)
    variants = knowledge.reader.subjects_with(OKM.variantOf, [iri] if iri else [], STATED)
    return rows_of(knowledge, stated(knowledge, sorted(variant for variant, _ in variants)), _VARIANT)


def preference_rows(knowledge: Knowledge, user: str) -> list[Row]:
    """The user's preferences. Each row also has an `id`, which is the preference's IRI."""
    iri = user_iri(knowledge, user)
    held = knowledge.reader.subjects_with(OKM.heldBy, [iri] if iri else [], STATED)
    preferences = stated(knowledge, sorted(preference for preference, _ in held))
    rows = rows_of(knowledge, preferences, {OKM.about: "value", OKM.weight: "weight"})
    conditions = contexts(knowledge, preferences, OKM.when)
    return [
        {"id": id, "user": user, "field": _field_of(knowledge, text_of(facts[OKM.about][0])), **row, **condition}
        for (id, facts), row, condition in zip(preferences.items(), rows, conditions, strict=True)
    ]


def contexts(knowledge: Knowledge, individuals: Stated, link: str) -> list[Row]:
    """For each individual, the context columns of the situation or condition that it links to."""
    linked = [text_of(facts[link][0]) if link in facts else "" for facts in individuals.values()]
    sets = stated(knowledge, filter(None, linked))
    rows = dict(zip(sets, rows_of(knowledge, sets, columns_of(knowledge, "context")), strict=True))
    return [rows.get(iri, {}) for iri in linked]


def columns_of(knowledge: Knowledge, family: str) -> dict[str, str]:
    return {field.property: key for key, field in sorted(knowledge[Fields].by_key[family].items())}


def rows_of(knowledge: Knowledge, individuals: Stated, columns: Mapping[str, str]) -> list[Row]:
    """A row for each individual, with `columns` mapping properties to column names.

    A linked individual is shown by its id, and several values as a list.
    """
    values = knowledge[Values]
    named = {
        o for facts in individuals.values() for p in facts.keys() & columns for o in facts[p] if isinstance(o, str)
    }
    ids = dict(knowledge.reader.values_of(named - values.names.keys(), OKM.id, STATED))

    def name(term: Term) -> object:
        if isinstance(term, str) and term not in ids:
            return name_for_caller(knowledge, term) if term in values.names else values.shown(term)
        return values.shown(ids[term] if isinstance(term, str) else term)

    def cell(column: str, terms: list[Term]) -> object:
        shown = sorted(map(name, terms), key=str)
        return shown if len(shown) > 1 or column in _ALWAYS_LISTS else shown[0]

    return [
        {column: cell(column, facts[p]) for p, column in columns.items() if p in facts}
        for facts in individuals.values()
    ]


def _users(knowledge: Knowledge, iris: list[str]) -> list[Row]:
    return rows_of(knowledge, stated(knowledge, iris), _USER | columns_of(knowledge, "profile"))


def item_columns(knowledge: Knowledge) -> dict[str, str]:
    """The column of each property."""
    return _ITEM | columns_of(knowledge, "descriptor")


def item_rows(knowledge: Knowledge, iris: list[str], only: Collection[str] | None = None) -> list[Row]:
    """With `only`, no other columns are read."""
    columns = item_columns(knowledge)
    if only is None:
        items = stated(knowledge, iris)
    else:
        items, wanted = {iri: {} for iri in iris}, [p for p, column in columns.items() if column in only]
        for property in [*wanted, OKM.createdDateOnly] if "created" in only else wanted:
            for iri, value in knowledge.reader.values_of(iris, property, STATED):
                items[iri].setdefault(property, []).append(value)
    rows = rows_of(knowledge, items, columns)
    for row, facts in zip(rows, items.values(), strict=True):
        with suppress(KeyError, TypeError, ValueError):
            row["embedding"] = json.loads(row["embedding"])
        if OKM.createdDateOnly in facts and isinstance(row.get("created"), str):
            row["created"] = row["created"].partition("T")[0]
    return rows


def _field_of(knowledge: Knowledge, about: str) -> str | None:
    classes = knowledge.ontology.with_superclasses(o for _, o in knowledge.reader.values_of([about], RDF.type, STATED))
    if OKM.Service in classes or OKM.Content in classes:
        return "service" if OKM.Service in classes else "item"
    values, fields = knowledge[Values], sorted(knowledge[Fields].descriptor.items())
    return next((key for key, field in fields if values.iri(field, values.name(about)) == about), None)


def _page(ids: Collection[str], limit: int, cursor: str | None) -> tuple[list[str], str | None]:
    """Return a page of ids and the next cursor.

    The cursor is the last id shown, so paging survives inserts and deletes.
    """
    if not isinstance(limit, int) or not 1 <= limit <= MAX_PAGE:
        raise InputError(f"limit must be a whole number from 1 to {MAX_PAGE:,}, not {limit!r}")
    check_ids("cursor", [cursor or ""])
    found = heapq.nsmallest(limit + 1, (id for id in ids if not cursor or id > cursor))
    return found[:limit], found[limit - 1] if len(found) > limit else None


def item_iri(knowledge: Knowledge, id: str) -> str | None:
    check_ids("item", [id])
    code = knowledge[Catalogue].by_id.get(id)
    return None if code is None else knowledge.items.keys[code]
