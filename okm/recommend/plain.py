"""The okm method as one plain SPARQL query for each step, with a request's values filled in."""

import re
from datetime import UTC, datetime

from okm.recommend.request import Request
from okm.sparql import Bindings, bind
from okm.terms import DATE_TIME, Literal
from okm.vocabulary import CONTEXT


def plain_query(request: Request, step: str) -> str:
    ask, situation = request.ask, request.situation
    user = Literal(ask.user or "")
    bindings: Bindings = {
        "userId": [user],
        "property value": [(p, o) for p, values in situation.facts.items() for o in values],
        "excluded": map(Literal, [*ask.exclude, *(request.cursor.shown if request.cursor else ())]),
    }
    if step == "contents":
        until = Literal(datetime.fromtimestamp(request.until, UTC).isoformat(), DATE_TIME)
        bandwidths = situation.facts.get(CONTEXT.bandwidth_kbps, ())
        bindings = {
            **bindings,
            "userId serviceId time until": [(user, Literal(ask.service or ""), request.moment.literal, until)],
            "limit kbpsAllowed": [(CONTEXT.bandwidth_kbps, kbps) for kbps in bandwidths],
        }
    query = bind(request.knowledge.reader.text(f"recommend-{step}"), bindings)
    return re.sub(r"LIMIT \d+\s*$", f"LIMIT {ask.limit}\n", query)
