import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
import traceback
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from okm.errors import InputError
from tests.conftest import ids

PASSWORD = "s3cret/p@ss"


@pytest.fixture
def shop(tmp_path):
    path = tmp_path / "shop #1.db"
    with closing(sqlite3.connect(path)) as database:
        database.executescript("""
            CREATE TABLE films (id INTEGER, title TEXT, country TEXT, poster BLOB);
            INSERT INTO films VALUES (1, '100% Wolf: Go', 'NA', x'ff'), (2, 'Two', NULL, NULL);
            INSERT INTO films VALUES (3, 'Three', 'DE', NULL);
            CREATE TABLE plays (account TEXT, film INTEGER, stars REAL, played_at TEXT);
            INSERT INTO plays VALUES ('ada', 1, 4.5, '2026-01-05 20:15:00'), ('ben', 2, 9, '2026-01-06 21:00:00');
        """)
    return path


def test_a_query_goes_in_as_a_table_does(engine, shop):
    query = "SELECT id, title, country FROM films WHERE title NOT LIKE '%:gone'"
    report = engine.import_database("items", f"sqlite:///{shop}", query, service="Films")
    assert (report.rows, report.created["items"], report.files) == (3, 3, ["shop__1.db"])
    assert engine.item("1") == {"id": "1", "title": "100% Wolf: Go", "service": "Films", "country": "NA"}
    for created in (1, 0):
        plays = engine.import_database(
            "events", shop, "SELECT * FROM plays LIMIT 1", map={"account": "user", "film": "item"}
        )
        assert plays.created["events"] == created
    assert engine.import_database("events", shop, "SELECT account user, film item FROM plays WHERE 0").rows == 0
    assert engine.import_database("items", shop, "SELECT id FROM films WHERE id < 3", mirror=True).withdrawn == 1
    assert sorted(ids(engine.recommend_contents("new"))) == ["1", "2"]


@pytest.mark.parametrize(
    ("kind", "query", "message"),
    [
        ("items", "SELECT id FROM flims", "no such table: flims"),
        ("items", "DELETE FROM films RETURNING id", "readonly"),
        ("items", "SELECT id, id FROM films", "two columns named 'id'"),
        ("items", "SELECT id, poster FROM films", "binary data"),
        ("events", "SELECT account user, film item, stars FROM plays", r"shop__1.db:2: rating 9"),
        ("photos", "SELECT 1", "'photos' is none"),
    ],
)
def test_a_refusal_changes_nothing(engine, shop, kind, query, message):
    before = shop.read_bytes()
    with pytest.raises(InputError, match=message):
        engine.import_database(kind, shop, query)
    assert (shop.read_bytes(), engine.imports()) == (before, [])


def test_a_missing_file_is_not_created(engine, tmp_path):
    with pytest.raises(InputError, match="no such database file"):
        engine.import_database("items", f"sqlite:///{tmp_path}/none.db", "SELECT 1")
    assert not (tmp_path / "none.db").exists()


@pytest.mark.parametrize(
    "address",
    [
        "postgresql://me:x@hunter2@127.0.0.1/shop",
        "postgresql://me:hunter2/shop",
        "postgresql//me:hunter2@127.0.0.1/shop",
        "nosuch://me:hunter2@127.0.0.1/shop",
        "postgres://me:hunter2@127.0.0.1:PORT/shop",
        "postgresql://me@127.0.0.1:PORT/shop?password=hunter2",
    ],
)
def test_no_error_shows_a_password(engine, address):
    with socket.socket() as not_listening, pytest.raises(InputError) as refused:
        not_listening.bind(("127.0.0.1", 0))
        engine.import_database("items", address.replace("PORT", str(not_listening.getsockname()[1])), "SELECT 1")
    assert "hunter2" not in "".join(traceback.format_exception(refused.value))


@pytest.fixture
def postgres():
    """A PostgreSQL of its own, on a socket in its folder. It returns a function that gives an address."""
    found = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin/initdb")))
    if not found and not os.environ.get("CI"):
        pytest.skip("needs Debian's postgresql")
    programs = found[-1].removesuffix("initdb")
    # PostgreSQL refuses to run as root.
    owner = {"user": "postgres"} if os.getuid() == 0 else {}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text(PASSWORD)
        if owner:
            shutil.chown(folder, "postgres")

        def run(program, *arguments, **options):
            subprocess.run([programs + program, *arguments], cwd=folder, check=True, text=True, **owner, **options)

        run("initdb", "-D", "data", "-U", "okm", "--no-sync", "-E", "UTF8", "--auth=scram-sha-256", "--pwfile=password")
        settings = f"-c listen_addresses= -k {folder} -c timezone=Asia/Tokyo"
        run("pg_ctl", "-D", "data", "-l", "log", "-t", "300", "-o", settings, "start")
        try:
            yield lambda password: f"postgresql://okm{password}@/postgres?host={folder}"
        finally:
            run("pg_ctl", "-D", "data", "-m", "immediate", "stop")


@pytest.mark.slow
@pytest.mark.on_disk
def test_postgresql(engine, postgres, tmp_path, caplog):
    caplog.set_level("DEBUG")
    address = postgres(":s3cret%2Fp%40ss")
    items = """
        SELECT 'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid AS id, '50% é' AS title, ARRAY['drama', 'crime'] AS genre,
               interval '1 hour 30 minutes' AS duration_seconds, date '1999-03-31' AS created,
               '{"name": "Arte"}'::jsonb AS studio;
    """
    engine.import_database("items", address, items)
    assert engine.items().rows == [
        {
            **{"id": "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11", "title": "50% é", "genre": ["crime", "drama"]},
            **{"duration_seconds": 5400, "created": "1999-03-31", "studio.name": "Arte"},
        }
    ]
    events = """
        SELECT 7::bigint AS user_id, n AS item, 4.500::numeric AS rating, timestamptz '2026-01-05 20:15+00' AS time
        FROM generate_series(1, 3) n
    """
    assert engine.import_database("events", postgres(""), events, password=PASSWORD).created["events"] == 3
    event = engine.export_user("7")["events"][0]
    assert (event["rating"], event["hour"]) == (4.5, 20)
    for wrong, query, message in (
        (postgres(":s3cret-not"), "SELECT 1", "authentication failed"),
        (address, "CREATE TABLE made (id int)", "syntax error|read-only"),
    ):
        with pytest.raises(InputError, match=message) as refused:
            engine.import_database("items", wrong, query)
        assert "s3cret" not in str(refused.value)
    engine.backup(backup := tmp_path / "backup.zip")
    with zipfile.ZipFile(backup) as archive:
        kept = [archive.read(name) for name in archive.namelist()]
    kept += [path.read_bytes() for path in engine.folder.rglob("*") if path.is_file()]
    kept += [engine.export("nquads"), f"{engine.imports()} {caplog.text}".encode()]
    assert not any(b"s3cret" in content for content in kept)
