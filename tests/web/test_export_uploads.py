import io
import zipfile

from okm.web import create_app
from tests.importers.test_known_exports import NETFLIX
from tests.web.conftest import ADMIN, Caller


def test_an_exports_archive_is_the_body(engine):
    body = io.BytesIO()
    with zipfile.ZipFile(body, "w") as archive:
        for name, text in NETFLIX.items():
            archive.writestr(name, text)
    call = Caller(create_app(engine, admin_token=ADMIN), ADMIN)
    report = call("POST imports", body.getvalue(), kind="events", user="Ann").json
    assert (report["exports"][0], report["created"]["events"]) == ("Netflix viewing activity", 4)
    assert report["left_out"]["trailers and previews"] == 1
