"""Downloads that are meant for a spreadsheet, in which no user's text can become a formula."""

import io
from collections.abc import Iterable, Sequence
from decimal import Decimal

from flask import Response

from okm.tables.inert_csv import write_csv
from okm.web.ui.formatting import cell
from okm.web.ui.pages import download


def as_csv(name: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> Response:
    out = io.StringIO()
    write_csv(out, (map(_number_or_text, row) for row in (header, *rows)))
    return download(out.getvalue().encode("utf-8-sig"), name, "text/csv")


def _number_or_text(value: object) -> object:
    return value if isinstance(value, int | float | Decimal) else cell(value)
