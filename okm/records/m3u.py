"""Writes an answer as an extended M3U playlist, which nearly every player opens."""

import re
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from okm.delivery.choice import SERVED
from okm.model import Answer, Result
from okm.records.stored_rows import item_columns, item_iri, item_rows
from okm.workspace import Workspace

_COLUMNS = ("url", "duration_seconds", "artist", "series")
# Any of these would end the line, and what followed would be read as another entry.
_LINE_BREAKS = re.compile(r"[\x00-\x1f\x7f\x85\u2028\u2029]+")


def as_m3u(workspace: Workspace, answer: Answer, file_of: Callable[[str], Path]) -> str:
    """`file_of` gives the file of a local form. A result that has no address becomes a comment."""
    with workspace.turn() as knowledge:
        iris = {result.id: iri for result in answer.results if (iri := item_iri(knowledge, result.id))}
        columns = [column for column in _COLUMNS if column in item_columns(knowledge).values()]
        rows = dict(zip(iris, item_rows(knowledge, list(iris.values()), columns), strict=True))
    lines = ["#EXTM3U"]
    for result in answer.results:
        # A playlist's source can give rows that are not in the catalogue.
        row = {**rows.get(result.id, {}), **(result.outputs or {}).get("record", {})}
        address = result.delivery.url if result.delivery else str(row.get("url") or "").strip()
        if not address:
            lines.append(f"# no address: {_name(result, row)}")
            continue
        seconds = row.get("duration_seconds")
        lines.append(f"#EXTINF:{round(seconds) if isinstance(seconds, int | float) else -1},{_name(result, row)}")
        address = str(file_of(address)) if address.startswith(SERVED) else address
        lines.append("./" + address if address.startswith("#") else address)
    return "".join(_LINE_BREAKS.sub(" ", line) + "\n" for line in lines)


def _name(result: Result, row: Mapping[str, Any]) -> str:
    """Players show "Artist - Title" in two parts."""
    credit = row.get("artist") or row.get("series") or []
    names = ", ".join(map(str, credit)) if isinstance(credit, list) else str(credit)
    return " - ".join(filter(None, (names if names != result.title else "", result.title, result.episode_title)))
