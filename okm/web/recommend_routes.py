"""Recommendations, situations and explanations."""

from dataclasses import replace
from functools import partial
from typing import Annotated, Any, Literal

from flask import Blueprint, Response, send_file
from msgspec import Meta, Struct

from okm.batch.table_answers import in_batches
from okm.errors import InputError
from okm.explanation_model import Explanation, TracedFact
from okm.model import Answer, RequestParams, Step
from okm.web import schemas
from okm.web.access import Role, caller, engine
from okm.web.answer_batches import answer_with_others
from okm.web.hints import HINTS, with_hints
from okm.web.json_forms import Situation
from okm.web.privacy import is_confined, permitted, presenter, shown_answer, shown_context, whose
from okm.web.routes import JSON, Parameters, Routes, accepted, in_json, json_response, shapes
from okm.web.uploads import private_folder

blueprint = Blueprint("recommendations", __name__)
route = Routes(blueprint)

ASKERS = (Role.APPLICATION, Role.USER)
SYNTAXES = {schemas.MEDIA_TYPES[syntax]: syntax for syntax in ("jsonld", "turtle")}
ANSWERS = (JSON, *SYNTAXES)
M3U = "audio/x-mpegurl"
PLAYABLE = (*ANSWERS, M3U)


class Explained(schemas.RecommendParameters, kw_only=True):
    item: Annotated[str | None, Meta(description="The content. By default, the `service` is explained.")] = None


class OneStep(schemas.RecommendParameters, kw_only=True):
    step: Literal["services", "contents"]


_OneRequest = Annotated[dict[str, Any], schemas.RecommendParameters]


class AllUsers(schemas.RecommendParameters, kw_only=True):
    step: Literal["services", "contents"] | None = None
    format: Literal["parquet", "csv", "jsonl"] = "jsonl"


class SituationExplanation(Struct):
    situation: Situation
    facts: list[TracedFact]
    notes: list[str]


class Requests(Parameters, kw_only=True):
    requests: Annotated[list[_OneRequest], Meta(max_length=1_000, description="Each as one request's JSON body.")]
    step: Literal["services", "contents"] | None = None


def rendered(answer: Answer, step: Step | None) -> Response:
    answer, media_type = shown_answer(answer), accepted(ANSWERS if step == "services" else PLAYABLE)
    if media_type == JSON:
        response = json_response(answer.to_json())
    elif media_type == M3U:
        response = Response(engine().answer_as_m3u(answer), content_type=f"{M3U}; charset=utf-8")
    else:
        response = Response(engine().answer_as_rdf(step, answer, SYNTAXES[media_type]), mimetype=media_type)
    response.headers.extend([("Accept-CH", HINTS), ("Vary", f"Accept, {HINTS}")])
    return response


def _answer(step: Step | None, asked: schemas.RecommendParameters) -> Answer:
    params = RequestParams(whose(asked.user), **with_hints(permitted(asked)))
    if params.user is None and asked.recent is None and not params.similar_to:
        raise InputError("give the parameter `user`, or else `recent` or `similar_to`; any id will do for a new user")
    # A user's own token changes what the engine may show, so such a request shares no batch.
    return engine().answer(step, params) if caller().user is not None else answer_with_others(engine(), step, params)


@route("GET|POST /recommendations", *ASKERS, answer=Answer, gives=PLAYABLE)
def both(asked: schemas.RecommendParameters) -> Response:
    """Rank the services, then the contents of the first."""
    return rendered(_answer(None, asked), None)


@route("GET|POST /recommendations/services", *ASKERS, answer=Answer, gives=ANSWERS)
def services(asked: schemas.RecommendParameters) -> Response:
    """Rank the services."""
    return rendered(_answer("services", asked), "services")


@route("GET|POST /recommendations/contents", *ASKERS, answer=Answer, gives=PLAYABLE)
def contents(asked: schemas.RecommendParameters) -> Response:
    """Rank the contents of one service, or of the whole catalogue."""
    return rendered(_answer("contents", asked), "contents")


@route("POST /requests", Role.APPLICATION, answer=list[Answer])
def requests(asked: Requests) -> list[dict[str, Any]]:
    """Answer many requests, in order."""
    param_sets, answers = [], []
    try:
        for given in asked.requests:
            one = schemas.RecommendParameters.of(in_json(given, shapes(schemas.RecommendParameters)))
            param_sets.append(RequestParams(**one.given()))
    except InputError as error:
        raise InputError(f"requests[{len(param_sets)}]: {error}") from error
    try:
        for answer in in_batches(param_sets, partial(engine().answer_all, asked.step)):
            answers.append(shown_answer(answer).to_json())
    except InputError as error:
        raise InputError(f"requests[{len(answers)}]: {error}") from error
    return answers


@route("GET|POST /recommendations/all-users", gives=["application/octet-stream"])
def all_users(asked: AllUsers) -> Response:
    """Every known user's list as one file, with a row for each result."""
    if asked.user or asked.cursor:
        raise InputError("this is for all users; leave out `user` and `cursor`")
    with private_folder() as folder:
        answers = engine().answers(asked.step, all_users=True, **asked.given("step", "format", "user"))
        engine().write_answers(asked.step, answers, path := folder / f"recommendations.{asked.format}")
        # The open file outlives its folder.
        return send_file(path.open("rb"), "application/octet-stream", as_attachment=True, download_name=path.name)


@route("GET|POST /recommendations/sparql", gives=["application/sparql-query"])
def as_query(asked: OneStep) -> Response:
    """A plain SPARQL query that ranks as the `okm` method does for this request."""
    text = engine().sparql(asked.step, asked.user, **asked.given("step", "user"))
    return Response(text, mimetype="application/sparql-query")


@route("GET|POST /situation", *ASKERS)
def situation(asked: schemas.SituationParameters) -> Situation:
    """The context dimensions: given, sensed and inferred."""
    return shown_context(engine().situation(whose(asked.user), **with_hints(permitted(asked))))


@route("GET|POST /situation/explanation", Role.APPLICATION, answer=SituationExplanation)
def situation_explained(asked: schemas.SituationParameters) -> dict[str, Any]:
    """The situation, and each of its facts with its origin or its rule."""
    found, grounds, notes = engine().explain_situation(asked.user, **with_hints(permitted(asked)))
    return {"situation": found, "facts": [ground.to_json() for ground in grounds], "notes": notes}


@route("GET|POST /explanation", *ASKERS, answer=Explanation)
def explanation(asked: Explained) -> dict[str, Any]:
    """Why a request shows a content or a service, or why it does not."""
    found = engine().explain(whose(asked.user), asked.item, **with_hints(permitted(asked, "item")))
    present = presenter(found.situation)
    result, ahead = found.result and present(found.result), [*map(present, found.outranked_by)]
    found = replace(found, situation=shown_context(found.situation), result=result, outranked_by=ahead)
    if is_confined():
        # The facts behind a rule name who else is there, and how old they are.
        found = replace(found, barred=[cause._replace(because=()) for cause in found.barred], boosted=())
    return found.to_json()
