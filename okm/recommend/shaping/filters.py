"""Narrows a request to the contents with some facts, or to those that a stored query returns."""

import re
from collections.abc import Callable, Iterator, Mapping
from functools import lru_cache

import numpy as np

from okm.attributes.matching import Matcher
from okm.errors import InputError, QueryError, nearest
from okm.knowledge.arrays import NONE, Mask
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Catalogue
from okm.knowledge.fields import Field, Fields
from okm.knowledge.log import Head
from okm.model import Descriptors
from okm.querying.sandbox import stored_outline, stored_result
from okm.rdf.terms import NUMBERS, Literal, Term, text_of
from okm.recommend.kinds import Kinds
from okm.recommend.request import Request
from okm.recommend.subsets import Subset
from okm.situation.hidden_values import TOKEN_USER, is_others_preference
from okm.sparql import bind, parameters, with_prefixes
from okm.stores import Solutions

_ANSWERS_KEPT = 32


def filters(request: Request) -> Iterator[tuple[str, str, Subset]]:
    """Each filter's name, the cause that it gives, and the items that pass it."""
    params = request.params
    for option, wanted in (("only", params.only), ("without", params.without)):
        for field, kinds in named_kinds(request, option, wanted):
            known = request.knowledge[Kinds]
            only, names = option == "only", " or ".join(sorted(map(known.text, kinds)))
            passes = Subset((option, field, kinds), known.having(field, kinds, only).__getitem__)
            yield option, f"not of {names}" if only else f"of {names}", passes
        for key, given in _conditions(option, wanted):
            if not _are_kinds(request, key, given):
                yield _matching(request, option, key, given)
    if params.query:
        yield "query", f"not returned by the query {params.query}", passing(_returned(request, params.query))


def passing(items: Mask) -> Subset:
    """A subset with no cache key, for membership that depends on more than the catalogue."""
    return Subset(None, items.__getitem__)


def named_kinds(request: Request, option: str, wanted: Descriptors | None) -> Iterator[tuple[Field, frozenset[str]]]:
    """The conditions of a filter that only name descriptors, as a field and its kinds."""
    for key, names in _conditions(option, wanted):
        if _are_kinds(request, key, names):
            kinds, field = request.knowledge[Kinds], request.knowledge[Fields].descriptor[key]
            yield field, frozenset(kinds.named(field, name) for name in names)


def _conditions(option: str, wanted: Descriptors | None) -> Iterator[tuple[str, tuple[str, ...]]]:
    if wanted is not None and not isinstance(wanted, Mapping):
        raise InputError(f"{option} takes fields with their values, such as {{'genre': 'comedy'}}, not {wanted!r}")
    for key, given in (wanted or {}).items():
        if not (names := cell_names(given)):
            raise InputError(f"{option}: {key} has no value; name one, as in genre=comedy")
        yield str(key).strip().lower(), tuple(names)


def _are_kinds(request: Request, key: str, names: tuple[str, ...]) -> bool:
    field = request.knowledge[Fields].descriptor.get(key)
    if field is None or field.range in NUMBERS:
        return False
    kinds = request.knowledge[Kinds]
    named = [kinds.named(field, name) for name in names]
    # A user's token must not learn that a value exists only because someone else has a preference for it.
    is_token = TOKEN_USER.get() is not None
    is_secret = is_token and any(is_others_preference(request.knowledge, kind, request.params.user) for kind in named)
    return all(map(kinds.exists, named)) and not is_secret


def _matching(request: Request, option: str, key: str, names: tuple[str, ...]) -> tuple[str, str, Subset]:
    """Build the filter for any other condition.

    An unknown name is refused, or a mistyped `without` would let through what it should keep out.
    """
    matcher, columns = request.knowledge[Matcher], request.knowledge[Fields].descriptor
    try:
        if key not in columns and key not in matcher.fields:
            raise InputError(f"there is no descriptor field {key!r}; {nearest(key, [*columns, *matcher.fields])}")
        having = matcher.having(key, names)
    except InputError as error:
        raise InputError(f"{option}: {error}") from None
    only, text = option == "only", f"{key} {', '.join(names)}"
    passes = Subset((option, key, names), lambda codes: having[codes] == only)
    return option, f"not of {text}" if only else f"of {text}", passes


def cell_names(cell: object) -> list[str]:
    """The values in a list, or in text that joins them with |."""
    parts = cell if isinstance(cell, list | tuple | set | frozenset) else str(cell).split("|")
    return [name for part in parts if (name := str(part).strip())]


def _returned(request: Request, name: str) -> Mask:
    knowledge = request.knowledge
    if not isinstance(name, str) or not re.fullmatch(r"[\w-]+", name):
        raise InputError(f"query takes the NAME of a file queries/NAME.rq in the workspace, not {name!r}")
    offered: dict[str, list[Term]] = {
        "user": [request.person.iri] if request.person else [],
        "userId": [Literal(request.knowledge.pseudonym(request.params.user or ""))],
        "time": [request.moment.literal],
    }
    try:
        text, column = _checked(knowledge, knowledge.assets.query(name))
        bound = bind(text, {variable: offered[variable] for variable in parameters(text) & offered.keys()})
        moment = request.now if re.search(r"\b(NOW|RAND|UUID|STRUUID)\s*\(", text, re.IGNORECASE) else None
        return knowledge[_cached_query_runner](text, bound, column, knowledge.head, moment)
    except QueryError as error:
        raise QueryError(f"queries/{name}.rq: {error}") from error


def _cached_query_runner(knowledge: Knowledge) -> Callable[[str, str, str, Head, float | None], Mask]:
    """Cache each query's result until the next commit.

    A query that reads the clock is cached for one request time only.
    """
    return lru_cache(_ANSWERS_KEPT)(lambda text, bound, column, *_: _run(knowledge, text, bound, column))


def _run(knowledge: Knowledge, text: str, bound: str, column: str) -> Mask:
    result = stored_result(knowledge, text, bound)
    assert isinstance(result, Solutions)
    catalogue, at = knowledge[Catalogue], result.variables.index(column)
    terms = (text_of(term) for row in result.rows if (term := row[at]) is not None)
    found = map(knowledge.items.get, terms) if column == "item" else (catalogue.by_id.get(id, NONE) for id in terms)
    codes, passes = np.fromiter(found, np.int64), np.zeros(catalogue.size, np.bool_)
    passes[codes[(codes != NONE) & (codes < catalogue.size)]] = True
    return passes


def _checked(knowledge: Knowledge, text: str) -> tuple[str, str]:
    """The query with its prefixes, and the variable that names the items."""
    text = with_prefixes(text)
    outline = stored_outline(knowledge, text)
    if outline.names_dataset:
        raise QueryError("a filter reads all the published graphs; take FROM out, or use GRAPH")
    columns = {"item", "id"} & outline.variables
    if not columns:
        raise QueryError("a filter must SELECT ?item (a content) or ?id (its id)")
    return text, max(columns)
