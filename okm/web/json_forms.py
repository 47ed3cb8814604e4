"""The JSON of table rows, and of the engine's types whose `to_json` gives more or less than their fields."""

from collections.abc import Collection, Sequence
from typing import Annotated, Any, Literal

from okm import model
from okm.evaluation.evaluation_result import Evaluation
from okm.evaluation.findings import MethodFindings, StepFindings
from okm.evaluation.metrics import MEASURES, Estimate
from okm.explanation_model import Explanation, TracedFact
from okm.importers.report import Report
from okm.importers.tables import events, identifiers, items, preferences, users, variants
from okm.model import Page, Row
from okm.recommend.blend.stored import Fit, Key
from okm.recommend.methods.concept_map.stored_maps import Link, Resolved
from okm.web.json_schemas import JsonForm

ContextValue = str | float | bool | list[str | float]
Situation = dict[str, ContextValue]

# Every other column of a table is text.
_NUMBERS = (
    *("rating", "count", "played_seconds", "played_ms", "position", "duration_seconds", "latitude", "longitude"),
    *("min_age", "birth_year", "weight", "kbps", "width", "height", "fps"),
)
_TYPES: dict[str, Any] = {
    **dict.fromkeys(_NUMBERS, float),
    **dict.fromkeys(("with", "group", "knows", "available_in", "activity"), str | list[str]),
    "value": str | float,
    "embedding": list[float],
    "context": Situation,
}


def _given_row(name: str, columns: Sequence[str], description: str, example: Row) -> JsonForm:
    """A row as a caller sends it. As in a file, an id may be a number and a number may be text. Null clears a key."""
    kinds = {column: _TYPES.get(column, str) | str | float | None for column in columns}
    return JsonForm(name, kinds, optional=columns, is_open=True, description=description, example=example)


def _stored_row(name: str, columns: Sequence[str], always: Collection[str]) -> JsonForm:
    """A row as okm gives it back. It has only the columns that have a value."""
    kinds = {column: _TYPES.get(column, str) for column in columns}
    return JsonForm(name, kinds, optional=set(columns) - set(always), is_open=True)


_EVENT = _given_row(
    "EventInput",
    (*events.UNDERSTOOD, "played_ms", *identifiers.TRACKING, "with", "context"),
    "An event needs a user, and an item or a service. `with` lists the users who were there. "
    "Any other key is a context dimension, as in `context`.",
    {"user": "ada", "service": "TV", "action": "select", "place": "home"},
)
_ITEM = _given_row(
    "ItemInput",
    items.UNDERSTOOD,
    "An item needs an id. Any other key is a descriptor field.",
    {"id": "i-robot", "title": "I, Robot", "service": "TV", "genre": ["science fiction"]},
)
_VARIANT = _given_row(
    "VariantInput",
    variants.UNDERSTOOD,
    "One form in which an item can be delivered.",
    {"item": "i-robot", "modality": "video", "url": "https://media.example/i-robot.mp4"},
)
_USER = _given_row("UserInput", users.UNDERSTOOD, "A user needs an id.", {"id": "ada", "name": "Ada"})
_PREFERENCE = _given_row(
    "PreferenceInput",
    preferences.UNDERSTOOD,
    "A stated liking or dislike. Any other key is a condition.",
    {"user": "ada", "field": "genre", "value": "comedy", "weight": 0.8},
)

EventInput = Annotated[Row, _EVENT]
ItemInput = Annotated[Row, _ITEM]
VariantInput = Annotated[Row, _VARIANT]
UserInput = Annotated[Row, _USER]
PreferenceInput = Annotated[Row, _PREFERENCE]

StoredItem = Annotated[Row, _stored_row("Item", items.UNDERSTOOD, ["id"])]
StoredVariant = Annotated[Row, _stored_row("Variant", variants.UNDERSTOOD, ["item", "modality", "url"])]
StoredUser = Annotated[Row, _stored_row("User", users.UNDERSTOOD, ["id"])]
StoredPreference = Annotated[Row, _stored_row("Preference", ("id", *preferences.UNDERSTOOD), ["id", "user", "value"])]

ItemPage = Annotated[Page, JsonForm("ItemPage", {"rows": list[StoredItem]})]
UserPage = Annotated[Page, JsonForm("UserPage", {"rows": list[StoredUser]})]

_Weight = Annotated[Key, JsonForm("BlendWeight", {"about": str | None, "weight": float})]
_RESULT_EXTRAS = ("airing", "episode_title", "resume_seconds", "fields")

JSON_FORMS: dict[type, JsonForm] = {
    # A method's `outputs` are given as further keys.
    model.Result: JsonForm(drops=["outputs"], optional=_RESULT_EXTRAS, is_open=True),
    model.Answer: JsonForm(adds={"situation": Situation}, optional=["services", "experiment"]),
    model.Home: JsonForm(adds={"situation": Situation}, optional=["experiment"]),
    TracedFact: JsonForm(
        adds={"fact": str}, drops=["name", "value"], optional=["origin", "rule", "meaning", "because"]
    ),
    # The keys of its result are given beside its own.
    Explanation: JsonForm(
        adds={
            "situation": Situation,
            "verdict": str,
            "score": float | None,
            "reasons": list[model.Reason],
            "delivery": model.Delivery | None,
        },
        drops=["result"],
        is_open=True,
    ),
    Report: JsonForm("ImportReport"),
    Fit: JsonForm(adds={"fitted": list[str], "weights": list[_Weight]}, drops=["basis"]),
    Evaluation: JsonForm(adds={"confidence": float}),
    StepFindings: JsonForm(adds={"reference": str}),
    MethodFindings: JsonForm(
        adds={**dict.fromkeys(MEASURES, Estimate), "verdict": Literal["worse", "better", "unclear"] | None},
        drops=["measures"],
    ),
    Link: JsonForm("RelatedConcept"),
    Resolved: JsonForm("ResolvedWords"),
}

_Term = Annotated[
    Row,
    JsonForm(
        "SparqlTerm", dict.fromkeys(("type", "value", "datatype", "xml:lang"), str), optional=["datatype", "xml:lang"]
    ),
]
_Head = Annotated[Row, JsonForm("SparqlHead", {"vars": list[str]}, optional=["vars"])]
_Solutions = Annotated[Row, JsonForm("SparqlSolutions", {"bindings": list[dict[str, _Term]]})]
SparqlResults = Annotated[
    Row,
    JsonForm(
        "SparqlResults",
        {"head": _Head, "results": _Solutions, "boolean": bool},
        optional=["results", "boolean"],
        description="SPARQL 1.1 Query Results JSON: `results` for a SELECT query, and `boolean` for an ASK query.",
    ),
]
JsonLd = Annotated[
    Row,
    JsonForm(
        "JsonLd",
        {"@context": Row, "@graph": list[Row], "@id": str},
        optional=["@context", "@graph", "@id"],
        is_open=True,
    ),
]
