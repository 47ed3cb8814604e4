"""Drops the columns of an events table that identify a person, a device or the row. None of them is a context."""

import re
from collections.abc import Collection
from ipaddress import ip_address
from itertools import islice

from okm.importers.import_batch import ImportBatch
from okm.importers.tables.column_mapping import asked_for
from okm.knowledge.people import People
from okm.tables import Table
from okm.tables.table import DROPPED

# These are matched against a name's words, joined by `_`.
_PERSONAL_NAME = re.compile(
    r"(?:.*_)?(?:ip(?:v[46])?(?:_?addr(?:ess)?)?|(?:remote|client|mac|street|home|postal)_?addr(?:ess)?"
    r"|(?:client|remote|user)ip|forwarded_for|e_?mail(?:_?address)?|(?:tele)?phone_?(?:number|no)|msisdn|user_?agent"
    r"|imei|imsi|idf[av]|gaid|(?:device|advertising|android|hardware|machine)_?(?:uu)?id|cookies?|password"
    r"|(?:access|auth|session)_?token|api_?key)(?:_decrypted|_hash|_hashed|_string)?"
    r"|address|(?:user|full|first|last)_?name"
)
_PERSONAL_VALUE = re.compile(
    r"[^@\s]{1,64}@[\w-]{1,63}(?:\.[\w-]{1,63})+|(?:[0-9a-f]{2}[:-]){5}[0-9a-f]{2}|\+\d[\d ()-]{8,18}\d", re.I
)
_ROW_NUMBER_NAME = re.compile(r"#|n[or]|idx|index|row|(?:row|line)_?(?:no|nr|num|number)|row_?id|unnamed_0")
_TRACKING_NAME = re.compile(
    r"answer|position|rank|slot|row(?:_name)?|(?:list|result|item|row|display)_?(?:position|rank|index)|utm_\w+"
    r"|(?:answer|request|response|recommendation|rec|recomm|impression|attribution|tracking|trace|span|correlation"
    r"|session|visit|page_?view|click|query|search|experiment)_?(?:(?:uu)?id|token)|gclid|fbclid|experiment|arm"
)
TRACKING = ("answer", "position", "row", "request_id")
"""The tracking columns that every caller may send."""
_VERSION_NAME = re.compile(r"version|build|release|firmware")
_VALUES_LOOKED_AT = 100
# Fewer cells may count 1, 2, 3 by chance.
_LEAST_NUMBERED = 10


def dropped(batch: ImportBatch, table: Table, understood: Collection[str]) -> Table:
    """The table without them. A column stays if --map or --set names it, or if the ontology declares it."""
    asked, gone = asked_for(batch.options), {}
    for column in table.columns:
        if column in understood or column in asked or column.startswith("item."):
            continue
        field = batch.find_field("context", column)
        if field and batch.knowledge.ontology.about(field.property):
            continue
        header = table.headers[column]
        name = words_of(header)
        if _PERSONAL_NAME.fullmatch(name) or (not field and _holds_addresses(table, column, name)):
            gone[column] = "it identifies a person or a device"
        elif names_company(column) and _holds_users(batch, table, column):
            gone[column] = "it names other users"
        elif batch.report.files and name != "position" and _numbers_rows(table, column, name, is_new=not field):
            gone[column] = "it numbers the rows"
        else:
            continue
        batch.report.roles[header] = f"dropped, as {gone[column]}"
        keep = f"give --map '{header}={column}'" if batch.report.files else "declare it in the ontology"
        table.note(f"{header!r} was dropped, as {gone[column]}; to keep it, {keep}")
    return table.renamed(dict.fromkeys(gone, DROPPED)) if gone else table


def names_company(key: object) -> bool:
    """Whether this key of an event says who was there."""
    return isinstance(key, str) and key.strip().lower() in ("with", "with_")


def _holds_users(batch: ImportBatch, table: Table, column: str) -> bool:
    named = {id for cell in table.lists(column, ids=True) for id in cell}
    return any(id in batch.knowledge[People].by_id for id in named) or not named.isdisjoint(table.ids("user"))


def is_tracking(header: str) -> bool:
    """Whether a column tells where an event came from, as requestId does. It is kept, and never learned from."""
    return bool(_TRACKING_NAME.fullmatch(words_of(header)))


def words_of(header: str) -> str:
    """A name's words in lower case, joined by `_`.

    >>> words_of("clientIP Address"), words_of("Unnamed: 0")
    ('client_ip_address', 'unnamed_0')
    """
    return "_".join(re.findall(r"#|[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header).lower()))


def _holds_addresses(table: Table, column: str, name: str) -> bool:
    """Whether most of its first values are IP, MAC or e-mail addresses or phone numbers."""
    texts = list(islice(filter(None, table.texts(column)), _VALUES_LOOKED_AT))
    # A version such as 1.2.0.4 reads like an IP address.
    return not _VERSION_NAME.search(name) and 2 * sum(map(_is_address, texts)) > len(texts)


def _is_address(text: str) -> bool:
    try:
        ip_address(re.sub(r"^(\d+(?:\.\d+){3}):\d+$", r"\1", text))
    except ValueError:
        return bool(_PERSONAL_VALUE.fullmatch(text))
    return True


def _numbers_rows(table: Table, column: str, name: str, *, is_new: bool) -> bool:
    cells = table.cells(column)
    if not cells or not all(isinstance(cell, str) and cell.isdecimal() and len(cell) < 16 for cell in cells):
        return False
    numbers = [int(str(cell)) for cell in cells]
    if _ROW_NUMBER_NAME.fullmatch(name):
        return len(set(numbers)) == len(numbers)
    counts_up = numbers[0] <= 1 and all(number == numbers[0] + row for row, number in enumerate(numbers))
    return is_new and counts_up and len(numbers) >= _LEAST_NUMBERED
