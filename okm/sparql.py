"""SPARQL text: binding parameters into a query, and vetting a query that okm did not write."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import takewhile
from typing import Any

from okm.errors import QueryError
from okm.rdf.sparql_vetting import NO_FETCHING, explained, refuse_fetching
from okm.rdf.terms import Term, written
from okm.rdf.vocabulary import PREFIXES

Bindings = Mapping[str, Iterable[Term | Sequence[Term]] | None]

MAX_QUERY_CHARACTERS = 200_000
IS_UPDATE = "this is an update, and queries only read; run it with `okm update`, or POST it as `update`"

# Comments, strings, IRIs and escapes in names may hold anything, so a scan of SPARQL must step over them whole.
# A string that is never closed runs as far as it can, or each quote in it would start the search again.
OPAQUE = "|".join(
    [
        r"#[^\n\r]*+",
        r'"""(?>[^"\\]++|\\.|"(?!""))*+(?:""")?',
        r"'''(?>[^'\\]++|\\.|'(?!''))*+(?:''')?",
        r'"(?>[^"\\\n]++|\\.)*+"?',
        r"'(?>[^'\\\n]++|\\.)*+'?",
        r'<[^<>"{}|^`\\\x00-\x20]*+>',
        r"\\['#]",
    ]
)
_GAP = r"(?>\s|#[^\n\r]*+)"
_VALUES = re.compile(
    rf"{OPAQUE}|(?<![\w?$:@-])VALUES{_GAP}*+(?P<names>[?$]\w++|\((?>[?$\w]|{_GAP})*+\)){_GAP}*+"
    rf"\{{(?>{OPAQUE}|[^{{}}])*+\}}",
    re.DOTALL | re.IGNORECASE,
)
_DECLARATION = re.compile(rf"{_GAP}*+(?:BASE|PREFIX{_GAP}*+([\w.-]*+):){_GAP}*+<[^<>]*+>", re.IGNORECASE)
# Matches nothing. An empty VALUES block would say the same, but rdflib fails on one.
_NOTHING = PREFIXES["okm"] + "nothing"


def bind(query: str, bindings: Bindings) -> str:
    """Replace the rows of each VALUES block that `bindings` names; None takes the block out.

    A block is named by its variables: "user", or "property value". VALUES at the top of a group is the one
    way of passing parameters on which all stores agree.
    """
    blocks = {names: _block(names.split(), rows) for names, rows in bindings.items()}
    unused = set(blocks)

    def replace(found: re.Match[str]) -> str:
        names = _names(found)
        unused.discard(names)
        return blocks.get(names, found[0])

    bound = _VALUES.sub(replace, query)
    if unused:
        raise QueryError(f"the query has no VALUES block for ?{min(unused).replace(' ', ' ?')}")
    return bound


def parameters(query: str) -> set[str]:
    """The names of the query's VALUES blocks."""
    return {_names(found) for found in _VALUES.finditer(query) if found["names"]}


def opening_comment(query: str) -> str:
    """The comment lines that a query starts with, as one line of text."""
    comments = takewhile(lambda line: line.startswith("#"), query.splitlines())
    return " ".join(line.lstrip("# ") for line in comments)


def _names(block: re.Match[str]) -> str:
    return " ".join(re.findall(r"\w+", re.sub(_GAP, " ", block["names"] or "")))


def _block(names: list[str], rows: Iterable[Any] | None) -> str:
    if rows is None:
        return ""
    if len(names) == 1:
        return f"VALUES ?{names[0]} {{ {' '.join(map(_term, rows)) or written(_NOTHING)} }}"
    lines = [" ".join(map(_term, row)) for row in rows] or [" ".join([written(_NOTHING)] * len(names))]
    return f"VALUES (?{' ?'.join(names)}) {{ ({') ('.join(lines)}) }}"


def _term(term: Term) -> str:
    """Write a term for a query.

    rdflib expands tabs and \\u escapes before it parses, even after a backslash, so those are escaped.
    """
    text = written(term)
    if isinstance(term, str):
        return text
    return text.replace("\t", "\\t").replace("\\U", "\\\\U00000055").replace("\\u", "\\\\U00000075")


def with_prefixes(query: str, base: str | None = None) -> str:
    """Declare okm's usual prefixes, on the first line so that line numbers hold. The query's own win."""
    query, own, at = query.removeprefix("\ufeff"), set(), 0
    while found := _DECLARATION.match(query, at):
        own.add(found[1])
        at = found.end()
    used = [name for name in PREFIXES if f"{name}:" in query and name not in own]
    declared = "".join(f"PREFIX {name}: <{PREFIXES[name]}> " for name in used)
    return (f"BASE <{base}> " if base else "") + declared + query


def vetted(query: str) -> Any:
    """The algebra of a query that only reads and fetches nothing, as both rdflib and Oxigraph parse it."""
    from pyparsing import ParseBaseException
    from rdflib.plugins.sparql.algebra import translateQuery
    from rdflib.plugins.sparql.parser import parseQuery

    if len(query) > MAX_QUERY_CHARACTERS:
        raise QueryError(f"the query is longer than {MAX_QUERY_CHARACTERS:,} characters")
    # rdflib expands these escapes before parsing and the store does not, so the two could read different queries.
    if re.search(r"\\(?:u00|U000000)(?:0[aAdD]|2[27]|3[eE]|5[cC])", query):
        raise QueryError('write quotes, backslashes and line ends as \\", \\\\ and \\n, not as \\u escapes')
    try:
        tree = parseQuery(query)
        if any(node.name == "ServiceGraphPattern" for node in nodes(tree)):
            raise QueryError(NO_FETCHING.format("SERVICE"))
        algebra = translateQuery(tree).algebra
    except ParseBaseException as error:
        raise QueryError(_syntax_fault(query, error.lineno, str(error))) from error
    except RecursionError as error:
        raise QueryError("the query is nested too deeply; flatten its expressions") from error
    except QueryError:
        raise
    except Exception as error:  # rdflib raises a bare Exception for an unknown prefix
        raise QueryError(f"the query is not valid SPARQL: {error}") from error
    with explained(query):
        refuse_fetching(query)
    return algebra


def _syntax_fault(query: str, line: int, cause: str) -> str:
    if re.search(r"\b(INSERT|DELETE|LOAD|CLEAR|DROP)\b", re.sub(OPAQUE, " ", query), re.IGNORECASE):
        return IS_UPDATE
    return f"line {line}: the query is not valid SPARQL: {cause.partition('  (at char')[0]}"


def nodes(tree: Any) -> Iterator[Any]:
    """Every named node of an rdflib parse tree or algebra."""
    from pyparsing import ParseResults
    from rdflib.plugins.sparql.parserutils import CompValue

    pending = [tree]
    while pending:
        node = pending.pop()
        if isinstance(node, CompValue):
            yield node
            # rdflib hangs the translated pattern of an EXISTS on an attribute.
            pending += [*dict.values(node), vars(node).get("graph")]
        elif isinstance(node, list | tuple | ParseResults):
            pending += list(node)
