"""Local media: their files, and the forms that are made from them."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from okm.delivery import preparing
from okm.delivery.deliverer import deliverer
from okm.engine.part import Part
from okm.importers.report import Progress
from okm.model import Delivery


class Delivering(Part):
    def media_file(self, delivery: Delivery | str) -> Path:
        """The file of a local form, or of its `url`; made first, if need be. For HLS it is the playlist."""
        delivering = deliverer(self.workspace)
        file = delivering.fetch(delivery if isinstance(delivery, str) else delivery.url)
        delivering.settle()
        return file.path

    def prepare_media(
        self,
        items: Sequence[str] | str = (),
        *,
        service: str | None = None,
        forms: Sequence[str] = (),
        progress: Progress | None = None,
    ) -> dict[str, Any]:
        """Make forms ahead of time: those named, or else each that is a step down from its source."""
        return preparing.prepare(self.workspace, [items] if isinstance(items, str) else items, service, forms, progress)

    def media_status(self) -> dict[str, Any]:
        return preparing.status(self.workspace)

    def media_roots(self) -> list[Path]:
        """The folders and single files that media may be served from."""
        return preparing.roots(self.workspace)

    def forget_media_root(self, folder: str | os.PathLike[str]) -> None:
        """Serve nothing more from it. Its items and variants stay."""
        preparing.forget_root(self.workspace, Path(folder))
