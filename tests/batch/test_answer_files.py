import csv
import io
import json

import polars as pl
import pytest

from okm.errors import InputError
from okm.web import create_app
from tests.web.conftest import ADMIN, Caller

READERS = {"parquet": pl.read_parquet, "jsonl": pl.read_ndjson, "csv": pl.read_csv}


@pytest.fixture
def shop(engine, load):
    load("items", 'id,title,service,genre\na,"=HYPERLINK(""x"")",TV,news|sport\nb,"B;=1",TV,\nc,C,TV,news')
    load("events", "user,item\nben,a\nada,b\n@cy,c")
    return engine


@pytest.mark.parametrize("format", READERS)
def test_each_users_list_is_in_the_file(shop, tmp_path, format, monkeypatch):
    monkeypatch.setattr("okm.batch.answer_files._ROWS_IN_A_GROUP", 4)
    path, options = tmp_path / f"[all].{format}", {"limit": 2, "fields": ["genre"], "time": "2026-01-01T10:00"}
    written = shop.write_answers("contents", shop.answers("contents", all_users=True, **options), path)
    table = READERS[format](io.BytesIO(path.read_bytes()), **({"ignore_errors": True} if format == "jsonl" else {}))
    assert table.columns == ["user", "rank", "item", "title", "service", "score", "reasons", "answer", "fields.genre"]
    wanted = [
        (user, rank, result.id, pytest.approx(result.score))
        for user in ("@cy", "ada", "ben")
        for rank, result in enumerate(shop.recommend_contents(user, **options).results, 1)
    ]
    assert table.select(pl.col("user").str.strip_prefix("'"), "rank", "item", "score").rows() == wanted
    assert (written.answers, written.rows) == (3, len(wanted))


def test_text_stays_text_in_a_spreadsheet(shop, tmp_path):
    shop.write_answers("contents", shop.answers("contents", all_users=True), path := tmp_path / "all.csv")
    rows = list(csv.DictReader(path.read_text("utf-8").splitlines()))
    assert {'\'=HYPERLINK("x")', "'@cy"} <= {cell for row in rows for cell in row.values()}
    assert '"B;=1"' in path.read_text("utf-8")


def test_a_refusal_leaves_the_older_file_whole(shop, write):
    path, requests = write("all.csv", "older"), write("requests.csv", "user,service\nada,TV\nben,Radio")
    with pytest.raises(InputError, match=r"requests.csv:3"):
        shop.write_answers("contents", shop.answers("contents", requests), path)
    with pytest.raises(InputError, match=r"\.parquet"):
        shop.write_answers("contents", [], path.with_suffix(".xls"))
    assert path.read_text() == "older\n"
    assert not list(path.parent.glob(".okm-*"))


def test_a_workspace_with_no_users_gives_an_empty_table(engine, tmp_path):
    engine.write_answers("services", engine.answers("services", all_users=True), path := tmp_path / "all.parquet")
    assert pl.read_parquet(path).shape == (0, 6)


def test_the_server_gives_the_same_file(shop):
    call = Caller(create_app(shop, admin_token=ADMIN), ADMIN)
    with call("GET recommendations/all-users", step="contents", limit=1) as response:
        assert [json.loads(line)["user"] for line in response.text.splitlines()] == ["@cy", "ada", "ben"]
