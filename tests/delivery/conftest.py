import shutil

import pytest

from okm.web import create_app
from tests.web.conftest import ADMIN, Caller

pytest.importorskip("av")

from okm.demo import generated_media


class Site:
    """A server's routes over an engine."""

    def __init__(self, engine):
        self.engine, self.app = engine, create_app(engine, admin_token=ADMIN)
        self.admin = Caller(self.app, ADMIN)

    def forms(self, service=None, **context):
        asked = {"user": "ada", "service": service, "context": context, "method": "okm"}
        results = self.admin("POST recommendations/contents", asked).json["results"]
        return {result["id"]: result["delivery"] for result in results}

    def fetch(self, url, status=200, **headers):
        """With no token."""
        response = self.app.test_client().get(url, headers=headers, buffered=True)
        assert response.status_code == status, response.data[:300]
        return response

    def get(self, url):
        return self.fetch(url).data


@pytest.fixture(scope="session")
def generated(tmp_path_factory):
    folder = tmp_path_factory.mktemp("generated")
    generated_media.clip(folder / "film.mp4", 4, size="320x180", grain=30)
    generated_media.clip(folder / "silent.mp4", 2, size="320x180", pitch=0)
    generated_media.tone(folder / "tone.wav", 4, 440)
    generated_media.photo(folder / "photo.jpg", "Top", "red")
    return folder


@pytest.fixture
def library(generated, tmp_path):
    """A folder with a table of its four files."""
    folder = shutil.copytree(generated, tmp_path / "library")
    rows = ["film,video,film.mp4", "silent,video,silent.mp4", "tone,audio,tone.wav", "photo,image,photo.jpg"]
    (folder / "variants.csv").write_text("\n".join(["item,modality,url", *rows]))
    return folder


@pytest.fixture
def site(engine, library):
    engine.import_files("variants", library / "variants.csv")
    return Site(engine)
