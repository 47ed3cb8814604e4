"""Editing the ontology, and reasoning over it."""

from typing import Annotated, Any, Literal

from flask import Blueprint, Response
from msgspec import Meta, Struct

from okm.editing.audit import Audit
from okm.editing.review import Review
from okm.web.access import engine
from okm.web.routes import Parameters, Routes
from okm.web.schemas import MEDIA_TYPES
from okm.web.uploads import uploaded

blueprint = Blueprint("ontology", __name__)
route = Routes(blueprint)


class OntologyExportParameters(Parameters, kw_only=True):
    format: Literal["turtle", "rdfxml"] = "turtle"
    individuals: Annotated[bool, Meta(description="Also services, items, values and users.")] = False
    events: Annotated[bool, Meta(description="Also the individuals and their past events.")] = False


class Timed(Parameters, kw_only=True):
    timeout: Annotated[float | None, Meta(description="Seconds for each call on HermiT.")] = None


class Diff(Parameters, kw_only=True):
    add: Annotated[bool, Meta(description="The body holds additions, not the whole ontology.")] = False
    users: Annotated[int | None, Meta(description="Compare the answers of at most so many users.")] = None


class Apply(Diff, kw_only=True):
    allow_removals: Annotated[bool, Meta(description="Go on although axioms are removed or replaced.")] = False
    timeout: Annotated[float | None, Meta(description="Seconds for each call on HermiT.")] = None


class Rollback(Timed, kw_only=True):
    version: Annotated[int | None, Meta(description="By default, the one before the current one.")] = None


class Samples(Timed, kw_only=True):
    samples: Annotated[int | None, Meta(description="How many contexts to compare the rules on.")] = None


class OntologyVersion(Struct):
    version: int
    time: str
    by: str


@route("GET /ontology", gives=[MEDIA_TYPES["turtle"], MEDIA_TYPES["rdfxml"]])
def export(asked: OntologyExportParameters) -> Response:
    """The ontology and its rules, as one file for Protégé."""
    return Response(engine().export_ontology(**asked.given()), mimetype=MEDIA_TYPES[asked.format])


@route("POST /ontology/diff", answer=Review, upload=True)
def diff(asked: Diff) -> dict[str, Any]:
    """What the body, an OWL or RDF file, would change, and for whom. It writes nothing."""
    with uploaded("owl") as path:
        return engine().diff_ontology(path, **asked.given()).to_json()


@route("POST /ontology/apply", answer=Review, upload=True)
def apply(asked: Apply) -> dict[str, Any]:
    """Check the body with the shapes and HermiT, then make it the ontology."""
    with uploaded("owl") as path:
        return engine().apply_ontology(path, **asked.given()).to_json()


@route("GET /ontology/versions")
def versions() -> list[OntologyVersion]:
    """The versions of the ontology. The last is the current one."""
    return [OntologyVersion(one.number, one.time, one.message) for one in engine().ontology_versions()]


@route("POST /ontology/rollback", answer=Review)
def rollback(asked: Rollback) -> dict[str, Any]:
    """Return to an earlier version. Events and other data stay."""
    return engine().rollback_ontology(**asked.given()).to_json()


@route("POST /reason", answer=Audit)
def reason(asked: Samples) -> dict[str, Any]:
    """Check and classify the ontology with HermiT, and compare it with the compiled rules."""
    return engine().reason(**asked.given()).to_json()
