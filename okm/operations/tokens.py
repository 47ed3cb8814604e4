"""Access tokens. Only their hashes are stored, in the system graph, which no query or export reaches."""

import secrets
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum
from hashlib import sha256

from okm.errors import InputError, nearest
from okm.knowledge.base import Knowledge
from okm.knowledge.log import LOG
from okm.layout import SYSTEM
from okm.terms import Literal, Quad
from okm.vocabulary import BASE, RDF
from okm.workspace import Workspace
from okm.writing.change import Change

_TOKEN = LOG + "Token"


class Role(StrEnum):
    ADMIN = "admin"
    APPLICATION = "application"
    USER = "user"
    SPARQL = "sparql"


@dataclass(frozen=True)
class Token:
    """What is known of a token. Its secret is not."""

    id: str
    role: Role
    user: str | None = None
    name: str | None = None
    created: str | None = None


def digest(secret: str) -> str:
    # A secret has 256 random bits, so neither a salt nor a slow hash would add anything.
    return sha256(secret.encode(errors="replace")).hexdigest()


def by_digest(knowledge: Knowledge) -> dict[str, Token]:
    """`knowledge[by_digest]` holds every token. Whoever writes one keeps it in step."""
    found = {}
    for subject, _ in knowledge.reader.subjects_with(RDF.type, [_TOKEN], [SYSTEM]):
        facts = knowledge.log.facts(subject)
        found[facts["sha256"]] = Token(
            facts["id"], Role(facts["role"]), facts.get("user"), facts.get("name"), facts["created"]
        )
    return found


def create(workspace: Workspace, role: str, user: str | None, name: str | None) -> tuple[str, Token]:
    if role not in list(Role):
        raise InputError(f"{role!r} is not a role; {nearest(str(role), map(str, Role))}")
    if (role == Role.USER) != bool(user):
        raise InputError("a token of the role 'user' is for one user, and no other token is; name both or neither")
    secret = "okm_" + secrets.token_urlsafe(32)
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    token = Token(secrets.token_hex(6), Role(role), user or None, name or None, now)
    with workspace.turn(writes=True) as knowledge:
        workspace.gate.write(Change("create a token", system_add=_quads(digest(secret), token)))
        knowledge[by_digest][digest(secret)] = token
    return secret, token


def revoke(workspace: Workspace, id: str) -> Token:
    with workspace.turn(writes=True) as knowledge:
        known = knowledge[by_digest]
        for hashed, token in known.items():
            if id == token.id or digest(id) == hashed:
                workspace.gate.write(Change("revoke a token", system_remove=_quads(hashed, token)))
                return known.pop(hashed)
    raise InputError("no token has that id; `okm token list` shows them")


def _quads(hashed: str, token: Token) -> set[Quad]:
    subject, facts = f"{BASE}system/token/{token.id}", {**vars(token), "sha256": hashed}
    stated = {(subject, LOG + name, Literal(str(value)), SYSTEM) for name, value in facts.items() if value}
    return {(subject, RDF.type, _TOKEN, SYSTEM), *stated}
