"""Events are kept for okm.toml's retention_days, and no longer."""

import math
import time
from collections import Counter

import numpy as np
import polars as pl

from okm.importers.batch import Batch
from okm.knowledge.arrays import instants
from okm.layout import PERSONAL_STATED
from okm.settings import Settings
from okm.terms import text_of
from okm.vocabulary import OKM, RDF

_DAY = 86_400


def cutoff(settings: Settings) -> float:
    """Events before this go. It moves at midnight UTC, so that the store is rewritten at most once a day."""
    return (time.time() // _DAY - settings.retention_days) * _DAY


def leave_out_expired(batch: Batch, settings: Settings) -> None:
    """Take the events that are too old out of an import, with the people and the contexts that only they name."""
    before, described = cutoff(settings), batch.change.descriptions
    if before == -math.inf:
        return
    timed = [
        iri for iri, said in described.items() if OKM.time in said.facts and OKM.Event in said.facts.get(RDF.type, ())
    ]
    times = instants(pl.Series([text_of(described[iri].facts[OKM.time][0]) for iri in timed], dtype=pl.String))
    going = {timed[at] for at in np.flatnonzero(times < before).tolist()}
    if not going:
        return
    report = batch.report
    report.created -= Counter(events=len(going))
    report.note(f"events left out, as older than retention_days ({settings.retention_days:g}): {len(going):,}")
    while going:
        named = {o for iri in going for values in described.pop(iri).facts.values() for o in values}
        named -= {o for said in described.values() for values in said.facts.values() for o in values}
        going = {
            iri
            for iri in described.keys() & named
            if (said := described[iri]).graph == PERSONAL_STATED
            if said.facts.keys() <= {RDF.type, OKM.id} or OKM.Situation in said.facts.get(RDF.type, ())
        }
