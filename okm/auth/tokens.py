"""Access tokens. Only their hashes are stored, in the system graph, which no query or export reaches."""

import secrets
from datetime import UTC, datetime
from hashlib import sha256

from okm.errors import InputError, nearest
from okm.importers.import_batch import ImportBatch
from okm.importers.report import ImportOptions
from okm.knowledge.base import Knowledge
from okm.knowledge.dependencies import REBUILD, UNCHANGED, Outcome
from okm.knowledge.log import LOG, TOKENS, Log, commit_iri
from okm.knowledge.people import People
from okm.knowledge.reader import Reader
from okm.knowledge.views import RowChange
from okm.model import Role, Token
from okm.rdf.layout import SYSTEM, TOKEN_IRIS
from okm.rdf.terms import Literal, Quad, Term
from okm.rdf.vocabulary import RDF
from okm.tables.cells import cell_of
from okm.workspace import Workspace
from okm.writing.change import Change

_TOKEN = LOG + "Token"


def digest(secret: str) -> str:
    # A secret has 256 random bits, so neither a salt nor a slow hash would add anything.
    return sha256(secret.encode(errors="replace")).hexdigest()


class Tokens:
    """The valid tokens. One whose user no longer exists is not valid. `create` and `revoke` update this cache."""

    def __init__(self, knowledge: Knowledge) -> None:
        self.by_digest: dict[str, Token] = {}
        knowledge.depend_on(TOKENS)
        people = knowledge.follow(People, self._on_users).by_iri
        for subject, _ in knowledge.reader.subjects_with(RDF.type, [_TOKEN], [SYSTEM]):
            facts = knowledge.log.facts(subject)
            person = people.get(facts.get("user", ""))
            if person or "user" not in facts:
                role, user = Role(facts["role"]), person.id if person else None
                self.by_digest[facts["sha256"]] = Token(facts["id"], role, user, facts.get("name"), facts["created"])

    def _on_users(self, change: RowChange) -> Outcome:
        """Of all changes to users, only a removal matters."""
        return UNCHANGED if set(change.old["user"]) <= set(change.new["user"]) else REBUILD


def authenticate(workspace: Workspace, secret: str) -> Token | None:
    """Every HTTP request comes here, so a known token is found without waiting for a turn."""
    known = workspace.peek(Tokens)
    if known and (token := known.by_digest.get(digest(secret))):
        return token
    with workspace.turn() as knowledge:
        return knowledge[Tokens].by_digest.get(digest(secret))


def create(workspace: Workspace, role: str, user: str | None, name: str | None) -> tuple[str, Token]:
    if role not in list(Role):
        raise InputError(f"{role!r} is not a role; {nearest(str(role), map(str, Role))}")
    if (role == Role.USER) != bool(user):
        raise InputError("a token of the role 'user' is for one user, and no other token is; name both or neither")
    for label, text in (("user", user), ("name", name)):
        try:
            if cell_of(text) != (text or ""):
                raise ValueError("must be text")
        except ValueError as error:
            raise InputError(f"{label} {error}") from None
    secret, id = "okm_" + secrets.token_urlsafe(32), secrets.token_hex(6)
    now = datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    texts = {"id": id, "role": str(role), "name": name, "created": now, "sha256": digest(secret)}
    facts: dict[str, Term] = {RDF.type: _TOKEN, **{LOG + key: Literal(text) for key, text in texts.items() if text}}
    with workspace.turn(writes=True) as knowledge:
        batch = ImportBatch(knowledge, workspace.settings, "users", ImportOptions())
        if user:
            # By IRI, so that erasing the user takes the token too.
            facts[LOG + "user"] = batch.individual("user", user)
        batch.change.message = "create a token"
        batch.change.system_add = {(_subject(id), p, o, SYSTEM) for p, o in facts.items()}
        workspace.gate.write(batch.change)
        token = Token(id, Role(role), knowledge.pseudonym(user) if user else None, name or None, now)
        knowledge[Tokens].by_digest[digest(secret)] = token
    return secret, token


def revoke(workspace: Workspace, id: str) -> Token:
    with workspace.turn(writes=True) as knowledge:
        known = knowledge[Tokens].by_digest
        for hashed, token in known.items():
            if id == token.id or digest(id) == hashed:
                stored = set(knowledge.reader.about([_subject(token.id)], [SYSTEM]))
                workspace.gate.write(Change("revoke a token", system_remove=stored))
                return known.pop(hashed)
    raise InputError("no token has that id; `okm token list` shows them")


def revoke_as_in(workspace: Workspace, later: Reader, made_at: int) -> int:
    """After a restore, revoke the tokens that were revoked since the backup, and return how many.

    `later` is the store that is being replaced, and `made_at` is the backup's commit. Nothing is revoked unless that
    store holds a later state of the same workspace.
    """
    with workspace.turn(writes=True) as knowledge:
        first, log = commit_iri(1), Log(later)
        if log.facts(first).get("stamp") != knowledge.log.facts(first).get("stamp"):
            return 0
        if log.head().sequence <= made_at:
            return 0
        here, there = (
            {s for s, _ in of.subjects_with(RDF.type, [_TOKEN], [SYSTEM])} for of in (knowledge.reader, later)
        )
        workspace.gate.write(
            Change("revoke a token", system_remove=set(knowledge.reader.about(here - there, [SYSTEM])))
        )
    return len(here - there)


def of_user(knowledge: Knowledge, iri: str) -> set[Quad]:
    """The stored facts of a user's tokens. They must go with the user, or they would work for a new user of that id."""
    held = knowledge.reader.subjects_with(LOG + "user", [iri], [SYSTEM])
    return set(knowledge.reader.about([subject for subject, _ in held], [SYSTEM]))


def _subject(id: str) -> str:
    return TOKEN_IRIS + id
