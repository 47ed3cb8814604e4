"""The shapes of requests and answers that several routes share."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from okm.model import MAX_LIMIT, Row
from okm.records.stored_rows import MAX_PAGE
from okm.web.routes import Parameters

MEDIA_TYPES = {
    "turtle": "text/turtle",
    "rdfxml": "application/rdf+xml",
    "nquads": "application/n-quads",
    "jsonld": "application/ld+json",
}

_Value = str | int | float | bool
UserParameter = Annotated[str | None, Meta(description="A user's id. A user's own token need not give it.")]
TimeParameter = Annotated[
    str | int | float | None, Meta(description="Such as 2027-01-04T18:30+01:00. By default, now.")
]
ContextParameter = Annotated[
    dict[str, _Value | list[_Value] | None] | None,
    Meta(description="Such as context.place=home. /api/v1/info lists the keys."),
]
WithParameter = Annotated[
    list[str] | None, Meta(description="Other users who are present. Not for a user's own token.")
]
DescriptorFilter = dict[str, _Value | list[_Value]] | None
Limit = Annotated[int, Meta(ge=1, le=MAX_LIMIT, description="How many results.")]
Share = Annotated[float, Meta(ge=0, le=1)]


class OfUser(Parameters, kw_only=True):
    user: UserParameter = None


class SituationParameters(OfUser, kw_only=True):
    time: TimeParameter = None
    context: ContextParameter = None
    with_: WithParameter = None


class SelectionParameters(SituationParameters, kw_only=True):
    service: Annotated[str | None, Meta(description="Only this service's contents.")] = None
    exclude: Annotated[list[str] | None, Meta(description="Ids to leave out of this answer.")] = None
    only: Annotated[DescriptorFilter, Meta(description="Only such contents, as in only.genre=comedy.")] = None
    without: Annotated[DescriptorFilter, Meta(description="No such contents.")] = None
    query: Annotated[
        str | None, Meta(description="Only what this stored query returns. Not for a user's own token.")
    ] = None
    mix: Annotated[str | None, Meta(description="Mix the kinds of this field, such as genre.")] = None


class RankingParameters(SelectionParameters, kw_only=True):
    among: Annotated[list[str] | None, Meta(description="Rank these ids and no others.")] = None
    fields: Annotated[list[str] | None, Meta(description="Item columns to give with each result.")] = None
    row: Annotated[str | None, Meta(description="One row of the home page, such as trending.")] = None
    until: Annotated[str | int | float | None, Meta(description="Also offer what becomes available by then.")] = None
    method: Annotated[str | None, Meta(description="How to rank, such as blend or okm.")] = None
    recent: Annotated[list[str] | None, Meta(description="Items just used, as by a visitor. Not stored.")] = None
    supposed: Annotated[
        dict[str, str] | list[list[str]] | None,
        Meta(description="Feedback that counts in this answer and is not stored, as in supposed.ITEM=dislike."),
    ] = None
    similar_to: Annotated[list[str] | None, Meta(description="Items that the results should be like.")] = None
    together: Annotated[
        Literal["average", "least-misery", "own"] | None, Meta(description="How the tastes of `with` count.")
    ] = None
    explore: Annotated[Share | None, Meta(description="The share of the results that are picked at random.")] = None
    reasons: Annotated[bool, Meta(description="False leaves them out, which is quicker.")] = True
    contexts: Annotated[list[str] | None, Meta(description="For comer: the context keys that count.")] = None
    outputs: Annotated[list[str] | None, Meta(description="For comer: what each result should also tell.")] = None


class RecommendParameters(RankingParameters, kw_only=True):
    limit: Limit = 10
    cursor: Annotated[str | None, Meta(description="The `next` of the page before.")] = None


class Deleted(Struct):
    """Whether there was anything to delete."""

    deleted: bool


class DeletedCount(Struct):
    deleted: int


class RefusedRow(Struct):
    index: int
    detail: str


class Problem(Struct):
    """RFC 9457 problem details. Where rows are refused, `errors` gives the `index` and `detail` of each."""

    type: str
    title: str
    status: int
    detail: str
    errors: list[RefusedRow] = []


class Paged(Parameters, kw_only=True):
    limit: Annotated[int, Meta(ge=1, le=MAX_PAGE)] = 100
    cursor: Annotated[str | None, Meta(description="The `next` of the page before.")] = None


def listed(body: Row | list[Row]) -> list[Row]:
    """Routes that take a list of rows also accept a single row."""
    return body if isinstance(body, list) else [body]
