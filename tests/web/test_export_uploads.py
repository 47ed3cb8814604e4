import io
import zipfile

from okm.web import create_app
from tests.importers.test_known_exports import NETFLIX
from tests.web.conftest import ADMIN, Caller
from tests.web.ui.conftest import Operator


def archived():
    body = io.BytesIO()
    with zipfile.ZipFile(body, "w") as archive:
        for name, text in NETFLIX.items():
            archive.writestr(name, text)
    return body.getvalue()


def test_an_exports_archive_is_the_body(engine):
    call = Caller(create_app(engine, admin_token=ADMIN), ADMIN)
    report = call("POST imports", archived(), kind="events", user="Ann").json
    assert (report["exports"][0], report["created"]["events"]) == ("Netflix viewing activity", 4)
    assert report["left_out"]["trailers and previews"] == 1


def test_the_admin_ui_takes_an_exports_archive(engine):
    operator = Operator(create_app(engine, admin_token=ADMIN))
    for step in ("preview", "import"):
        file = io.BytesIO(archived()), "netflix-report.zip"
        page = operator.post("upload", file=file, kind="events", user="Ann", step=step).text
        assert "Netflix viewing activity" in page
    assert len(engine.export_user("Ann")["events"]) == 4
