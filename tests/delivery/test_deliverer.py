import json
import time

import av
import pytest

import okm
from okm.delivery import signed_links
from tests.delivery.conftest import Site
from tests.web.processes import Served


@pytest.fixture
def secret(tmp_path):
    (tmp_path / "secret.txt").write_text("not for callers")
    return tmp_path / "secret.txt"


def test_sound_takes_range_requests(site, library):
    response = site.fetch(site.forms()["tone"]["url"], 206, Range="bytes=100-199")
    assert (response.data, response.mimetype) == ((library / "tone.wav").read_bytes()[100:200], "audio/wav")


def test_a_device_without_hls_gets_the_file(site, library):
    assert site.get(site.forms(formats="video/mp4")["film"]["url"]) == (library / "film.mp4").read_bytes()


def test_remote_media_are_linked(site, load):
    load("variants", "item,modality,url\nfar,video,https://cdn.example/a.mp4")
    assert site.forms()["far"]["url"] == "https://cdn.example/a.mp4"


def test_a_link_cannot_be_altered_and_expires(site, monkeypatch):
    url = site.forms()["tone"]["url"]
    for altered in (url[:-1], url.replace("stored", "audio-16"), url.replace("~", "~9", 1), url + "%C3%A9"):
        site.fetch(altered, 403)
    site.fetch(url + "&part=../../store", 404)
    site.fetch(site.forms()["film"]["url"].replace("index.m3u8", "done"), 404)
    later = time.time() + 3_610
    monkeypatch.setattr(signed_links.time, "time", lambda: later)
    assert "expired" in site.fetch(url, 403).json["detail"]


def test_a_link_ends_with_its_item_or_its_root(site, library):
    forms = site.forms()
    site.engine.delete_item("photo")
    site.fetch(forms["photo"]["url"], 404)
    site.fetch(forms["tone"]["url"])
    site.engine.forget_media_root(library)
    site.fetch(forms["tone"]["url"], 404)


def test_an_import_admits_no_way_out_of_the_folder(engine, library, secret):
    (library / "link.txt").symlink_to(secret)
    (library / "above").symlink_to(secret.parent)
    addresses = [
        "../secret.txt",
        "%2E%2E/secret.txt",
        "link.txt",
        "above/secret.txt",
        library.as_uri() + "/../secret.txt",
    ]
    (library / "t.csv").write_text("item,modality,url\n" + "".join(f"i,text,{url}\n" for url in addresses))
    report = engine.import_files("variants", library / "t.csv")
    assert sum("is left out" in note for note in report.notes) == len(addresses)
    assert engine.media_roots() == [] and not report.created


@pytest.fixture
def offers_all(monkeypatch):
    """A form that may not be served is not even offered. This gives its link, which must fail by itself."""
    monkeypatch.setattr("okm.delivery.present_files.PresentFiles.exists", lambda self, url: True)


def test_whatever_the_graph_says_only_the_roots_are_served(site, library, secret, load, offers_all):
    (library / "link.txt").symlink_to(secret)
    (library / ".hidden.txt").write_text("not for callers")
    (library / "inside.txt").write_text("for callers")
    root = site.engine.variants("film")[0]["url"].rpartition("/")[0]
    tails = ["../secret.txt", "%2E%2E%2Fsecret.txt", "link.txt", secret, ".hidden.txt", "variants.csv", "a%00.txt"]
    addresses = [secret.as_uri(), *(f"{root}/{tail}" for tail in tails), library.as_uri() + "/link.txt"]
    stated = {"inside": f"{root}/inside.txt", **{f"out{at}": url for at, url in enumerate(addresses)}}
    site.admin("PUT items", [{"id": id, "service": "Notes"} for id in stated])
    site.admin("PUT variants", [{"item": id, "modality": "text", "url": url} for id, url in stated.items()])
    load("rdf", f':root a :MediaRoot ; okm:url "{secret.parent.as_uri()}/" .')
    forms = site.forms("Notes")
    assert site.get(forms.pop("inside")["url"]) == b"for callers"
    assert len(forms) == len(addresses)
    for form in forms.values():
        assert str(secret.parent) not in form["url"] + site.fetch(form["url"], 404).text
    assert str(secret.parent) not in site.admin("GET variants", item="out0").text


def test_a_file_that_becomes_a_link_is_not_served(site, library, generated):
    forms = [site.forms(bandwidth_kbps=kbps)["tone"] for kbps in (5_000, 20)]
    (library / "tone.wav").unlink()
    (library / "tone.wav").symlink_to(generated / "tone.wav")
    for form in forms:
        site.fetch(form["url"], 404)


def test_an_uploaded_table_adds_no_root(engine, secret, offers_all):
    site = Site(engine)
    site.admin("POST imports", f"item,modality,url\na,text,{secret.as_uri()}\n", kind="variants")
    assert engine.media_roots() == []
    site.fetch(site.forms()["a"]["url"], 403)


def test_no_route_shows_a_path(site, library):
    site.engine.import_files("photos", library)
    site.engine.prepare_media("photo", forms=["image-4"])
    asked = {"user": "ada", "context.modalities": "image"}
    linked = [
        *(site.admin(f"GET {route}", **asked).text for route in ("recommendations", "playlist", "playlist/stream")),
        site.admin("GET explanation", item="photo", **asked).text,
        site.admin("POST requests", {"requests": [{"user": "ada"}]}).text,
    ]
    assert all("/media?link=" in text and "okm-media:" not in text for text in linked)
    others = [site.admin(f"GET {route}").text for route in ("export", "mpeg7", "imports", "media/status")]
    assert not any(str(library.parent) in text for text in (*linked, *others))


def test_a_player_streams_from_a_real_server_and_a_link_outlasts_it(tmp_path, library, cli):
    with Served(tmp_path / "okm-data") as server:
        cli("import", "variants", "library/variants.csv")
        _, answer = server("GET /api/v1/recommendations/contents?user=u&context.bandwidth_kbps=128.4")
        url = next(found["delivery"]["url"] for found in answer["results"] if found["id"] == "film")
        with av.open(url) as stream:
            assert sum(1 for _ in stream.decode(video=0)) == 4 * 12
        assert json.loads(cli("media", "prepare", "--item", "film", "--form", "video-120", "--json").stdout)["known"]
    with okm.open(tmp_path / "okm-data") as engine:
        assert b"#EXT-X-ENDLIST" in Site(engine).get(url)
