"""The imports that have been made, and taking one back."""

from typing import Any

from okm.engine.part import Part
from okm.ingest import undo


class Undoing(Part):
    def imports(self) -> list[dict[str, Any]]:
        """The imports that changed something, oldest first."""
        with self.workspace.turn() as knowledge:
            return undo.listing(knowledge)

    def undo_import(self, id: int, *, keep_later: bool = False, dry_run: bool = False) -> dict[str, Any]:
        """Remove what an import created and restore what it replaced. It counts what is removed, restored and kept.

        It is refused if a value that it would restore has been set again, unless `keep_later` lets those stand.
        """
        return undo.undo(self.workspace, id, keep_later=keep_later, dry_run=dry_run)
