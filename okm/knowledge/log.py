"""The commit log, in the system graph: what each commit touched, so that caches can follow."""

import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from okm.errors import WorkspaceError
from okm.knowledge.reader import Reader
from okm.rdf.layout import FORMAT_VERSION, SYSTEM
from okm.rdf.terms import DATE_TIME, Literal, Quad, Term, integer, text_of
from okm.rdf.vocabulary import BASE

LOG = BASE + "system#"
WORKSPACE = LOG + "workspace"

# A view's key is one of these. A part belongs to a user, as a presence or a schedule's entry does.
# "term" stands for all else: services, values, fields, settings.
KINDS = ("term", "user", "part", "item", "situation", "commit")
# Markers that caches can depend on. This one is touched when a fact changes that the rules for situations read.
BACKGROUND = "background"
# Touched when another process has written to a shared store, and when that write made or revoked a token.
ELSEWHERE, TOKENS = "elsewhere", "tokens"
# A record names at most this many keys of a kind. Past it, it says that all may have changed.
_NAMED = 5_000
# A cache that is further behind than this is rebuilt, not caught up.
_FOLLOWED = 2_000
# Older records are pruned, this many at a time.
_PRUNED = 20
_REMEMBERED_KEYS = 50
VERSION_OF_COMMIT = LOG + "ontologyVersionOf"


@dataclass
class Touched:
    """What commits may have changed: some `keys` of each kind, and the kinds and markers that changed as a `whole`."""

    keys: dict[str, set[Term]] = field(default_factory=dict)
    whole: set[str] = field(default_factory=set)

    @classmethod
    def everything(cls) -> "Touched":
        return cls(whole=set(KINDS))

    def add(self, kind: str, keys: Iterable[Term]) -> None:
        if named := set(keys):
            self.keys.setdefault(kind, set()).update(named)

    def __contains__(self, kind: str) -> bool:
        return kind in self.whole or kind in self.keys

    def bounded(self) -> "Touched":
        whole = self.whole | {kind for kind, keys in self.keys.items() if len(keys) > _NAMED}
        return Touched({kind: keys for kind, keys in self.keys.items() if kind not in whole}, whole)


@dataclass(frozen=True)
class Head:
    """The state of the store after its last commit."""

    sequence: int = 0
    stamp: str = ""
    """Random. Two copies of a store can reach the same sequence number by different commits."""
    last_ordinal: int = 0
    learned: bool = True
    """False between a write and the commit of what was learned from it."""

    def quads(self) -> set[Quad]:
        facts = {
            "formatVersion": integer(FORMAT_VERSION),
            "head": integer(self.sequence),
            "stamp": Literal(self.stamp),
            "lastOrdinal": integer(self.last_ordinal),
            "learned": integer(int(self.learned)),
        }
        return {(WORKSPACE, LOG + name, value, SYSTEM) for name, value in facts.items() if self.sequence}


class Log:
    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._recent: dict[int, Touched] = {}

    def remember(self, sequence: int, touched: Touched) -> None:
        """Keep a small commit's record in memory, so that `since` need not read it back."""
        if sum(map(len, touched.keys.values())) <= _REMEMBERED_KEYS:
            self._recent[sequence] = touched
            if len(self._recent) > _FOLLOWED:
                del self._recent[next(iter(self._recent))]

    def forget(self) -> None:
        self._recent.clear()

    def facts(self, subject: str) -> dict[str, str]:
        """What the system graph says of a subject, by the property's local name."""
        return {p.removeprefix(LOG): text_of(o) for _, p, o, _ in self._reader.about([subject], [SYSTEM])}

    def head(self) -> Head:
        facts = self.facts(WORKSPACE)
        if not facts:
            return Head()
        if int(facts["formatVersion"]) != FORMAT_VERSION:
            raise WorkspaceError(
                f"the workspace has format version {facts['formatVersion']}, and this okm reads version "
                f"{FORMAT_VERSION}; install a newer okm"
            )
        return Head(int(facts["head"]), facts["stamp"], int(facts["lastOrdinal"]), facts["learned"] == "1")

    def since(self, sequence: int, stamp: str, head: Head) -> Touched:
        """What has been touched after a commit; everything, if the log cannot tell."""
        if (sequence, stamp) == (head.sequence, head.stamp):
            return Touched()
        if not 0 < head.sequence - sequence <= _FOLLOWED or self.facts(commit_iri(sequence)).get("stamp") != stamp:
            return Touched.everything()
        touched, unread = Touched(), []
        for number in range(sequence + 1, head.sequence + 1):
            if (known := self._recent.get(number)) is None:
                unread.append(commit_iri(number))
                continue
            touched.whole |= known.whole
            for kind, keys in known.keys.items():
                touched.add(kind, keys)
        for _, p, o, _ in self._reader.about(unread, [SYSTEM]):
            if p == LOG + "touchedAll":
                touched.whole.add(text_of(o))
            elif p.startswith(LOG + "touched-"):
                touched.add(p.removeprefix(LOG + "touched-"), [o])
        return touched

    def expired(self, sequence: int) -> list[Quad]:
        """The old records that a commit deletes. Imports and ontology changes keep their time and message."""
        last = sequence - _FOLLOWED - 1
        if last <= 0 or last % _PRUNED:
            return []
        numbers = range(last - _PRUNED + 1, last + 1)
        quads = list(self._reader.about(map(commit_iri, numbers), [SYSTEM]))
        versions = self._reader.subjects_with(VERSION_OF_COMMIT, map(integer, numbers), [SYSTEM])
        kept = {commit_iri(int(text_of(number))) for _, number in versions}
        kept.update(s for s, p, o, _ in quads if p == LOG + "message" and text_of(o).startswith("import "))
        return [quad for quad in quads if quad[0] not in kept or quad[1].startswith(LOG + "touched")]


def record(
    head: Head, message: str, touched: Touched, last_ordinal: int, learned: bool
) -> tuple[Head, set[Quad], set[Quad]]:
    """The next head, with the quads to remove and to add in the commit's own transaction."""
    after = replace(
        head,
        sequence=head.sequence + 1,
        stamp=secrets.token_hex(8),
        last_ordinal=last_ordinal,
        learned=learned,
    )
    facts: Mapping[str, Iterable[Term]] = {
        "sequence": [integer(after.sequence)],
        "stamp": [Literal(after.stamp)],
        "message": [Literal(message)],
        "time": [Literal(datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"), DATE_TIME)],
        "touchedAll": map(Literal, touched.whole),
        **{f"touched-{kind}": keys for kind, keys in touched.keys.items()},
    }
    entry = {(commit_iri(after.sequence), LOG + name, o, SYSTEM) for name, values in facts.items() for o in values}
    was, now = head.quads(), after.quads()
    return after, was - now, (now - was) | entry


def commit_iri(sequence: int) -> str:
    return f"{BASE}system/commit/{sequence}"
