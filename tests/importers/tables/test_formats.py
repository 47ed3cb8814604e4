import bz2
import gzip
import io
import json
import lzma
import zipfile
from datetime import UTC, date, datetime, timedelta

import openpyxl
import polars as pl
import pytest

from okm.tables import packing, read_table, table_limits
from tests.importers.tables.conftest import events, refused

KNOWN = ("id", "title", "user", "item", "time", "rating", "genre")
ROWS = [{"user": "007", "item": "Amélie", "rating": 1.125}, {"user": "NA", "item": "a,b", "rating": None}]
CSV = 'user,item,rating\n007,Amélie,1.125\nNA,"a,b",\n'.encode()


def workbook(change=lambda book: None, **sheets):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    change(book)
    book.save(saved)
    return saved.getvalue()


def parquet(frame):
    saved = io.BytesIO()
    frame.write_parquet(saved)
    return saved.getvalue()


def archive(files):
    saved = io.BytesIO()
    with zipfile.ZipFile(saved, "w", zipfile.ZIP_DEFLATED) as packed:
        for name, content in files.items():
            packed.writestr(name, content)
    return saved.getvalue()


def rewritten(book, part, change):
    with zipfile.ZipFile(io.BytesIO(book)) as packed:
        return archive({name: (change if name == part else bytes)(packed.read(name)) for name in packed.namelist()})


LISTS = [list(ROWS[0]), *(list(row.values()) for row in ROWS)]
FORMS = {
    "xlsx": workbook(one=LISTS),
    "parquet": parquet(pl.DataFrame(ROWS)),
    "json": json.dumps(ROWS, indent=2).encode(),
    "json in UTF-16": json.dumps(ROWS).encode("utf-16"),
    "json, wrapped": json.dumps({"total": 2, "rows": ROWS}).encode(),
    "json of lists": json.dumps(LISTS).encode(),
    "json by columns": json.dumps({key: {at: row[key] for at, row in enumerate(ROWS)} for key in ROWS[0]}).encode(),
    "json, split": json.dumps({"columns": LISTS[0], "index": [0, 1], "data": LISTS[1:]}).encode(),
    "xlsx with a footnote": workbook(one=[*LISTS, [], ["Source: made up"]]),
    "json, commented": b"// saved today\n" + json.dumps(ROWS).encode(),
    "json lines": "\r\n\n".join(map(json.dumps, ROWS)).encode(),
    "gzip": gzip.compress(CSV),
    "bzip2": bz2.compress(CSV),
    "xz": lzma.compress(json.dumps(ROWS).encode()),
    "zip": archive({"README.md": "hello", "__MACOSX/._a.csv": "", "export/a.csv": CSV}),
    "row numbers": b",user,item,rating\n0," + CSV.split(b"\n", 1)[1].replace(b"\nNA", b"\n1,NA"),
}


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        (tmp_path / "t.csv").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / "t.csv", known=KNOWN, **options)

    return read


@pytest.mark.parametrize("form", FORMS)
def test_the_content_tells_the_format(read, form):
    table = read(FORMS[form])
    assert table.columns == ["user", "item", "rating"]
    assert (table.ids("user"), table.ids("item")) == (["007", "NA"], ["Amélie", "a,b"])
    assert table.numbers("rating") == [1.125, None]


@pytest.mark.parametrize("form", ["xlsx", "parquet", "json", "json lines", "gzip", "bzip2", "xz", "zip"])
def test_a_file_that_is_cut_short_is_refused(read, form):
    with refused("t.csv"):
        read(FORMS[form][:-9])


def test_every_format_gives_the_same_events_and_serves_as_requests(engine, tmp_path):
    for form in ("xlsx", "parquet", "json lines", "gzip"):
        (tmp_path / "t").write_bytes(FORMS[form])
        engine.import_files("events", tmp_path / "t")
        assert [answer.user for answer in engine.answers("contents", tmp_path / "t")] == ["007", "NA"]
    assert len(events(engine, "007")) == 1


def test_a_workbook_as_people_keep_it(read):
    def dress(book):
        sheet = book["log"]
        for merged in ("A1:D1", "A4:A5", "A7:D7"):
            sheet.merge_cells(merged)
        sheet["B4"].number_format = "000"

    rows = [
        ["Viewing log"],
        [],
        [" User ", "ITEM", "time ", "rating"],
        [1001.0, 7, datetime(2024, 1, 2, 20, 15), 0.1 + 0.2],
        [None, " a ", date(2024, 1, 3), "#N/A"],
        [2, 1.5, 45322.75, "4,5"],
        ["Kept by hand"],
    ]
    table = read(workbook(dress, log=rows))
    assert (table.ids("user"), table.ids("item")) == (["1001", "1001", "2"], ["007", "a", "1.5"])
    times = [datetime(2024, 1, 2, 20, 15), date(2024, 1, 3), datetime(2024, 1, 31, 18)]
    assert [time.value for time in table.times("time")] == times
    assert table.numbers("rating") == [0.3, None, 4.5]
    assert table.place(2) == "t.csv[log]:6"


def test_a_sheet_is_chosen_only_when_no_other_could_be_meant(read):
    one, other = [["user", "item"], ["a", "x"]], [["user", "item", "time"], ["b", "y"]]
    assert read(workbook(notes=[["Read me"]], log=one)).ids("user") == ["a"]
    months = workbook(January=one, February=other)
    assert read(months, sheet=" february").ids("user") == read(months, sheet="2").ids("user") == ["b"]
    with refused("several sheets ('January', 'February'); choose one with sheet="):
        read(months)
    with refused("did you mean 'January'"):
        read(months, sheet="Janury")


def test_what_a_workbook_has_lost_is_refused(read):
    with refused("the formula in B2 has no saved result"):
        read(workbook(one=[["user", "rating"], ["a", "=1+2"]]))
    with refused("[one]:2: user 1.23457e+17 has lost digits"):
        read(workbook(one=[["user"], [1.234567890123456e17]])).ids("user")


SHEET = "xl/worksheets/sheet1.xml"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda markup: markup + b" " * 20_000_000, "it unpacks to 20 MB"),
        (lambda markup: markup.replace(b'<row r="2"', b'<row r="99999999999"'), "it reaches over more than"),
        (lambda markup: b'<!DOCTYPE a [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]>' + markup, "cannot be read"),
    ],
)
def test_workbook_bombs_are_refused(read, change, message):
    with refused(message):
        read(rewritten(FORMS["xlsx"], SHEET, change))


def test_limits(read, monkeypatch):
    monkeypatch.setattr(table_limits, "MAX_ROWS", 10)
    rows = [{"user": "u"}] * 200
    for content in ("user\n" + "u\n" * 200, json.dumps(rows), parquet(pl.DataFrame(rows))):
        with refused("the limit of 10 rows"):
            read(content)
    with refused("the limit of 500 columns"):
        read(json.dumps([{f"c{number}": 1 for number in range(501)}]))
    for module in (table_limits, packing):
        monkeypatch.setattr(module, "MAX_BYTES", 10**6)
    for content in (gzip.compress(b"a" * 2 * 10**6), archive({"a.csv": b"a" * 2 * 10**6})):
        with refused("the limit of 1 MB, unpacked"):
            read(content)


NESTED = [
    {"id": 1, "album": {"name": "A"}, "cast": [{"name": "X|Y"}, {"name": "Z"}], "genre": ["a", "b"]},
    {"id": 2, "album": None, "cast": [], "genre": []},
]


@pytest.mark.parametrize("content", [json.dumps(NESTED), parquet(pl.DataFrame(NESTED))], ids=["json", "parquet"])
def test_nested_objects_and_lists(read, content):
    table = read(content)
    assert table.columns == ["id", "album.name", "cast.name", "genre"]
    assert table.lists("cast.name") == [("X|Y", "Z"), ()]
    assert table.lists("genre") == [("a", "b"), ()]


def test_one_object_with_a_list_is_a_row(read):
    assert read(json.dumps(NESTED[0])).ids("id") == ["1"]


def test_parquet_types(read):
    frame = pl.DataFrame(
        {
            "time": [datetime(2024, 1, 2, 20, tzinfo=UTC), None],
            "rating": pl.Series([4.1, float("nan")], dtype=pl.Float32),
            "item": pl.Series([2**62 + 1, 2]),
            "user": pl.Series(["a", "b"], dtype=pl.Categorical),
            "length": [timedelta(seconds=3725), None],
        }
    )
    table = read(parquet(frame))
    assert table.times("time") == [(datetime(2024, 1, 2, 20, tzinfo=UTC), False), None]
    assert (table.numbers("rating"), table.ids("item")[0]) == ([4.1, None], str(2**62 + 1))
    assert (table.ids("user"), table.texts("length")[0]) == (["a", "b"], "62:05")
    assert len(read(parquet(frame.clear()))) == 0


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"user": 1}\n{"user": 2,}\n', "t.csv:2: this is not valid JSON"),
        ('{"user": 1}\n\n3\n', "t.csv:3: is a int"),
        ('[{"user": 1, "user": 2}]', "the key 'user' twice"),
        ('[{"user": 1}, {"user": 1, "User": 2}]', "t.csv[1]: 'user' and 'User' are the same name"),
        ("[" * 100_000, "nested too deeply"),
        ('{"a": [{"user": 1, "item": 1}], "b": [{"user": 1, "item": 2}]}', "several lists ('a', 'b')"),
        ("[]", "the list is empty"),
    ],
    ids=lambda text: text[:30],
)
def test_json_is_refused_at_its_place(read, content, message):
    with refused(message):
        read(content)


def test_a_table_with_no_header(read):
    for content in ("1\tI, Robot\n2\tHeat\n", workbook(one=[[1, "I, Robot"], [2, "Heat"]])):
        table = read(content, columns=["id", "title"])
        assert (table.ids("title"), table.place(0)[-2:]) == (["I, Robot", "Heat"], ":1")


@pytest.mark.parametrize(
    ("cells", "options", "values", "noted"),
    [
        (["a; b", "b"], {}, [("a", "b"), ("b",)], True),
        (["Steins;Gate", "b"], {}, [("Steins;Gate",), ("b",)], True),
        (["a;b", "b|c"], {}, [("a;b",), ("b", "c")], False),
        (["a;b", "b"], {"separator": "|"}, [("a;b",), ("b",)], False),
        (["Lee, A", "Lee, B"], {}, [("Lee, A",), ("Lee, B",)], True),
        (["a, b", "c"], {"separator": ","}, [("a", "b"), ("c",)], False),
        (["['a', 'b, c']", "[]"], {}, [("a", "b, c"), ()], False),
        (["cafe\u0301", "café"], {}, [("café",), ("café",)], False),
    ],
)
def test_several_values_in_a_cell(read, cells, options, values, noted):
    table = read("id\tcast\n" + "".join(f"1\t{cell}\n" for cell in cells), **options)
    assert (table.lists("cast"), bool(table.notes)) == (values, noted)
