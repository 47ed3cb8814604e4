"""Looking into the graph, and tuning it."""

from collections.abc import Mapping
from typing import Any

from okm.assets import Assets
from okm.endpoint import queries, updates
from okm.engine.part import Part
from okm.operations import ranking_settings, refreshing
from okm.operations.overview import overview
from okm.recommend import refitting
from okm.stores import QueryResult
from okm.writing.checks import stored_faults


class Inspecting(Part):
    def query(self, query: str, bind: Mapping[str, str] | None = None) -> QueryResult:
        """Run SPARQL: its text, a file's path, or a stored query's name. `bind` fills VALUES blocks with text."""
        return queries.run_query(self.workspace, queries.query_text(Assets(self.workspace.folder), query), bind or {})

    def update(self, update: str) -> updates.Updated:
        """Run a SPARQL update, given as its text or a file's path. It is validated, and stored whole or not at all."""
        return updates.run_update(self.workspace, queries.text_or_file(update))

    def export(self, format: str = "turtle", *, stated: bool = False) -> bytes:
        """The published graphs; with `stated`, nothing that is inferred or learned."""
        self.workspace.take_up_direct_edits()
        with self.workspace.snapshot() as knowledge:
            return queries.exported(knowledge, format, stated_only=stated)

    def validate(self) -> tuple[int, list[str]]:
        """Check all that is stated against the shapes: how many individuals there are, and their faults."""
        self.workspace.take_up_direct_edits()
        with self.workspace.snapshot() as knowledge:
            return stored_faults(knowledge)

    def info(self) -> dict[str, Any]:
        workspace = self.workspace
        with workspace.turn() as knowledge:
            return overview(knowledge) | ({"store": workspace.server} if workspace.server else {})

    def settings(self) -> dict[str, ranking_settings.Setting]:
        with self.workspace.turn() as knowledge:
            return ranking_settings.settings(knowledge)

    def set(self, key: str, value: float | None) -> None:
        """Change a setting, or with None return it to its default. `repeats.SERVICE` states a repeat policy."""
        with self.workspace.staged() as knowledge:
            self.workspace.gate.write(ranking_settings.setting_change(knowledge, key, value))
            refitting.after_write(self.workspace, bulk=True)

    def refresh(self, *, files: bool = False, dismiss: bool = False) -> list[str]:
        """Take up edits that were made straight in the store: read it anew, then infer and learn again.

        Invalid edits are set aside, and it returns a line for each. `dismiss` first forgets the earlier ones.
        With `files`, this workspace's ontology and rule files then take the place of those that were last loaded.
        """
        if dismiss:
            refreshing.dismiss_set_aside(self.workspace)
        set_aside = refreshing.refresh(self.workspace)
        if files:
            self.workspace.load_files()
        return set_aside
