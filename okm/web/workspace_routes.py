"""Looking after the workspace, and its tokens."""

from dataclasses import asdict
from typing import Annotated, Literal

from flask import Blueprint, Response, send_file
from msgspec import Meta, Struct
from werkzeug.exceptions import NotFound

from okm.model import Row, Token
from okm.operations.ranking_settings import RankingSetting
from okm.querying.result_formats import serialised
from okm.summaries import WorkspaceInfo
from okm.web.access import Role, engine
from okm.web.json_forms import JsonLd, SparqlResults
from okm.web.json_schemas import JsonForm
from okm.web.routes import JSON, Parameters, Routes
from okm.web.schemas import MEDIA_TYPES, DeletedCount
from okm.web.uploads import private_folder

blueprint = Blueprint("workspace", __name__)
route = Routes(blueprint)

_OCTETS = "application/octet-stream"


class ExportParameters(Parameters, kw_only=True):
    format: Literal["turtle", "rdfxml", "nquads", "jsonld"] = "turtle"
    stated: Annotated[bool, Meta(description="Leave out what is inferred or learned.")] = False


class StoredQuery(Parameters, kw_only=True):
    name: Annotated[str, Meta(pattern=r"^[A-Za-z0-9_-]+$", description="Such as usage-table. Others go to /sparql.")]
    bind: Annotated[dict[str, str] | None, Meta(description="Fill a VALUES block, as in bind.userId=42.")] = None


class SettingParameters(Parameters, kw_only=True):
    key: Annotated[str, Meta(description="Such as alpha, reward.skip, weight.genre or repeats.TV.")]
    value: Annotated[float | bool | None, Meta(description="null returns it to its default.")]


class Refresh(Parameters, kw_only=True):
    files: Annotated[bool, Meta(description="Also put this server's ontology and rule files in the store.")] = False
    dismiss: Annotated[bool, Meta(description="First forget the invalid edits that were set aside.")] = False


class NewToken(Parameters, kw_only=True):
    role: Role
    user: Annotated[str | None, Meta(description="For the role `user`: whose data it reaches.")] = None
    name: Annotated[str | None, Meta(description="What it is for.")] = None


class OneToken(Parameters, kw_only=True):
    id: str


class Validation(Struct):
    valid: bool
    individuals: int
    faults: list[str]


@route("GET /info")
def info() -> WorkspaceInfo:
    """Counts, services, and context dimensions with their values."""
    return engine().info()


@route("GET /export", gives=list(MEDIA_TYPES.values()))
def export(asked: ExportParameters) -> Response:
    """The published graphs, as RDF."""
    return Response(engine().export(**asked.given()), mimetype=MEDIA_TYPES[asked.format])


@route("GET /query", answer=SparqlResults | JsonLd | list[JsonLd])
def stored_query(asked: StoredQuery) -> Response:
    """Run a stored query. It gives SPARQL's JSON results, or for a graph, JSON-LD."""
    found = engine().run_query(engine().stored_query(asked.name), asked.bind)
    return Response(serialised(found, "json"), mimetype=JSON)


@route("GET /validation")
def validate() -> Validation:
    """Check everything that is stated against the shapes."""
    individuals, faults = engine().validate()
    return Validation(not faults, individuals, faults)


@route("GET /settings", answer=dict[str, RankingSetting])
def settings() -> dict[str, Row]:
    """The numbers that steer learning and ranking."""
    return {key: setting._asdict() for key, setting in engine().settings().items()}


@route("PUT /setting")
def set_(asked: SettingParameters) -> None:
    """Change one setting of learning or ranking."""
    engine().set(asked.key, None if asked.value is None else float(asked.value))


@route("GET /backup", gives=[_OCTETS])
def backup() -> Response:
    """A backup, for `okm restore`. Requests go on meanwhile."""
    with private_folder() as folder:
        engine().backup(path := folder / "okm-backup.zip")
        # The open file outlives its folder.
        return send_file(path.open("rb"), _OCTETS, as_attachment=True, download_name=path.name)


@route("POST /expire")
def expire() -> DeletedCount:
    """Erase the events that are past okm.toml's retention_days now. The server does so every hour."""
    return DeletedCount(engine().expire_events())


@route("POST /refresh")
def refresh(asked: Refresh) -> None:
    """Take up edits that were made straight in the store, and infer and learn again."""
    engine().refresh(files=asked.files, dismiss=asked.dismiss)


@route("GET /tokens")
def tokens() -> list[Token]:
    """The stored tokens, without their secrets."""
    return engine().tokens()


@route(
    "POST /tokens",
    answer=Annotated[Token, JsonForm("CreatedToken", {"token": str}, description="`token` is the secret.")],
)
def create_token(asked: NewToken) -> Row:
    """Make a token. This answer is the only place where it is shown."""
    secret, token = engine().create_token(**asked.given())
    return {"token": secret, **asdict(token)}


@route("DELETE /token")
def revoke_token(asked: OneToken) -> None:
    """Revoke a token, by its id."""
    if all(token.id != asked.id for token in engine().tokens()):
        raise NotFound("no token has that id")
    engine().revoke_token(asked.id)
