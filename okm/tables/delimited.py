"""CSV and TSV files, read into a grid."""

from okm.errors import InputError
from okm.tables.body import TableBody
from okm.tables.cells import Grid, Wanted
from okm.tables.delimited_rows import QuoteError, split_rows
from okm.tables.header import find_header, given_header


def read_delimited(name: str, text: str, wanted: Wanted) -> Grid:
    usual = "\t" if {"tsv", "tab"} & set(name.lower().split(".")[1:]) else ","
    header = given_header(text, wanted.columns) if wanted.columns else find_header(text, wanted.known, usual)
    if header is None:
        raise InputError(f"{name}: the file is empty; it needs a header row that names its columns")
    above = text[: header.offset].strip()
    notes = [f"{name}:{header.line}: this is the header; the lines above it were passed over"] if above else []
    body = TableBody(name, header, wanted.known)
    try:
        rows = split_rows(text, header.delimiter, header.offset, header.line or 1)
        if header.line:
            next(rows)
        return body.grid(rows, notes)
    except QuoteError as error:
        raise body.unclosed_quote(error.line) from None
