"""Events are kept for okm.toml's retention_days, and no longer."""

import math
import time
from collections import Counter
from collections.abc import Iterable
from itertools import compress

import numpy as np
import polars as pl
from numpy.typing import NDArray

from okm.importers.import_batch import ImportBatch
from okm.knowledge.arrays import instants
from okm.rdf.layout import PERSONAL_STATED
from okm.rdf.terms import Term, text_of
from okm.rdf.vocabulary import OKM, RDF
from okm.settings import Settings
from okm.writing.change import NewEvents

_DAY = 86_400


def cutoff(settings: Settings) -> float:
    """Events before this go. It moves at midnight UTC, so that the store is rewritten at most once a day."""
    return (time.time() // _DAY - settings.retention_days) * _DAY


def leave_out_expired(batch: ImportBatch, settings: Settings) -> None:
    """Take the events that are too old out of an import, with the people and the contexts that only they name."""
    before, described = cutoff(settings), batch.change.descriptions
    if before == -math.inf:
        return
    events = batch.change.events
    listed = {
        iri: said.facts.get(OKM.time, ())
        for iri, said in described.items()
        if OKM.Event in said.facts.get(RDF.type, ())
    }
    going = set(compress(listed, _expired(listed.values(), before)))
    count, named = len(going), set[Term]()
    for at, (table, places, rows) in enumerate(events):
        expired = _expired(table.column(OKM.time), before)
        if expired.any():
            gone, kept = table.only(np.flatnonzero(expired).tolist()), np.flatnonzero(~expired).tolist()
            events[at] = NewEvents(table.only(kept), places, [rows[row] for row in kept])
            count += len(gone)
            named.update(*map(gone.values, gone.columns))
    if not count:
        return
    report = batch.report
    report.created -= Counter(events=count)
    batch.expired += count
    # A long import comes here once for each part, and gets one note for them all.
    cause = f"events left out, as older than retention_days ({settings.retention_days:g})"
    report.notes[:] = [*(note for note in report.notes if not note.startswith(cause)), f"{cause}: {batch.expired:,}"]
    named_by_events = {term for new in events for property in new.table.columns for term in new.table.values(property)}
    while going or named:
        named |= {o for iri in going for values in described[iri].facts.values() for o in values}
        batch.leave_out(going)
        named -= {o for said in described.values() for values in said.facts.values() for o in values}
        going = {
            iri
            for iri in described.keys() & named - named_by_events
            if (said := described[iri]).graph == PERSONAL_STATED
            if said.facts.keys() <= {RDF.type, OKM.id} or OKM.Situation in said.facts.get(RDF.type, ())
        }
        named = set()


def _expired(times: Iterable[tuple[Term, ...]], before: float) -> NDArray[np.bool_]:
    return instants(pl.Series([text_of(time[0]) if time else None for time in times], dtype=pl.String)) < before
