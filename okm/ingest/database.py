"""Imports the result of an SQL query. The rows are saved as a file first, and then go the way of any other table."""

import csv
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import quote

import msgspec
import sqlalchemy
from sqlalchemy.exc import ArgumentError, DBAPIError, NoSuchModuleError, SQLAlchemyError

from okm.errors import InputError, nearest
from okm.importers.report import ImportArguments, ImportOptions, Report
from okm.ingest.imports import import_files
from okm.tables.table_limits import check_size
from okm.workspace import Workspace

_KINDS = ("items", "events", "users", "preferences", "variants")
_ROWS_AT_A_TIME = 10_000
_CONNECT_SECONDS = "10"
_SECRET_KEY = re.compile(r"passw|pwd|secret|token|odbc_connect", re.I)


def import_query(
    workspace: Workspace, kind: str, database: str, query: str, password: str | None, given: ImportArguments
) -> Report:
    # A database says NULL for what is unknown, so a text such as NA is a value. No row may name a file of this machine.
    options = replace(ImportOptions(**given), missing=given.get("missing", ()), uploaded=True)
    if kind not in _KINDS:
        raise InputError(f"a database gives a table, and {kind!r} is none; {nearest(kind, _KINDS)}")
    if not isinstance(query, str) or not query.strip():
        raise InputError("--query takes the SQL that selects the rows, such as 'SELECT id, title FROM films'")
    url = _url(database, password)
    # Messages, the report and the list of imports show this name, and never the address.
    name = re.sub(r"[^\w.-]", "_", Path(url.database or "").name)[:60].strip(".") or url.get_backend_name()
    if options.progress:
        options.progress(f"querying {name}", 0.01)
    with TemporaryDirectory(prefix="okm-") as folder:
        path = Path(folder, name)
        with _rows_of(url, name, query) as rows:
            _save(rows, path)
        report = import_files(workspace, kind, [path], options)
    report.files = [name]
    return report


def _url(database: str, password: str | None) -> sqlalchemy.URL:
    """No message quotes the address, since a mistyped one may have its password anywhere."""
    if "://" not in (database := str(database)) and os.path.isfile(database):  # noqa: PTH113
        return sqlalchemy.URL.create("sqlite", database=database)
    try:
        url = sqlalchemy.make_url(database.strip())
    except (ArgumentError, ValueError):
        url = None
    if url is None or "@" in f"{url.host} {url.database if url.host else ''}":
        raise InputError(
            "--database takes an SQLite file, or an address such as postgresql://user@host/name; "
            "in a password, write @ as %40"
        )
    # libpq also takes postgres://, and hosting services often give that.
    if url.drivername in ("postgres", "postgresql"):
        url = url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() in ("postgresql", "mysql", "mariadb") and "pg8000" not in url.drivername:
        url = url.update_query_dict({"connect_timeout": _CONNECT_SECONDS, **url.query})
    return url.set(password=password) if password and url.username and url.password is None else url


@contextmanager
def _rows_of(url: sqlalchemy.URL, name: str, query: str) -> Iterator[sqlalchemy.CursorResult[Any]]:
    """Run the query in a transaction that is never committed. SQLite and PostgreSQL also refuse any write."""
    if url.get_backend_name() == "sqlite" and "uri" not in url.query:
        if not (file := Path(url.database or "").expanduser()).is_file():
            raise InputError(f"{file}: there is no such database file; an absolute path is written sqlite:////PATH")
        url = url.set(database=f"file:{quote(str(file.absolute()))}").update_query_dict({"mode": "ro", "uri": "true"})
    try:
        engine = sqlalchemy.create_engine(url, poolclass=sqlalchemy.NullPool)
        with engine.connect() as connection:
            # With no_parameters, the driver leaves % and : in the query alone.
            connection.execution_options(stream_results=True, no_parameters=True, postgresql_readonly=True)
            rows = connection.exec_driver_sql(query)
            if not rows.returns_rows:
                raise InputError(f"{name}: the query gives no rows; --query takes a SELECT")
            yield rows
    except NoSuchModuleError:
        raise InputError(f"{url.drivername!r} is not a kind of database that SQLAlchemy knows here") from None
    except ImportError as error:
        extra = "'okm[postgres]'" if url.drivername.endswith("+psycopg") else "the driver"
        raise InputError(f"{name}: its driver is missing ({error}); install {extra} with pip") from None
    except SQLAlchemyError as error:
        cause = str(error.orig if isinstance(error, DBAPIError) else error.args[0]).strip()
        secrets = [url.password, *(value for key, value in url.query.items() if _SECRET_KEY.search(key))]
        for secret in filter(None, secrets):
            cause = cause.replace(str(secret), "***")
        raise InputError(f"{name}: {cause}") from None


def _save(rows: sqlalchemy.CursorResult[Any], path: Path) -> None:
    """Save the rows as JSON Lines, so that a message's line number is the row's number."""
    columns, count, encoder = list(rows.keys()), 0, msgspec.json.Encoder(enc_hook=str)
    if doubled := [column for column in columns if columns.count(column) > 1]:
        raise InputError(f"{path.name}: the query gives two columns named {doubled[0]!r}; rename one with AS")
    with path.open("wb") as file:
        for some in rows.partitions(_ROWS_AT_A_TIME):
            count += len(some)
            check_size(path.name, rows=count, columns=len(columns))
            try:
                file.write(encoder.encode_lines([dict(zip(columns, map(_plain, row), strict=True)) for row in some]))
            except UnicodeDecodeError:
                raise InputError(f"{path.name}: a column holds binary data; leave it out, or cast it to text") from None
    if count == 1:
        # One object by itself could be taken for a document that holds the rows in one of its lists.
        path.write_bytes(b"[" + path.read_bytes() + b"]")
    elif count == 0:
        with path.open("w", encoding="utf-8", newline="") as text:
            csv.writer(text).writerow(columns)


def _plain(value: Any) -> Any:
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, datetime) and value.tzinfo:
        # The database gives the offset of its own session, which says nothing about the user's local hour.
        return value.astimezone(UTC)
    if isinstance(value, Decimal):
        return int(value) if value.is_finite() and value == int(value) else float(value)
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, bytes | memoryview):
        return bytes(value).decode()
    return [*map(_plain, value)] if isinstance(value, list) else value
