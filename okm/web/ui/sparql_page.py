"""SPARQL: an editor with the stored queries as examples. Queries run in the endpoint's workers, within its limits."""

import re
from contextlib import suppress
from decimal import Decimal, InvalidOperation
from time import perf_counter
from typing import NamedTuple

from flask import Blueprint, Response, render_template

from okm.model import Step
from okm.querying.result_formats import GRAPH_TYPES, TABLE_TYPES, serialised
from okm.rdf.terms import NUMBERS, Literal, Term, text_of
from okm.rdf.vocabulary import short
from okm.sparql import Bindings, bind, opening_comment, parameters
from okm.stores import QueryResult, Solutions
from okm.web.access import engine
from okm.web.ui.pages import download, required, text
from okm.web.ui.spreadsheets import as_csv

blueprint = Blueprint("sparql", __name__)

_ROWS_SHOWN, _CHARACTERS_SHOWN, _USERS_COMPARED = 500, 600, 200
_FIRST = "services-by-size"
_RANKINGS: dict[str, Step] = {"recommend-services": "services", "recommend-contents": "contents"}
# A stored query may have such a comment, to say what an empty result means.
_IF_EMPTY = re.compile(r"^# If it gives no rows: (.+)", re.MULTILINE)


class Example(NamedTuple):
    name: str
    question: str


@blueprint.get("/sparql")
def editor() -> str:
    name = text("example") or _FIRST
    examples = [Example(stored, _question(query)) for stored, query in engine().stored_queries().items()]
    user = _example_user()
    query = _example(name.rpartition("/")[2], user)
    return render_template("sparql.html", examples=examples, chosen=name, query=query, nobody=user is None)


def _example_user() -> str | None:
    """Of the first few users, the one with most events."""
    directory = engine().directory
    users = [hit.id for hit in directory.find_users("", size=_USERS_COMPARED).shown]
    return max(users, key=directory.event_count, default=None)


def _example(name: str, user: str | None) -> str:
    """A stored query, with this workspace's values in place of the made-up ones in its VALUES blocks."""
    if name in _RANKINGS:
        return engine().sparql(_RANKINGS[name], user)
    query = engine().stored_query(name)
    # Without its block, a query about one user's or playlist's IRI is about all of them.
    values: Bindings = {"user": None, "playlist": None, **({"userId": [Literal(user)]} if user else {})}
    return bind(query, {block: values[block] for block in parameters(query) & values.keys()})


def _question(query: str) -> str:
    return "".join(opening_comment(query).partition("?")[:2])


@blueprint.post("/sparql")
def run() -> Response | str:
    began, query, format = perf_counter(), required("query"), text("format")
    result = engine().run_query(query)
    table, milliseconds = _as_table(result), 1e3 * (perf_counter() - began)
    if format == "csv":
        return as_csv("results.csv", table.variables, ([*map(_value, row)] for row in table.rows))
    if format and isinstance(result, list):
        return download(serialised(result, "turtle"), "results.ttl", GRAPH_TYPES["turtle"])
    if format:
        return download(serialised(result, "json"), "results.json", TABLE_TYPES["json"])
    rows = [[*map(_shown, row)] for row in table.rows[:_ROWS_SHOWN]]
    return render_template(
        "results.html",
        variables=table.variables,
        rows=rows,
        numeric=[all(kind == "number" for kind, text in column if text) for column in zip(*rows, strict=True)],
        total=len(table.rows),
        is_graph=isinstance(result, list),
        milliseconds=milliseconds,
        query=query,
        missing=found[1].strip() if not rows and (found := _IF_EMPTY.search(query)) else None,
        unused=_unused_terms(query) if _looks_mistyped(result, rows) else {},
    )


def _looks_mistyped(result: QueryResult, rows: list[list[tuple[str, str]]]) -> bool:
    """A mistyped term gives no rows, or under OPTIONAL an empty column, or under COUNT a 0."""
    columns = ({text for _, text in column} for column in zip(*rows, strict=True))
    return result is False or not rows or any(texts <= {"", "0"} for texts in columns)


def _unused_terms(query: str) -> dict[str, list[str]]:
    """The example's own terms are not mistyped, even where this workspace does not use them."""
    example = engine().stored_queries().get(text("example") or "", "")
    unused = engine().unused_terms(query)
    return {term: alike for term, alike in unused.items() if not re.search(rf"{re.escape(term)}(?![\w-])", example)}


def _as_table(result: QueryResult) -> Solutions:
    if isinstance(result, bool):
        return Solutions(["answer"], [(Literal(str(result).lower()),)])
    return Solutions(["subject", "property", "value"], [*result]) if isinstance(result, list) else result


def _value(term: Term | None) -> object:
    """A number keeps all its digits."""
    if isinstance(term, Literal) and term.datatype in NUMBERS:
        with suppress(InvalidOperation):
            if (number := Decimal(term.text)).is_finite():
                return number
    return None if term is None else text_of(term)


def _shown(term: Term | None) -> tuple[str, str]:
    """Its kind and its text."""
    if isinstance(term, str):
        return "iri", short(term)
    text = term.text if term else ""
    kind = "number" if term and term.datatype in NUMBERS else "text"
    return kind, text if len(text) <= _CHARACTERS_SHOWN else text[:_CHARACTERS_SHOWN] + "…"
