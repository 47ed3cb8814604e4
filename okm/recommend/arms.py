"""Puts each user in an arm of the running experiment, and answers them as that arm says."""

from dataclasses import dataclass, replace
from datetime import tzinfo
from hashlib import blake2b

from okm.knowledge.base import Knowledge
from okm.model import RequestParams
from okm.recommend.request import Request, resolved

CONTROL, TREATMENT = "control", "treatment"


@dataclass(frozen=True)
class Experiment:
    iri: str
    name: str
    share: float
    treatment: dict[str, str]
    """The values of settings by their keys, and perhaps a `method`."""
    started: str
    after: int
    """Its events have ordinals above this."""
    through: int | None
    """The ordinal of its last event, or None while it runs."""

    def arm_of(self, stored_id: str) -> str:
        """It depends on the name and the user alone, so it needs no write, and every server agrees on it."""
        digest = blake2b(f"{self.name}\n{stored_id}".encode(errors="replace"), digest_size=8).digest()
        return TREATMENT if int.from_bytes(digest) < self.share * 2**64 else CONTROL


class Experiments:
    def __init__(self, knowledge: Knowledge) -> None:
        self.by_name: dict[str, Experiment] = {}
        for iri, name, share, started, after, through, change in knowledge.view("experiments").sort("name").iter_rows():
            new = Experiment(iri, name, float(share), {}, started, int(after), through and int(through))
            key, _, value = (change or "").partition("=")
            self.by_name.setdefault(name, new).treatment.update({key: value} if key else {})
        self.running = next((one for one in self.by_name.values() if one.through is None), None)
        settings = (
            {key: value for key, value in self.running.treatment.items() if key != "method"} if self.running else {}
        )
        self.treated = knowledge.with_settings(settings)
        """The knowledge that answers the users of the treatment."""


def resolved_in_arm(knowledge: Knowledge, params: RequestParams, workspace_zone: tzinfo) -> Request:
    """`resolved`, under the running experiment. A request that names a method keeps it."""
    experiments = knowledge[Experiments]
    running = experiments.running
    if running is None or not isinstance(params.user, str):
        return resolved(knowledge, params, workspace_zone)
    arm = running.arm_of(knowledge.pseudonym(params.user))
    if arm == TREATMENT:
        knowledge = experiments.treated
        if not params.method and "method" in running.treatment:
            params = replace(params, method=running.treatment["method"])
    request = resolved(knowledge, params, workspace_zone)
    request.experiment = {"name": running.name, "arm": arm}
    return request
