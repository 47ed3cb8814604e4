"""The types of the plain dicts that the engine returns. The REST API sends them as they are."""

from typing import Any, Literal, NotRequired, TypedDict

Counts = dict[str, int]
"""How many there are of each kind, such as items or events."""


class ServiceInfo(TypedDict):
    id: str
    items: int
    events: int
    repeats: bool
    repeats_stated: bool


class WorkspaceInfo(TypedDict):
    """What a workspace holds. `context` has each context key with its known values."""

    format_version: int
    commits: int
    counts: Counts
    services: list[ServiceInfo]
    context: dict[str, list[str]]
    descriptors: list[str]
    store: NotRequired[str]


class PastImport(TypedDict):
    """An import that changed something. `names` are those of its first few files."""

    id: int
    time: str
    kind: str
    files: int
    names: list[str]
    created: Counts
    updated: Counts
    state: str


class UndoneImport(TypedDict):
    id: int
    kind: str
    removed: Counts
    restored: Counts
    kept: Counts
    notes: list[str]
    dry_run: bool


PinnedItem = TypedDict("PinnedItem", {"row": str, "place": int, "item": str, "from": str | None, "until": str | None})


class ExperimentSummary(TypedDict):
    name: str
    share: float
    set: dict[str, float | str]
    started: str
    running: bool


class Interval(TypedDict):
    """A figure and its confidence interval."""

    value: float
    low: float
    high: float


class ChoiceRates(TypedDict):
    """A rate is null while there is too little to estimate it from."""

    choices_per_user: Interval | None
    choices_per_impression: Interval | None


class ArmFigures(ChoiceRates):
    users: int
    choices: int
    impressions: int


ExperimentVerdict = Literal["too-early", "better", "worse", "no-difference"]


class ArmComparison(TypedDict):
    """`difference` is the treatment minus the control."""

    verdict: ExperimentVerdict
    summary: str
    confidence: float
    arms: dict[str, ArmFigures]
    difference: ChoiceRates


class ExperimentReport(ExperimentSummary, ArmComparison):
    notes: list[str]


class FailedForm(TypedDict):
    item: str
    form: str
    cause: str


class PreparedMedia(TypedDict):
    made: int
    known: int
    failed: list[FailedForm]
    notes: list[str]


class MediaStatus(TypedDict):
    local_variants: int
    made_variants: int
    cache_mb: float
    media_cache_mb: float
    pyav: bool
    forms: list[str]


class MergedUser(TypedDict):
    """How many of each were moved."""

    events: int
    preferences: int
    playlists: int


class ErasedUser(TypedDict):
    """`erased` counts the individuals of each class, and `notes` say what is left for the operator to do."""

    user: str
    erased: Counts
    links: int
    notes: list[str]


class UserData(TypedDict):
    """All that is known of a user. The first three are table rows, and the others list individuals by their IRIs."""

    user: dict[str, Any] | None
    events: list[dict[str, Any]]
    preferences: list[dict[str, Any]]
    stated: dict[str, dict[str, Any]]
    inferred: dict[str, dict[str, Any]]
    learned: dict[str, dict[str, Any]]
