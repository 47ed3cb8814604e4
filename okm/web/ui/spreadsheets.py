"""Downloads that are meant for a spreadsheet, in which no user's text can become a formula."""

import csv
import io
from collections.abc import Iterable, Sequence
from decimal import Decimal

from flask import Response

from okm.web.ui.formatting import cell
from okm.web.ui.pages import download

_FORMULA = ("=", "+", "-", "@", "＝", "＋", "－", "＠")


def as_csv(name: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> Response:
    """Text that starts as a formula does gets an apostrophe before it. Numbers stay numbers.

    All text is quoted, or a spreadsheet that splits at semicolons would find a new cell in `a;=1`.
    """
    out = io.StringIO()
    csv.writer(out, quoting=csv.QUOTE_NONNUMERIC).writerows([*map(_inert, row)] for row in (header, *rows))
    return download(out.getvalue().encode("utf-8-sig"), name, "text/csv")


def _inert(value: object) -> object:
    if isinstance(value, int | float | Decimal):
        return value
    text = cell(value)
    return "'" + text if text.lstrip().startswith(_FORMULA) or text.startswith(("\t", "\r")) else text
