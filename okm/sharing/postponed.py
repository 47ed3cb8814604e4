"""What was learned from a write goes to the server with the next write, or a moment later if none comes.

That halves the transactions, which are nearly all of a write's time and of TDB2's growth. Nothing is lost if it never
arrives: the head then says that the write is not learned from, and the next writer learns.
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
from okm.sharing.state import Position
from okm.stores.parts import Part, turtle_by_graph

_LEARNED = WORKSPACE, LOG + "learned", integer(1), SYSTEM
_MOST_QUADS = 1_000


class Postponed(NamedTuple):
    """A commit that the replica has, and the server not yet."""

    start: Position
    part: Part
    quads: int
    undo: Part

    @classmethod
    def of(cls, knowledge: Knowledge, remove: Collection[Quad], add: Collection[Quad]) -> "Postponed | None":
        """For a commit that the replica is about to take. None unless it is a small one of what was learned."""
        if len(remove) + len(add) > _MOST_QUADS or _LEARNED not in set(add):
            return None
        changed = [*remove, *add]
        before = knowledge.reader.about({quad[0] for quad in changed}, sorted({quad[3] for quad in changed}))
        part = Part(turtle_by_graph(remove), turtle_by_graph(add))
        return cls(Position.of(knowledge.head), part, len(changed), Part(part.added, turtle_by_graph(before)))

    def save(self, path: Path) -> None:
        """So that a killed process's replica can go back to the server's line. Failing that, it is downloaded anew."""
        with suppress(OSError):
            path.write_text(json.dumps([self.start, self.undo]))


def undo_saved(path: Path, position: Position) -> Part | None:
    """For a replica at this position."""
    with suppress(OSError, ValueError):
        start, undo = json.loads(path.read_text())
        if Position(*start)._replace(learned=True) == position:
            return Part(*undo)
    return None
