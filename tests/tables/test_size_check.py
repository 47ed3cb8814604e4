"""A file over a limit is refused before it is parsed, and one within the limits never is."""

import json

import pytest

from okm.errors import InputError
from okm.tables import files, read_table, size_check, table_limits

LIMIT = 600
AWKWARD = 'a "b",\n{[c\\'


def quoted(text):
    return '"' + text.replace('"', '""') + '"'


FORMS = {
    "csv": lambda rows: ("user,item\n" + f"u,{quoted(AWKWARD)}\n\n,\n" * rows).encode(),
    "old mac": lambda rows: ("user;item\r" + "u;i\r" * rows).encode(),
    "utf-16": lambda rows: ("user\titem\r\n" + "u\t\u0a0a\r\n" * rows).encode("utf-16"),
    "json lines": lambda rows: (" " + json.dumps({"user": AWKWARD, "item": [{"id": 1}]}) + "\n").encode() * rows,
    "json array": lambda rows: json.dumps([{"user": AWKWARD, "item": "i"}] * rows).encode(),
    "json lists": lambda rows: json.dumps([["user", "item"], *[[AWKWARD, "i"]] * rows]).encode(),
    "json object": lambda rows: json.dumps({"meta": {}, "rows": [{"user": "u", "item": AWKWARD}] * rows}).encode(),
}


@pytest.fixture
def read(tmp_path, monkeypatch):
    monkeypatch.setattr(table_limits, "MAX_ROWS", LIMIT)
    monkeypatch.setattr(size_check, "_CHUNK", 997)

    def run(content):
        (tmp_path / "table").write_bytes(content)
        return read_table(tmp_path / "table", known=("user", "item"))

    return run


@pytest.mark.parametrize("form", FORMS)
def test_the_limit_of_rows_is_exact_and_a_long_file_is_not_decoded(read, monkeypatch, form):
    assert len(read(FORMS[form](LIMIT))) == LIMIT
    with pytest.raises(InputError, match="the limit of 600 rows"):
        read(FORMS[form](LIMIT + 1))
    monkeypatch.delattr(files, "decoded")
    with pytest.raises(InputError, match="the limit of 600 rows"):
        read(FORMS[form](LIMIT + 150))


def test_a_file_of_too_many_cells_is_not_decoded(read, monkeypatch):
    monkeypatch.setattr(table_limits, "MAX_CELLS", 1_000)
    monkeypatch.delattr(files, "decoded")
    with pytest.raises(InputError, match="the limit of 1,000 cells"):
        read(b"user,item,a,b,c\n" + b"u,i,,,\n" * 400)
