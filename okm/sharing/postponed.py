"""A write is two commits: the facts, and then what was learned from them. The second one is postponed.

It goes to the server with the next write, or a moment later if none comes. That halves the transactions, which cause
nearly all of a write's time and of TDB2's growth. Nothing is lost if it never arrives: the head then says that the
write has not been learned from, and the next writer learns.
"""

import json
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from okm.knowledge.base import Knowledge
from okm.knowledge.log import LOG, WORKSPACE
from okm.rdf.layout import SYSTEM
from okm.rdf.terms import Quad, integer
from okm.sharing.server_state import Position
from okm.stores.changesets import Changeset, turtle_by_graph

_LEARNED = WORKSPACE, LOG + "learned", integer(1), SYSTEM
_MOST_QUADS = 1_000


class PostponedCommit(NamedTuple):
    """A commit that the replica has, and the server not yet."""

    start: Position
    part: Changeset
    quads: int
    undo: Changeset

    @classmethod
    def of(cls, knowledge: Knowledge, remove: Collection[Quad], add: Collection[Quad]) -> "PostponedCommit | None":
        """Postpone a commit that the replica is about to take. It gives None unless that is a small, learned one."""
        if len(remove) + len(add) > _MOST_QUADS or _LEARNED not in set(add):
            return None
        changed = [*remove, *add]
        before = knowledge.reader.about({quad[0] for quad in changed}, sorted({quad[3] for quad in changed}))
        part = Changeset(turtle_by_graph(remove), turtle_by_graph(add))
        return cls(Position.of(knowledge.head), part, len(changed), Changeset(part.added, turtle_by_graph(before)))

    def save(self, path: Path) -> None:
        """Save how to undo it, in case the process is killed. Without the file, the replica is downloaded again."""
        with suppress(OSError):
            path.write_text(json.dumps([self.start, self.undo]))


def undo_saved(path: Path, position: Position) -> Changeset | None:
    """What undoes the postponed commit that a killed process left in a replica at this position, if it left one."""
    with suppress(OSError, ValueError):
        start, undo = json.loads(path.read_text())
        if Position(*start)._replace(learned=True) == position:
            return Changeset(*undo)
    return None
