"""Describing the catalogue to other systems."""

from collections.abc import Sequence

from okm.engine.part import Part


class Describing(Part):
    def export_mpeg7(self, items: Sequence[str] | str = (), *, service: str | None = None) -> bytes:
        """These items, or else all, as one MPEG-7 document that `import_files("mpeg7", ...)` reads back."""
        from okm.importers.media import mpeg7_export

        with self.workspace.snapshot() as knowledge:
            return mpeg7_export.describe(knowledge, [items] if isinstance(items, str) else items, service)
