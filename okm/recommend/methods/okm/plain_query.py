"""The okm method as one plain SPARQL query for each step, with a request's values filled in."""

import re
from datetime import UTC, datetime

from okm.delivery.ladder import adaptable
from okm.errors import InputError
from okm.rdf.terms import DATE_TIME, Literal
from okm.recommend.on_air import horizon
from okm.recommend.request import Request
from okm.sparql import Bindings, bind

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
)


def plain_query(request: Request, step: str) -> str:
    ask, situation = request.ask, request.situation
    if ask.method not in (None, "okm"):
        raise InputError(f"the SPARQL query ranks as the okm method does, and not as {ask.method!r}; leave method out")
    if beyond := [name for name in _BEYOND_THE_QUERIES if getattr(ask, name)]:
        raise InputError(f"the SPARQL query cannot express the option {beyond[0]!r}; leave it out")
    if ask.with_ and ask.together != "own":
        raise InputError(
            "the SPARQL query ranks for one user; set together to own, and the others count for rules only"
        )
    user = Literal(request.knowledge.pseudonym(ask.user or ""))
    bindings: Bindings = {
        "userId": [user],
        "property value": [(p, o) for p, values in situation.facts.items() for o in values],
        "excluded": [Literal(id) for id in (*ask.exclude, *(request.cursor.shown if request.cursor else ()))],
    }
    if step == "contents":
        ends = (request.until, horizon(request))
        until, last_start = (Literal(datetime.fromtimestamp(end, UTC).isoformat(), DATE_TIME) for end in ends)
        bindings = {
            **bindings,
            "adaptable": sorted(adaptable()),
            "serviceId": [Literal(ask.service or "")],
            "time until": [(request.moment.literal, until)],
            "time horizon": [(request.moment.literal, last_start)],
        }
    query = bind(request.knowledge.reader.text(f"recommend-{step}"), bindings)
    return re.sub(r"LIMIT \d+\s*$", f"LIMIT {ask.limit}\n", query)
