"""The okm method as one plain SPARQL query for each step, with a request's values filled in."""

from collections.abc import Iterable

from okm.delivery.ladder import adaptable
from okm.errors import InputError
from okm.querying.sparql_scan import tokens
from okm.rdf.terms import Literal
from okm.rdf.vocabulary import OKM
from okm.recommend.on_air import horizon
from okm.recommend.query_signal import request_bindings, time_literal
from okm.recommend.request import Request
from okm.sparql import Bindings, bind, parameters

_BEYOND_THE_QUERIES = (
    "recent",
    "supposed",
    "similar_to",
    "only",
    "without",
    "query",
    "mix",
    "explore",
    "contexts",
    "outputs",
    "among",
    "fields",
    "row",
)


def plain_query(request: Request, step: str) -> str:
    params = request.params
    if params.method not in (None, "okm"):
        raise InputError(
            f"the SPARQL query ranks as the okm method does, and not as {params.method!r}; leave method out"
        )
    if beyond := [name for name in _BEYOND_THE_QUERIES if getattr(params, name)]:
        raise InputError(f"the SPARQL query cannot express the option {beyond[0]!r}; leave it out")
    if params.with_ and params.together != "own":
        raise InputError(
            "the SPARQL query ranks for one user; set together to own, and the others count for rules only"
        )
    shown = request.cursor.shown if request.cursor else ()
    query = filled_in(request, request.knowledge.assets.query(f"recommend-{step}"), [*params.exclude, *shown])
    return without_limit(query) + f"LIMIT {params.limit}\n"


def filled_in(request: Request, query: str, excluded: Iterable[str], *, boosts: bool = True) -> str:
    """Bind the request's values into the query's VALUES blocks. An edited query need not have all of them."""
    blocks = parameters(query)
    facts = request.situation.facts.items()
    bindings: Bindings = {
        **request_bindings(request, blocks, {"horizon": time_literal(horizon(request))}),
        "property value": [(p, o) for p, values in facts if boosts or p != OKM.boosts for o in values],
        "excluded": [Literal(id) for id in excluded],
        "adaptable": sorted(adaptable()),
    }
    return bind(query, {block: rows for block, rows in bindings.items() if block in blocks})


def without_limit(query: str) -> str:
    """Remove a query's final LIMIT, since the request's own limit replaces it."""
    words = list(tokens(query))[-2:]
    return query[: words[0].start] if words and words[0].text.upper() == "LIMIT" else query + "\n"
