"""Log-ins to the admin UI. They are kept in the system graph, so every server of a store knows them, and their end."""

import hmac
import secrets
import time
from enum import StrEnum

from okm.auth.tokens import digest
from okm.knowledge.base import Knowledge
from okm.knowledge.log import LOG
from okm.rdf.layout import SYSTEM
from okm.rdf.terms import Literal, Quad, Term, integer, text_of
from okm.rdf.vocabulary import BASE, RDF
from okm.workspace import Workspace
from okm.writing.change import Change

_LOGIN = LOG + "Login"
_EXPIRES = LOG + "loginExpires"


class Pass(StrEnum):
    SESSION = "session"
    LINK = "link"
    """Good for starting one session."""


SECONDS = {Pass.SESSION: 12 * 3_600, Pass.LINK: 15 * 60}


def begin(workspace: Workspace, kind: Pass, token_digest: str) -> str:
    """A new secret, which stands for the token with this digest."""
    with workspace.turn(writes=True) as knowledge:
        secret, quads = _new(kind, token_digest)
        workspace.gate.write(Change("log in", system_add=quads, system_remove=_expired(knowledge)))
    return secret


def grantor(knowledge: Knowledge, kind: Pass, secret: str, token_digests: list[str]) -> str | None:
    """Which of the tokens a secret stands for. So a pass ends with its token, whether that is stored or given."""
    facts = knowledge.log.facts(_subject(kind, secret))
    if not facts or int(facts["loginExpires"]) < time.time():
        return None
    return next((held for held in token_digests if facts["loginSeal"] == _seal(secret, held)), None)


def redeem(workspace: Workspace, link: str, token_digests: list[str]) -> str | None:
    """A session in exchange for a link. A stranger's guess waits for no write."""
    with workspace.turn() as knowledge:
        if not grantor(knowledge, Pass.LINK, link, token_digests):
            return None
    with workspace.turn(writes=True) as knowledge:
        if not (token_digest := grantor(knowledge, Pass.LINK, link, token_digests)):
            return None
        secret, quads = _new(Pass.SESSION, token_digest)
        used = set(knowledge.reader.about([_subject(Pass.LINK, link)], [SYSTEM]))
        workspace.gate.write(Change("log in", system_add=quads, system_remove=used))
    return secret


def end(workspace: Workspace, secret: str) -> None:
    with workspace.turn(writes=True) as knowledge:
        stored = set(knowledge.reader.about([_subject(Pass.SESSION, secret)], [SYSTEM]))
        workspace.gate.write(Change("log out", system_remove=stored))


def _new(kind: Pass, token_digest: str) -> tuple[str, set[Quad]]:
    secret = secrets.token_urlsafe(32)
    facts: dict[str, Term] = {
        RDF.type: _LOGIN,
        _EXPIRES: integer(int(time.time()) + SECONDS[kind]),
        LOG + "loginSeal": Literal(_seal(secret, token_digest)),
    }
    return secret, {(_subject(kind, secret), p, o, SYSTEM) for p, o in facts.items()}


def _seal(secret: str, token_digest: str) -> str:
    """OKM_TOKEN may be guessable, so nothing is stored by which a guess could be checked without the secret."""
    return hmac.new(secret.encode(errors="replace"), token_digest.encode(), "sha256").hexdigest()


def _expired(knowledge: Knowledge) -> set[Quad]:
    reader = knowledge.reader
    held = [subject for subject, _ in reader.subjects_with(RDF.type, [_LOGIN], [SYSTEM])]
    over = [subject for subject, end in reader.values_of(held, _EXPIRES, [SYSTEM]) if int(text_of(end)) < time.time()]
    return set(reader.about(over, [SYSTEM]))


def _subject(kind: Pass, secret: str) -> str:
    return f"{BASE}system/{kind}/{digest(secret)}"
