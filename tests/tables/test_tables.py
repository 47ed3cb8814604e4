import csv
import io
import re
from datetime import UTC, date, datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from okm.errors import InputError
from okm.tables import Table, read_table

KNOWN = ("id", "title", "user", "item", "time", "rating", "played_seconds")
PLAIN = "user,item\n007,Amélie\nNA,5 €\n"


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "events.csv"

    def read(content, known=KNOWN, **options):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, known=known, **options)

    return read


def refused(message):
    return pytest.raises(InputError, match=re.escape(message))


@pytest.mark.parametrize(
    "content",
    [
        *(PLAIN.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252")),
        *(PLAIN.replace("\n", newline) for newline in ("\r\n", "\r", "\n\n", ",,\n", "\n,\n")),
        *(PLAIN.replace(",", delimiter) for delimiter in (";", "\t", "|", " , ")),
        "sep=:\n" + PLAIN.replace(",", ":"),
        'My "log, January\nUser,alice\n\n' + PLAIN,
        "# columns: user, item\n" + PLAIN + "# the end\n",
        "# " + PLAIN,
        PLAIN.rstrip(),
        "user,item\n007,Amélie,\nNA,5 €,\n",
        "user,item\n007,Amélie\n\ufeffUser,Item\nNA,5 €\n",
        '"USER" , "Item"\n="007", "Amélie" \nNA,"5 €"\n',
    ],
)
def test_ways_to_save_one_table(read, content):
    table = read(content)
    assert table.columns == ["user", "item"]
    assert (table.ids("user"), table.ids("item")) == (["007", "NA"], ["Amélie", "5 €"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "events.csv: the file is empty"),
        ("\ufeff\n ,,\n", "events.csv: the file is empty"),
        (b"PK\x03\x04\x14\x00", "events.csv: it cannot be unpacked"),
        ("<?xml version='1.0'?><tv/>", "events.csv: this is XML"),
        ("user,item\n1,a\x00\n", "events.csv:2: a NUL character"),
        ("user,item\n\n1,a\x1b\n", "events.csv:3: control character U+001B"),
        (b"user,item\n1,\x81\n", "events.csv:2: the text is not UTF-8"),
        ("user,item,User\n1,a,2\n", "events.csv:1: two columns are named 'user'"),
        ("user,,item\n1,,a\n2,x,b\n", "events.csv:3: column 2 holds 'x' but has no name"),
        ("user,item\n1,I, Robot\n", "events.csv:2: the row has more cells"),
        ("id,title,genre\n1,Heat,Crime\n2,I, Robot,\n", "events.csv:3: the row has more cells"),
        ('user,item\n1,"a\n2,b\n', "events.csv:2: a quote opens"),
        ('user,item\n1,"a\n2,"b"\n', "events.csv:2: a quote opens"),
        ('user,"item\n1,a\n', "events.csv:1: a quote opens"),
        ('user\titem\n1\t"Heroes\n2\tMix 12"\n', "events.csv:2: a quote opens"),
        ("user,item\n1,a\n2;b\n", "events.csv:3: '2;b' is one cell"),
        ("user,item\n1,a\nitem,user\nb,2\n", "events.csv:3: a second header"),
        ("user,item\n1,a\nuser,item,rating\n2,b,5\n", "events.csv:3: a second header"),
        ("user,item,rating\n1,a,4\n2,b,5\nTotal,,4.5\n", "events.csv:4: the last row, 'Total', looks like"),
    ],
)
def test_broken_files_are_refused_at_their_line(read, content, message):
    with refused(message):
        read(content)


def test_a_path_that_is_not_a_file_is_refused(tmp_path):
    with refused("gone.csv: no such file"):
        read_table(tmp_path / "gone.csv", known=KNOWN)
    with refused("cannot be read"):
        read_table(tmp_path, known=KNOWN)


def test_places_are_physical_lines(read):
    table = read('Report\n\nid,title\n1,"two\r\nlines"\n\n2,b\n')
    assert [table.place(0), str(table.refuse(1, "no"))] == ["events.csv:4", "events.csv:7: no"]
    assert table.ids("title") == ["two\nlines", "b"]


def test_what_was_assumed_is_noted(read):
    table = read("Log\nuser,item,rating\n1,é,4\n2,b,5\n3,c\nTotal,,9\n".encode("cp1252"))
    assert table.numbers("rating") == [4, 5, None]
    assert [note.split(": ")[0] for note in table.notes] == [f"events.csv{at}" for at in ("", ":2", ":6", ":5")]
    assert read(PLAIN).notes == []


def test_column_names(read):
    table = read("playedSeconds, Größe (cm) ,2024,USER\n")
    assert table.columns == ["played_seconds", "größe (cm)", "2024", "user"]
    assert table.headers["played_seconds"] == "playedSeconds"
    assert len(table) == 0


def test_a_header_with_no_known_name_is_found_by_its_width(read):
    table = read("Export, final\nwho;what;when\n1;a;4,5\n2;b;3\n")
    assert (table.columns, len(table)) == (["who", "what", "when"], 2)


def test_cells_as_ids_texts_and_lists(read):
    table = read('id,x\n1,NA\n2," a|b | a|NULL"\n3,\n4,"Heroes" (live)\n5,12" mix\n')
    assert table.ids("x") == ["NA", " a|b | a|NULL", None, '"Heroes" (live)', '12" mix']
    assert table.texts("x")[:3] == [None, "a|b | a|NULL", None]
    assert table.lists("x")[:3] == [(), ("a", "b"), ()]
    assert (table.times("absent"), table.lists("absent")) == ([None] * 5, [()] * 5)
    assert read("id,x\n1,NA\n2,?\n", missing=["?"]).texts("x") == ["NA", None]


def test_a_very_long_cell(read):
    assert read(f'id,title\n1,"{"a, " * 100_000}"\n').ids("title") == ["a, " * 100_000]


@pytest.mark.parametrize(
    ("content", "numbers"),
    [
        ("id,rating\na,1.234\nb,−2\nc,NA\nd,1e3\n", [1.234, -2, None, 1000]),
        ("id;rating\na;1.234\nb;4,5\nc;1 234,5\n", [1234, 4.5, 1234.5]),
        ("id;rating\na;1,234\nb;0,125\n", [1.234, 0.125]),
        ('id,rating\na,"1,234"\nb,"1,234,567"\nc,1\'000\n', [1234, 1234567, 1000]),
        ("id;rating;x\na;1,234;2,5\n", [1.234]),
    ],
)
def test_numbers(read, content, numbers):
    assert read(content).numbers("rating") == numbers


@pytest.mark.parametrize("cell", ["five", "inf", "1e999", "1_0", "4,5,6", "4²"])
def test_what_is_not_a_number_is_refused(read, cell):
    with refused(f"events.csv:3: rating '{cell}' is not a number"):
        read(f"id;rating\na;1\nb;{cell}\n").numbers("rating")


@pytest.mark.parametrize("content", ['id,rating\na,"1,234"\n', "id;rating\n1.5;1.234\n"])
def test_an_ambiguous_number_is_refused(read, content):
    with refused("could be 1234 or 1.234"):
        read(content).numbers("rating")


def test_a_column_settles_the_order_of_day_and_month(read):
    def first(*cells, **options):
        return read("\n".join(["time", *cells]), **options).times("time")[0].value

    assert first("01/02/2024", "13/02/2024") == first("01/02/2024", day_first=True) == date(2024, 2, 1)
    assert first("01/02/2024", "02/13/2024") == date(2024, 1, 2)
    with pytest.raises(InputError, match=r"events.csv:3: time '01/02/2024' .*day_first=True or day_first=False"):
        first("2024-01-01", "01/02/2024")
    with refused("has both '13/02/2024' and '02/13/2024'"):
        first("01/02/2024", "13/02/2024", "02/13/2024")


def test_renaming(read):
    table = read("userId,Movie,junk\n1,a,x\n")
    renamed = table.renamed({"userId": "user", "movie": "Item", "junk": "-"})
    assert (renamed.headers, renamed.ids("item")) == ({"user": "userId", "item": "Movie"}, ["a"])
    with refused("no column is named 'movies'; did you mean 'Movie'?"):
        table.renamed({"movies": "item"})
    with refused("would both be 'movie'"):
        table.renamed({"junk": "movie"})


def test_records():
    in_seoul = datetime(2024, 1, 31, 20, tzinfo=timezone(timedelta(hours=9)))
    records = [
        {"User": 42, "rating": 1.234, "time": in_seoul, "genre": ["a", "b", None, "a"]},
        {"user": " NA", "rating": "4,5", "time": in_seoul.astimezone(UTC), "genre": "c|d"},
        {"user": 7.0, "rating": None, "time": date(2024, 1, 31)},
    ]
    table = Table.from_records("events", records, known=KNOWN)
    assert table.ids("user") == ["42", " NA", "7"]
    assert table.numbers("rating") == [1.234, 4.5, None]
    assert table.times("time") == [(in_seoul, True), (in_seoul, False), (date(2024, 1, 31), False)]
    assert table.lists("genre") == [("a", "b"), ("c", "d"), ()]
    assert table.place(1) == "events[1]"
    assert Table.from_records("event", records[:1], known=KNOWN).place(0) == "event"


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({"user": {"id": 1}}, "user is a dict"),
        ({"user": ["a", "b"]}, "user is a list of 2"),
        ({"user": "a\x00"}, "user holds the control character U+0000"),
        ({"rating": float("nan")}, "rating nan is not a finite number"),
        ({"user": 1, "User": 2}, "'user' and 'User' are the same name"),
        ({"": 1}, "'' cannot name a value"),
        ("user", "is a str"),
    ],
)
def test_bad_records_are_refused_by_index(record, message):
    with refused(f"events[1]: {message}"):
        Table.from_records("events", [{"user": 1}, record], known=KNOWN).ids("user")


CELLS = st.text('aé서 ,;|"\n#=', min_size=1, max_size=8).filter(str.strip)


@given(st.lists(st.tuples(CELLS, CELLS), max_size=6), st.sampled_from(",;\t"))
def test_what_the_csv_module_writes_comes_back(read, rows, delimiter):
    written = io.StringIO()
    csv.writer(written, delimiter=delimiter, quoting=csv.QUOTE_ALL).writerows([("id", "title"), *rows])
    table = read(written.getvalue())
    assert list(zip(table.ids("id"), table.ids("title"), strict=True)) == rows
