"""SPARQL: an editor with the stored queries as examples. Queries run in the endpoint's workers, within its limits."""

from time import perf_counter
from typing import NamedTuple

from flask import Blueprint, Response, render_template

from okm.querying.result_formats import GRAPH_TYPES, TABLE_TYPES, serialised
from okm.rdf.terms import NUMBERS, Literal, Term, text_of
from okm.rdf.vocabulary import short
from okm.sparql import bind, opening_comment, parameters
from okm.stores import QueryResult, Solutions
from okm.web.access import engine
from okm.web.ui.pages import download, required, text
from okm.web.ui.spreadsheets import as_csv

blueprint = Blueprint("sparql", __name__)

_ROWS_SHOWN, _CHARACTERS_SHOWN = 500, 600
_FIRST = "services-by-size"


class Example(NamedTuple):
    name: str
    question: str


@blueprint.get("/sparql")
def editor() -> str:
    name = text("example") or _FIRST
    examples = [Example(stored, _question(query)) for stored, query in engine().stored_queries().items()]
    query = engine().stored_query(name.rpartition("/")[2])
    someone = next((hit.id for hit in engine().directory.find_users("", size=1).shown), None)
    # An example is about a made-up user, who need not be in this workspace.
    if someone and "userId" in parameters(query) and engine().user("ada") is None:
        query = bind(query, {"userId": [Literal(someone)]})
    return render_template("sparql.html", examples=examples, chosen=name, query=query, nobody=someone is None)


def _question(query: str) -> str:
    return "".join(opening_comment(query).partition("?")[:2])


@blueprint.post("/sparql")
def run() -> Response | str:
    began, format = perf_counter(), text("format")
    result = engine().run_query(required("query"))
    table = _as_table(result)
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
        milliseconds=1e3 * (perf_counter() - began),
    )


def _as_table(result: QueryResult) -> Solutions:
    if isinstance(result, bool):
        return Solutions(["answer"], [(Literal(str(result).lower()),)])
    return Solutions(["subject", "property", "value"], [*result]) if isinstance(result, list) else result


def _value(term: Term | None) -> object:
    if isinstance(term, Literal) and term.datatype in NUMBERS:
        for kind in (int, float):
            try:
                return kind(term.text)
            except ValueError:
                continue
    return None if term is None else text_of(term)


def _shown(term: Term | None) -> tuple[str, str]:
    """Its kind and its text."""
    if isinstance(term, str):
        return "iri", short(term)
    text = term.text if term else ""
    kind = "number" if term and term.datatype in NUMBERS else "text"
    return kind, text if len(text) <= _CHARACTERS_SHOWN else text[:_CHARACTERS_SHOWN] + "…"
