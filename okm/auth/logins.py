"""Log-ins to the admin UI. They are kept in the system graph, so all servers of a store see a log-in or log-out."""

import hmac
import secrets
import time
from enum import StrEnum

from okm.auth.tokens import Tokens, digest
from okm.knowledge.base import Knowledge
from okm.knowledge.log import LOG
from okm.model import Role, Token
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


SESSION_SECONDS = 12 * 3_600
SECONDS = {Pass.SESSION: SESSION_SECONDS, Pass.LINK: 15 * 60}


class Logins:
    """Get it as `engine.logins`. A pass is a secret that stands for an admin token, which is named by its digest."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace

    def admin_tokens(self) -> dict[str, Token]:
        """The stored tokens that may log in, by their digests."""
        with self._workspace.turn() as knowledge:
            return {held: token for held, token in knowledge[Tokens].by_digest.items() if token.role == Role.ADMIN}

    def new_session(self, token_digest: str) -> str:
        return self._begin(Pass.SESSION, token_digest)

    def new_link(self, token_digest: str) -> str:
        return self._begin(Pass.LINK, token_digest)

    def token_of(self, session: str, token_digests: list[str]) -> str | None:
        """Which of these tokens a session stands for. So a session ends when its token is revoked."""
        with self._workspace.turn() as knowledge:
            return _token_of(knowledge, Pass.SESSION, session, token_digests)

    def redeem(self, link: str, token_digests: list[str]) -> str | None:
        """A session in exchange for a link."""
        # The link is checked once before the write lock is taken, so that a wrong guess holds up no write.
        with self._workspace.turn() as knowledge:
            if not _token_of(knowledge, Pass.LINK, link, token_digests):
                return None
        with self._workspace.turn(writes=True) as knowledge:
            if not (token_digest := _token_of(knowledge, Pass.LINK, link, token_digests)):
                return None
            secret, quads = _new(Pass.SESSION, token_digest)
            used = set(knowledge.reader.about([_subject(Pass.LINK, link)], [SYSTEM]))
            self._workspace.gate.write(Change("log in", system_add=quads, system_remove=used))
        return secret

    def end(self, session: str) -> None:
        with self._workspace.turn(writes=True) as knowledge:
            stored = set(knowledge.reader.about([_subject(Pass.SESSION, session)], [SYSTEM]))
            self._workspace.gate.write(Change("log out", system_remove=stored))

    def _begin(self, kind: Pass, token_digest: str) -> str:
        with self._workspace.turn(writes=True) as knowledge:
            secret, quads = _new(kind, token_digest)
            self._workspace.gate.write(Change("log in", system_add=quads, system_remove=_expired(knowledge)))
        return secret


def _token_of(knowledge: Knowledge, kind: Pass, secret: str, token_digests: list[str]) -> str | None:
    facts = knowledge.log.facts(_subject(kind, secret))
    if not facts or int(facts["loginExpires"]) < time.time():
        return None
    return next((held for held in token_digests if facts["loginSeal"] == _seal(secret, held)), None)


def _new(kind: Pass, token_digest: str) -> tuple[str, set[Quad]]:
    secret = secrets.token_urlsafe(32)
    facts: dict[str, Term] = {
        RDF.type: _LOGIN,
        _EXPIRES: integer(int(time.time()) + SECONDS[kind]),
        LOG + "loginSeal": Literal(_seal(secret, token_digest)),
    }
    return secret, {(_subject(kind, secret), p, o, SYSTEM) for p, o in facts.items()}


def _seal(secret: str, token_digest: str) -> str:
    """Tie a pass to its token. OKM_TOKEN may be weak, so its plain hash, which could confirm a guess, is not stored."""
    return hmac.new(secret.encode(errors="replace"), token_digest.encode(), "sha256").hexdigest()


def _expired(knowledge: Knowledge) -> set[Quad]:
    reader = knowledge.reader
    held = [subject for subject, _ in reader.subjects_with(RDF.type, [_LOGIN], [SYSTEM])]
    over = [subject for subject, end in reader.values_of(held, _EXPIRES, [SYSTEM]) if int(text_of(end)) < time.time()]
    return set(reader.about(over, [SYSTEM]))


def _subject(kind: Pass, secret: str) -> str:
    return f"{BASE}system/{kind}/{digest(secret)}"
