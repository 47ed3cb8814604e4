"""Privacy and backups."""

import os
from pathlib import Path
from typing import Any

from okm.engine.part import Part
from okm.operations import backups
from okm.privacy import user_data


class Safeguarding(Part):
    def export_user(self, id: str) -> dict[str, Any]:
        """All that is known of a user, ready for JSON."""
        with self.workspace.snapshot() as knowledge:
            return user_data.exported(knowledge, id)

    def export_user_rdf(self, id: str, format: str = "turtle") -> bytes:
        with self.workspace.snapshot() as knowledge:
            return user_data.exported_rdf(knowledge, id, format)

    def erase_user(self, id: str) -> dict[str, Any]:
        """Erase a user, and what was learned from them, from the graph, the caches and the files on disk.

        It tells how many individuals of each class went, and in `notes` what is left for the operator to do.
        """
        return user_data.erase(self.workspace, id)

    def expire_events(self) -> int:
        """Erase the events that are older than okm.toml's retention_days, and count them."""
        return user_data.expire_events(self.workspace)

    def backup(self, file: str | os.PathLike[str]) -> dict[str, Any]:
        """Write the workspace as it is now to one file, while it goes on answering and recording."""
        self.workspace.take_up_direct_edits()
        return backups.backup(self.workspace, Path(file))
