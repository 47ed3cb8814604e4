"""Leaves out the rows of an events table that the user did not choose: adverts, previews and plans."""

import re
from collections.abc import Collection, Sequence

from okm.importers.import_batch import ImportBatch
from okm.importers.tables.identifiers import words_of
from okm.tables import Table

# These are matched against a cell's or a name's words, joined by `_`.
_ADVERT = r"(?:from_google_)?(?:ads?|adverts?|advertisement|advertising|commercial_break|(?:pre|mid|post)_?roll)"
_PREVIEW = r"(?:auto_?play(?:ed)?_)?(?:trailer|teaser|teaser_trailer|preview|promo|promotional|hook|cinemagraph)"
_PLAN = (
    r"(?:(?:want|plan|planning|planned)_)?to_(?:read|watch|listen|play)|(?:watch|wish)_?list(?:ed)?|watch_later"
    r"|plan_?to_?watch|planning|planned"
)
_REASONS = {"adverts": _ADVERT, "trailers and previews": _PREVIEW, "only planned": _PLAN}
_KIND_NAME = re.compile(
    r"(?:.*_)?(?:action|type|kind|category|shelf|shelves|status|state|list|source|details?(?:_name)?)"
)
_TRUE = ("true", "yes", "y", "t", "1")


def without_unchosen_rows(batch: ImportBatch, table: Table, asked: Collection[str]) -> Table:
    """A column tells by its value, as `type` with `trailer`, or by its name, as `is_ad` with `true`.

    A row with a rating stays. A column that the options name, or that the ontology declares, is not looked at.
    """
    for column in table.columns:
        field = batch.find_field("context", column)
        if (column in asked and column != "action") or (field and batch.knowledge.ontology.about(field.property)):
            continue
        name = words_of(column if column == "action" else table.headers[column])
        for reason, pattern in _REASONS.items():
            if re.fullmatch(f"(?:is_?|was_)?(?:{pattern})", name):
                marks = {text for text in set(table.texts(column)) if text and text.lower() in _TRUE}
            elif _KIND_NAME.fullmatch(name):
                marks = {text for text in set(table.texts(column)) if text and re.fullmatch(pattern, words_of(text))}
            else:
                continue
            if marks:
                cells = zip(table.texts(column), table.numbers("rating"), strict=True)
                rows = [row for row, (text, rating) in enumerate(cells) if text in marks and not rating]
                header = table.headers[column]
                remedy = "" if column == "action" else f"; to keep them, give --map '{header}={column}'"
                table = without_rows(batch, table, rows, reason, f", by {header!r}{remedy}")
    return table


def without_rows(batch: ImportBatch, table: Table, rows: Sequence[int], reason: str, more: str = "") -> Table:
    if not rows:
        return table
    batch.report.left_out[reason] += len(rows)
    table.note(f"{table.place(rows[0])}: rows left out as {reason}: {len(rows):,}{more}")
    gone = set(rows)
    return table.only([row for row in range(len(table)) if row not in gone])
