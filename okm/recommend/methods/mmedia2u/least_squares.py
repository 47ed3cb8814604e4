"""Fits MMedia2U's three weights to the events by least squares, as its paper did to a gold standard."""

from datetime import datetime
from typing import NamedTuple

import numpy as np

from okm.errors import InputError
from okm.knowledge.arrays import NONE, Floats
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Catalogue
from okm.knowledge.fields import Parameters
from okm.knowledge.history import History
from okm.knowledge.log import Touched
from okm.rdf.layout import PERSONAL_LEARNED
from okm.rdf.terms import Quad, decimal
from okm.rdf.vocabulary import OKM
from okm.recommend.methods.mmedia2u.context_similarity import DIMENSIONS, Mmedia2u, user_context, weights
from okm.workspace import Workspace

_FITTED = OKM.iri + "leastSquaresValue"
_FEWEST, _MOST = 10, 10_000
# For each chosen content, this many random contents of its service are sampled as negatives.
_NEGATIVE_SAMPLES = 10


class LeastSquaresFit(NamedTuple):
    fitted: dict[str, float]
    """The fitted weights, scaled to the same sum as the paper's."""
    used: dict[str, float]
    """The weights in effect. They differ from the fitted ones where the operator has set a weight."""
    events: int
    explained: float
    """R² on the rows that were fitted."""


def fit(workspace: Workspace) -> LeastSquaresFit:
    from scipy.optimize import nnls

    with workspace.turn(writes=True) as knowledge:
        similarities, liked, events = _rows(workspace, knowledge)
        # Centring takes the place of an intercept, which would not change any ranking.
        similarities, liked = similarities - similarities.mean(axis=0), liked - liked.mean()
        found, residual = nnls(similarities, liked)
        if not found.sum() > 1e-9:
            raise InputError("the context of making tells nothing of what users chose; the weights stay as they are")
        rows = [knowledge[Parameters].rows[f"mmedia2u.{name}_weight"] for name in DIMENSIONS]
        values = (found / found.sum() * sum(float(row["default"]) for row in rows)).round(4).tolist()
        pairs = zip(rows, values, strict=True)
        _store(workspace, {(row["term"], _FITTED, decimal(value), PERSONAL_LEARNED) for row, value in pairs})
        explained = round(float(1 - residual**2 / (liked @ liked)), 4)
        return LeastSquaresFit(dict(zip(DIMENSIONS, values, strict=True)), dict(knowledge[weights]), events, explained)


def forget(workspace: Workspace) -> bool:
    """Delete the fitted weights, and return whether there were any."""
    with workspace.turn(writes=True):
        return _store(workspace, set())


def _store(workspace: Workspace, quads: set[Quad]) -> bool:
    stored = set(workspace.knowledge.reader.rule_facts([_FITTED], [PERSONAL_LEARNED]))
    if stored != quads:
        touched = Touched()
        touched.add("term", (quad[0] for quad in stored ^ quads))
        workspace.gate.publish("fit mmedia2u", stored - quads, quads - stored, touched)
    return bool(stored)


def _rows(workspace: Workspace, knowledge: Knowledge) -> tuple[Floats, Floats, int]:
    """The similarities in each dimension, whether each row was liked, and how many events gave the rows."""
    catalogue, signal, events = knowledge[Catalogue], knowledge[Mmedia2u], knowledge[History].everyone()
    events = events[(events["item"] != NONE) & (events["situation"] != NONE) & (events["reward"] != 0)]
    events = events[np.argsort(events["ordinal"])][-_MOST:]
    if len(events) < _FEWEST:
        raise InputError(
            f"fitting needs {_FEWEST} events on contents with a time or a context, and there are {len(events)}; "
            "import more events"
        )
    facts: dict[int, dict[str, list[str]]] = {}
    for iri, _, property, value in knowledge.view("situations").sort("value").iter_rows():
        facts.setdefault(knowledge.situations.get(iri), {}).setdefault(property, []).append(value)
    services = catalogue.service[events["item"]].tolist()
    offered = {code: catalogue.of_service(code) for code in set(services)}
    offered = {code: items[np.argsort(catalogue.rank[items])] for code, items in offered.items()}
    random, rows, liked = np.random.default_rng(0), [], []
    for event, service in zip(events, services, strict=True):
        month = None if np.isnan(event["time"]) else datetime.fromtimestamp(event["time"], workspace.zone).month
        at = user_context(knowledge, facts.get(int(event["situation"]), {}), month)
        others = random.choice(offered[service], _NEGATIVE_SAMPLES * int(event["reward"] > 0))
        items = np.append(event["item"], others[others != event["item"]])
        row, shares = np.zeros((len(items), len(DIMENSIONS))), at.shares(dict.fromkeys(DIMENSIONS, 1.0))
        for name, values in signal.similarities(at, items).items():
            row[:, DIMENSIONS.index(name if name in DIMENSIONS else "time")] += shares[name] * values
        rows.append(row)
        liked.append((np.arange(len(items)) == 0) * float(event["reward"] > 0))
    return np.concatenate(rows), np.concatenate(liked), len(events)
