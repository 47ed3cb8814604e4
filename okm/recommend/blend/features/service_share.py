"""How much of the user's history is in an item's service, so that one podcast does not displace years of films."""

import numpy as np

from okm.compiling import Vector, compiled
from okm.knowledge.arrays import NONE
from okm.recommend.blend.arithmetic import log
from okm.recommend.blend.batch import Batch
from okm.recommend.blend.catalogue_snapshot import CatalogueSnapshot
from okm.recommend.blend.crowd_usage import Usage
from okm.recommend.blend.feature import Column, Decay, Feature
from okm.recommend.blend.user_history import recent_events
from okm.recommend.blend.wording import Wording

_FEW = 1
# The size of a service counts half when the user has chosen from it this often.
_HALF_USES = 3


class ServiceShare(Feature):
    name = reason = "service"

    def __init__(self, usage: Usage, catalogue: CatalogueSnapshot) -> None:
        self._services = len(catalogue.in_id_order["services"])
        # An item that only a later event names must change nothing; see CatalogueVersion.
        is_counted = np.diff(catalogue.descriptor_starts) > 0
        is_counted[usage.ids] = True
        services = catalogue.service[is_counted]
        self._log_sizes = np.log1p(np.bincount(services[services != NONE], minlength=1)).astype(np.float32)
        if self._services > 1:
            self.columns = (Column("all", 1.0), Column("few", 0.0), Column("few_this_session", 0.5, Decay.HOURS))

    def fill(self, batch: Batch) -> None:
        _fill(batch, self.first_column, self.number, self._services, self._log_sizes)

    def explain(self, words: Wording, candidate: int, helps: bool, service: int, uses: int, /) -> str:
        if words.history_length == 1:
            return f"{words.term(service)}, {'as in' if uses else 'unlike'} the last choice"
        only = "" if helps or not uses else "only "
        return f"{words.term(service)}, as in {only}{uses:,} of the last {words.history_length:,} choices"


@compiled
def _fill(batch: Batch, column: int, feature: int, service_count: int, log_sizes: Vector) -> None:
    for request in batch.requests:
        # Among the items of one service, the service is no distinction.
        if request.service != NONE or not len(request.history):
            continue
        size = len(request.tables.repeats)
        lasting, latest, uses = np.zeros(size, np.float32), np.zeros(size, np.float32), np.zeros(size, np.int32)
        for event in request.history:
            lasting[event.service] += event.weight
            uses[event.service] += 1
        recent = recent_events(request)
        for at in range(len(recent)):
            latest[recent[at].service] += request.recent_shares[_FEW, at]
        # 0 stands for the user's chief service, so that only the others get this reason.
        chief = request.history[-1].service
        for event in request.history:
            chief = event.service if lasting[event.service] > lasting[chief] else chief
        most, usual = lasting[chief], latest[chief]
        for service in range(size):
            lasting[service] = log((lasting[service] * service_count + 2) / (most * service_count + 2))
            latest[service] -= usual
            # A fifth of the choices from a fifth of the items is no lack of interest in each of those.
            if service < len(log_sizes) and 0 <= chief < len(log_sizes):
                trust = uses[service] ** 2 / (uses[service] ** 2 + _HALF_USES**2)
                smaller = max(log_sizes[chief] - log_sizes[service], 0) * trust
                lasting[service] = min(lasting[service] + smaller, 0)
        candidates, values, evidence = request.candidates, request.values, request.evidence[feature]
        for at in range(len(candidates)):
            service = candidates[at].service
            if service != NONE:
                values[column, at] = lasting[service]
                values[column + 1, at] = values[column + 2, at] = latest[service]
                evidence[at, 0], evidence[at, 1] = service, uses[service]
