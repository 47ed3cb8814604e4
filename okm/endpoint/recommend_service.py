"""SERVICE okm:recommend, which gives the default ranking inside a query.

Before the query runs, each such block is answered here and replaced by a VALUES block of its results. So no SERVICE
reaches the store, and no connection is opened.
"""

from collections.abc import Iterator
from itertools import takewhile
from typing import Any, NamedTuple

import pyoxigraph as ox

from okm.errors import ForbiddenQueryError, InputError, QueryError, nearest
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Catalogue, Services
from okm.knowledge.fields import Fields, Values
from okm.knowledge.people import People
from okm.model import RequestParams
from okm.querying.sparql_scan import QUERY_FORMS, SparqlToken, is_variable, tokens
from okm.rdf.terms import INTEGER, Literal, Term, integer, text_of, triple_from_oxigraph
from okm.rdf.vocabulary import OKM, PREFIXES, RDFS, short
from okm.recommend import steps
from okm.recommend.answer_rdf import ANSWER
from okm.recommend.request import resolved
from okm.sparql import MAX_QUERY_CHARACTERS, bind
from okm.workspace import Workspace

MAX_RESULTS = 1_000
"""For all the blocks of one query together."""

_SERVICE, _LIMIT = OKM.iri + "recommend", OKM.iri + "limit"
_REASONS = RDFS.iri + "comment"
_INPUTS = {
    ANSWER.answersUser: "user",
    OKM.service: "service",
    OKM.time: "time",
    OKM.iri + "with": "with_",
    _LIMIT: "limit",
}
_OUTPUTS = (ANSWER.recommends, ANSWER.scores, ANSWER.ranksAt, _REASONS)
# A block is read as Turtle, in which each variable is written as an IRI that starts with this.
_VARIABLE = "urn:okm:variable:"


class _Block(NamedTuple):
    start: int
    end: int
    pairs: list[tuple[str, Term]]
    """Each property of the block with its value."""


def with_recommendations(workspace: Workspace, query: str, *, public: bool) -> str:
    """The query with the results in place of its blocks. A `public` caller may see no user, and is refused."""
    if len(query) > MAX_QUERY_CHARACTERS or "service" not in query.lower():
        return query
    parts, done, room = [], 0, MAX_RESULTS
    for block in _blocks(query):
        if public:
            raise ForbiddenQueryError("SERVICE okm:recommend ranks from what users did, so it takes the admin token")
        try:
            with workspace.turn() as knowledge:
                params = _params(knowledge, block)
                if (room := room - params.limit) < 0:
                    raise InputError(f"one query may ask for {MAX_RESULTS:,} results in all; lower okm:limit")
                values = _results(workspace, knowledge, block, params)
        except InputError as error:
            raise _refusal(query, block.start, str(error)) from None
        # The line ends are kept, so that a later error names the right line.
        parts += [query[done : block.start], f"{{ {values} }}", "\n" * query.count("\n", block.start, block.end)]
        done = block.end
    return "".join([*parts, query[done:]])


def _blocks(query: str) -> Iterator[_Block]:
    """Any other SERVICE is left as it is, to be refused with the rest of what would fetch."""
    words = list(tokens(query))
    prologue = " ".join(takewhile(lambda text: text.upper() not in QUERY_FORMS, (word.text for word in words)))
    for at, word in enumerate(words[:-3]):
        if word.text.upper() != "SERVICE":
            continue
        name = at + 1 + (words[at + 1].text.upper() == "SILENT")
        if words[name + 1].text != "{" or _iri(prologue, words[name].text) != _SERVICE:
            return
        closing = next((other for other in range(name + 2, len(words)) if words[other].depth == word.depth), None)
        if closing is None:
            raise _refusal(query, word.start, "its } is missing")
        try:
            yield _Block(word.start, words[closing].end, _pairs(query, prologue, words[name + 1 : closing + 1]))
        except SyntaxError as error:
            cause = str(error).partition(": ")[2] or str(error)
            raise _refusal(
                query, word.start, f"it takes properties of one subject, and nothing else ({cause})"
            ) from None


def _iri(prologue: str, name: str) -> Term | None:
    try:
        return _triples(f"{prologue} [] a {name} .")[0][2]
    except SyntaxError:
        return None


def _pairs(query: str, prologue: str, braced: list[SparqlToken]) -> list[tuple[str, Term]]:
    parts, done = [], braced[0].end
    for word in filter(is_variable, braced):
        parts += [query[done : word.start], f"<{_VARIABLE}{word.text[1:]}>"]
        done = word.end
    body = "".join([*parts, query[done : braced[-1].start]])
    triples = _triples(f"{prologue}\n{body}\n{'' if braced[-2].text in ('.', '{') else '.'}")
    if len({subject for subject, _, _ in triples}) > 1:
        raise SyntaxError("it has several")
    return [(property, value) for _, property, value in triples]


def _triples(turtle: str) -> list[tuple[str, str, Term]]:
    return [triple_from_oxigraph(quad.triple) for quad in ox.parse(turtle, ox.RdfFormat.TURTLE)]


def _variable(term: Term) -> str | None:
    return term.removeprefix(_VARIABLE) if isinstance(term, str) and term.startswith(_VARIABLE) else None


def _params(knowledge: Knowledge, block: _Block) -> RequestParams:
    dimensions = {field.property: key for key, field in knowledge[Fields].context.items()}
    options: dict[str, Any] = {}
    context: dict[str, list[str]] = {}
    for property, value in block.pairs:
        if property not in (*_INPUTS, *_OUTPUTS, *dimensions):
            known = map(short, (*_INPUTS, *_OUTPUTS, *dimensions))
            raise InputError(f"it has no property {short(property)}; {nearest(short(property), known)}")
        if (property in _OUTPUTS) != bool(_variable(value)):
            wanted = "a variable" if property in _OUTPUTS else "a value, and not a variable"
            raise InputError(f"{short(property)} takes {wanted}")
        if property in dimensions:
            name = knowledge[Values].name(value) if isinstance(value, str) else value.text
            context.setdefault(dimensions[property], []).append(name)
        elif (option := _INPUTS.get(property)) == "with_":
            options.setdefault(option, []).append(_id(knowledge, value))
        elif option in options:
            raise InputError(f"{short(property)} is given twice")
        elif option == "limit":
            if not (isinstance(value, Literal) and value.datatype == INTEGER):
                raise InputError(f"okm:limit takes a whole number, not {text_of(value)!r}")
            options[option] = int(value.text[:20])
        elif option:
            options[option] = _id(knowledge, value)
    has_reasons = any(property == _REASONS for property, _ in block.pairs)
    return RequestParams(
        **options, context={key: "|".join(names) for key, names in context.items()}, reasons=has_reasons
    )


def _id(knowledge: Knowledge, value: Term) -> str:
    """A user or a service may be given by its id or by its IRI."""
    if isinstance(value, Literal):
        return value.text
    if person := knowledge[People].by_iri.get(value):
        return person.id
    if service := knowledge[Services].ids.get(knowledge.services.get(value)):
        return service
    raise InputError(f"{short(value)} is no user and no service; give an id in quotes")


def _results(workspace: Workspace, knowledge: Knowledge, block: _Block, params: RequestParams) -> str:
    """The answer, as a VALUES block."""
    outputs = {name: property for property, value in block.pairs if (name := _variable(value))}
    if not outputs:
        raise InputError("it gives nothing back; add `okm:recommends ?item`")
    rows = []
    for rank, result in enumerate(steps.recommend_contents(resolved(knowledge, params, workspace.zone)).results, 1):
        terms: dict[str, Term] = {
            ANSWER.recommends: knowledge.items.keys[knowledge[Catalogue].by_id[result.id]],
            ANSWER.scores: Literal(repr(result.score), PREFIXES["xsd"] + "double"),
            ANSWER.ranksAt: integer(rank),
            _REASONS: Literal(result.reasons[0].text if result.reasons else ""),
        }
        row = tuple(terms[property] for property in outputs.values())
        rows.append(row if len(row) > 1 else row[0])
    block_of_no_rows = f"VALUES (?{' ?'.join(outputs)}) {{ }}"
    return bind(block_of_no_rows, {" ".join(outputs): rows}) if rows else block_of_no_rows + " FILTER (false)"


def _refusal(query: str, start: int, cause: str) -> QueryError:
    return QueryError(f"line {query.count(chr(10), 0, start) + 1}: SERVICE okm:recommend: {cause}")
