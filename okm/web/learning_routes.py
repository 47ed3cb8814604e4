"""Fitting, evaluating, and concept maps."""

from typing import Annotated, Any, Literal

from flask import Blueprint, Response
from msgspec import Meta, Struct

from okm.evaluation.evaluation_result import Evaluation
from okm.model import Row
from okm.recommend.blend.stored import Fit
from okm.recommend.methods.concept_map.stored_maps import Concept, Link, Prediction, Resolved
from okm.recommend.methods.mmedia2u.least_squares import LeastSquaresFit
from okm.web.access import Role, engine
from okm.web.privacy import known_user, named_user
from okm.web.routes import JSON, Parameters, Routes, accepted
from okm.web.schemas import DeletedCount, Limit, OfUser
from okm.web.uploads import private_folder

blueprint = Blueprint("learning", __name__)
route = Routes(blueprint)

_REPORTS = (JSON, "text/html")


class EvaluationParameters(Parameters, kw_only=True):
    step: Literal["services", "contents"] | None = None
    method: Annotated[list[str] | None, Meta(description="Only these, beside the baselines.")] = None
    holdout: Annotated[float | None, Meta(description="Hold out this share of each user's events.")] = None
    since: Annotated[str | None, Meta(description="Or everyone's events from this time on.")] = None
    folds: Annotated[int | None, Meta(description="Or each of so many random parts in turn.")] = None
    limit: Annotated[int | None, Meta(description="The length of each list.")] = None
    sample: Annotated[int | None, Meta(description="The most requests to ask in each step.")] = None
    seed: int | None = None


class CorpusParameters(OfUser, kw_only=True):
    corpus: Annotated[str, Meta(description="catalogue, histories, text or personal; to delete, also notes.")]


class Documents(CorpusParameters, kw_only=True):
    text: Annotated[list[str], Meta(description="For the corpus `text`: its documents.")] = []  # noqa: RUF012


class NoteParameters(OfUser, kw_only=True):
    text: Annotated[list[Annotated[str, Meta(max_length=20_000)]], Meta(max_length=20)]


class ConceptParameters(OfUser, kw_only=True):
    concept: Annotated[str, Meta(description="A label, an abbreviation or an IRI.")]
    limit: Limit = 20


class Ratings(OfUser, kw_only=True):
    rating: Annotated[dict[str, float] | None, Meta(description="Such as rating.hiking=5.")] = None
    limit: Limit = 20


class Text(Parameters, kw_only=True):
    text: str


class BuiltMap(Struct):
    edges: int


@route("POST /learn", answer=Fit)
def learn() -> Row:
    """Fit the blend's weights now."""
    return engine().learn().to_json()


@route("POST /evaluate", answer=Evaluation, gives=_REPORTS)
def evaluate(asked: EvaluationParameters) -> Response | Row:
    """Measure each method on the workspace's own history. It may take minutes, and changes nothing."""
    found = engine().evaluate(methods=asked.method or (), **asked.given("method"))
    return found.to_json() if accepted(_REPORTS) == JSON else Response(found.to_html(), mimetype="text/html")


@route("POST /mmedia2u", answer=LeastSquaresFit)
def fit_mmedia2u() -> Row:
    """Fit the weights of the method mmedia2u, by least squares."""
    return engine().fit_mmedia2u()._asdict()


@route("DELETE /mmedia2u")
def reset_mmedia2u() -> None:
    """Forget the fitted weights of mmedia2u, and go back to the paper's."""
    engine().reset_mmedia2u()


@route("POST /concepts/map")
def build_map(asked: Documents) -> BuiltMap:
    """Learn a concept map from a corpus, and store it."""
    with private_folder() as folder:
        paths = [folder / f"text[{at}].txt" for at in range(len(asked.text))]
        for path, text in zip(paths, asked.text, strict=True):
            path.write_text(text, "utf-8")
        return BuiltMap(engine().build_concept_map(asked.corpus, *paths, user=asked.user))


@route("DELETE /concepts/map")
def drop_map(asked: CorpusParameters) -> DeletedCount:
    """Remove a stored map, or the notes that users supplied."""
    return DeletedCount(engine().drop_concept_map(asked.corpus, user=asked.user))


@route("POST /concepts/notes", Role.APPLICATION, Role.USER, answer=list[Concept])
def add_notes(asked: NoteParameters) -> list[Row]:
    """Add a user's own texts to their personal map. The concepts that they name are kept, and the texts are not."""
    return [concept._asdict() for concept in engine().add_notes(named_user(asked), *asked.text)]


@route("GET /concepts/related", Role.APPLICATION, answer=list[Link])
def related(asked: ConceptParameters) -> list[Row]:
    """What goes with a concept: for everyone, or for one user."""
    links = engine().related_concepts(asked.concept, user=asked.user and known_user(asked))
    return [link._asdict() for link in links[: asked.limit]]


@route("GET /concepts/predictions", Role.APPLICATION, answer=list[Prediction])
def predictions(asked: Ratings) -> list[Row]:
    """Predict ratings of further concepts, from a user's interests or from given ratings."""
    found = engine().predict_concepts(asked.user and known_user(asked), ratings=asked.rating)
    return [prediction._asdict() for prediction in found[: asked.limit]]


@route("GET|POST /concepts/resolve", Role.APPLICATION, answer=list[Resolved])
def resolve(asked: Text) -> list[dict[str, Any]]:
    """Which concepts the words of a text mean."""
    return [found.to_json() for found in engine().resolve_concepts(asked.text)]
