"""Reading, putting and deleting single users, items and preferences."""

from collections.abc import Mapping, Sequence

from okm.engine.part import Part
from okm.importers.report import Report
from okm.records import changes, stored_rows
from okm.records.stored_rows import Page, Row


class Keeping(Part):
    """A row has the columns of its kind's table, and can be given back to `put` as it is."""

    def user(self, id: str) -> Row | None:
        with self.workspace.turn() as knowledge:
            return stored_rows.user_row(knowledge, id)

    def item(self, id: str) -> Row | None:
        with self.workspace.turn() as knowledge:
            return stored_rows.item_row(knowledge, id)

    def users(self, *, limit: int = 100, cursor: str | None = None) -> Page:
        """In the order of their ids."""
        with self.workspace.turn() as knowledge:
            return stored_rows.user_page(knowledge, limit, cursor)

    def items(self, *, limit: int = 100, cursor: str | None = None) -> Page:
        """In the order of their ids."""
        with self.workspace.turn() as knowledge:
            return stored_rows.item_page(knowledge, limit, cursor)

    def preferences(self, user: str) -> list[Row]:
        """The user's own, each with the `id` that `delete_preference` takes."""
        with self.workspace.turn() as knowledge:
            return stored_rows.preference_rows(knowledge, user)

    def variants(self, item: str) -> list[Row]:
        with self.workspace.turn() as knowledge:
            return stored_rows.variant_rows(knowledge, item)

    def put(self, kind: str, rows: Sequence[Mapping[str, object]]) -> Report:
        """Create or update users, items, preferences or variants, all or nothing.

        A column that a row gives replaces its old values, None clears it, and the rest stay.
        """
        return changes.put(self.workspace, kind, rows)

    def delete_item(self, id: str, *, with_events: bool = False) -> bool:
        """With its variants and the preferences about it. False if there is no such item."""
        return changes.delete_item(self.workspace, id, with_events)

    def delete_variant(self, item: str, url: str) -> bool:
        """False if the item has no variant at that address."""
        return changes.delete_variant(self.workspace, item, url)

    def delete_preference(self, user: str, id: str) -> bool:
        """False if the user holds no such preference."""
        return changes.delete_preference(self.workspace, user, id)
