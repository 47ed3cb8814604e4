"""The forms change what was meant and nothing else, and their messages use the page's own words."""

import io
import json
import tempfile
import zipfile
from datetime import date

import pytest

from okm.records.devices import Device
from okm.web import create_app
from okm.web.ui.upload_kinds import likely_kind
from tests.web.processes import ADMIN
from tests.web.ui.conftest import Operator, soup, texts
from tests.web.ui.small_site import add_small_household


@pytest.fixture
def operator(engine):
    add_small_household(engine)
    return Operator(create_app(engine, admin_token=ADMIN))


def refusal(operator, path, **form):
    return operator.post(path, 400, **form).json["detail"]


def outcome(response):
    """What a slow task ends with, as a page."""
    last = json.loads(response.text.splitlines()[-1])
    return soup(last.get("html") or f"<p role=alert>{last['fault']}</p>")


def upload(operator, name, text, path="upload", **form):
    return outcome(operator.post(path, file=(io.BytesIO(text.encode()), name), **form))


def names(engine):
    return [[row["id"] for row in page.rows] for page in (engine.users(), engine.items())], engine.directory.services()


# Nothing is overwritten unasked


def test_adding_a_device_keeps_the_profile_that_its_name_has(operator, engine):
    watch = Device("watch", ["audio"], [], 200, 200)
    engine.put_device("ada", watch)
    untouched = {"adding": "1", "name": "Watch", "modality": engine.directory.context_values()["modality"]}
    assert "somebody else has" in refusal(operator, "person/device?user=cleo", **untouched, width="4000")
    assert "already" in refusal(operator, "person/device?user=ada", **untouched)
    operator.post("person/device?user=cleo", **untouched)
    assert engine.devices("ada") == engine.devices("cleo") == [watch]
    operator.post("person/device?user=cleo", name="watch", modality="text")
    assert engine.devices("ada") == [Device("watch", ["text"], [])]


def test_a_variant_cannot_take_the_address_of_another(operator, engine):
    first, second = "https://media.example/1.mp4", "https://media.example/1.mp3"
    engine.put("variants", [{"item": "m1", "modality": "video", "url": first, "kbps": 900}])
    engine.put("variants", [{"item": "m1", "modality": "audio", "url": second}])
    before = engine.variants("m1")
    for earlier in (second, ""):
        form = {"earlier": earlier, "url": first + " ", "modality": "audio"}
        assert "another variant" in refusal(operator, "item/variant?item=m1", **form)
    assert engine.variants("m1") == before


@pytest.mark.parametrize("name", ["group", "Group ", "groups", "Birth Year", "ID", "Shoe size"])
def test_an_extra_attribute_replaces_no_other_field(operator, engine, name):
    engine.put("users", [{"id": "ada", "group": "home", "birth_year": 1990, "shoe size": "39"}])
    before = engine.user("ada")
    assert "already" in refusal(operator, "person?user=ada", new_column=name, new_value="1999")
    assert engine.user("ada") == before


def test_deleting_an_item_says_what_goes_with_it(operator, engine):
    liked = {"field": "item", "value": "moons", "weight": 1}
    engine.put("preferences", [{"user": user, **liked} for user in ("ada", "cleo")])
    engine.feedback("ada", item="moons")
    button = operator.page("item", item="moons").select_one("[data-confirm^='Delete this item']")
    assert "with 2 preferences" in button["data-confirm"]
    assert "1 event; tick “Delete its events too”" in refusal(operator, "item/delete?item=moons")
    assert "2 preferences" in operator.post("item/delete?item=moons", with_events="on").json["said"]


def test_a_birth_year_in_the_future_is_refused(operator, engine):
    assert "in the future" in refusal(operator, "person?user=ada", **{"column.birth_year": date.today().year + 2})
    assert "birth_year" not in engine.user("ada")


# Typing creates nothing


def test_a_name_is_taken_for_the_thing_that_has_it(operator, engine):
    before = names(engine)
    for field, value in [("item", "Moons"), ("item", "film 1 "), ("service", "music"), ("genre", "Jazz|drama")]:
        operator.post("person/preference?user=ada", field=field, value=value, weight="1")
    assert {row["value"] for row in engine.preferences("ada")} == {"moons", "m1", "Music", "jazz", "drama"}
    operator.post("person?user=ada", **{"column.knows": "Cleo |"})
    assert engine.user("ada")["knows"] == ["cleo"]
    operator.post("quality/token", role="user", user="Ada ")
    assert [token.user for token in engine.tokens()] == ["ada"]
    assert names(engine) == before


def test_an_unknown_name_is_refused_with_the_nearest(operator, engine):
    engine.put("items", [{"id": "remake", "title": "Film 1"}])
    before, preference = names(engine), "person/preference?user=ada"
    assert "'moons'" in refusal(operator, preference, field="item", value="Mons", weight="1", create="1")
    assert "'m1' (Film 1), 'remake'" in refusal(operator, preference, field="item", value="Film 1", weight="1")
    assert "'Music'" in refusal(operator, preference, field="service", value="musik", weight="1")
    assert "'cleo'" in refusal(operator, "person?user=ada", **{"column.knows": "Cleo Smith"})
    assert "'ada'" in refusal(operator, "quality/token", role="user", user="adda")
    assert "no user" in refusal(operator, "feedback", user="adda", record="on", reaction="like:m1")
    assert "already" in refusal(operator, "people", id="ada ")
    assert "already" in refusal(operator, "catalogue", id=" m1 ")
    assert "empty" in refusal(operator, "people", id=" ")
    assert (names(engine), engine.preferences("ada"), engine.tokens()) == (before, [], [])


def test_a_service_with_no_items_can_be_deleted(operator, engine):
    engine.put("preferences", [{"user": "ada", "field": "service", "value": "music", "weight": 1}])
    assert texts(operator.page("catalogue"), "#empty-services b") == ["music"]
    operator.post("service/delete", id="music")
    assert [result.id for result in engine.recommend_services("ada").results] == ["Music", "TV"]
    assert not operator.page("catalogue").select("#empty-services")


# Uploads


def test_a_date_and_a_time_of_day_under_other_names_make_one_time(operator, engine):
    table = "Wer;Film;Datum;Uhrzeit\nada;m1;24.12.2026;20:15\n"
    roles = {"theirs": ["Wer", "Film", "Datum", "Uhrzeit"], "ours": ["user", "item", "date", "time"]}
    upload(operator, "gesehen.csv", table, step="import", **roles)
    assert [event["time"][:16] for event in engine.export_user("ada")["events"]] == ["2026-12-24T20:15"]


NETFLIX = "Title,Date\nMoons,24/12/2026\n"


@pytest.mark.parametrize(
    ("name", "text", "kind"),
    [
        ("feedback.csv", "userId,movieId,rating\n1,2,3\n", "events"),
        ("users.csv", "id,title,group\n1,Orbit,a\n", "items"),
        ("users.csv", "id,name\n1,Ann\n", "users"),
        ("people.json", '[{"id": 1, "Birth Year": 1990}]', "users"),
        ("items.csv", "user;field;value;weight\n", "preferences"),
        ("a.csv", "item,modality,url\n", "variants"),
        ("a.csv", NETFLIX, "events"),
        ("feed.xml", '<?xml version="1.0"?>\n<!DOCTYPE tv SYSTEM "xmltv.dtd"><tv>', "xmltv"),
        ("a.xml", "\ufeff<rss>", "feed"),
        ("a.ICS", "", "ical"),
        ("a.zip", "PK\x03\x04 and no more", "items"),
    ],
)
def test_a_files_kind_is_guessed_from_what_it_holds(write, name, text, kind):
    assert likely_kind(write(name, text), {}) == kind


def test_a_zipped_export_needs_only_its_user_and_is_named(operator, engine):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("netflix/NetflixViewingHistory.csv", NETFLIX)
        archive.writestr("netflix/readme.txt", "Your data")

    def sent(**form):
        return outcome(operator.post("upload", file=(io.BytesIO(content.getvalue()), "download.zip"), **form))

    assert "the option “User”" in sent().select_one("[role=alert]").text
    assert "Netflix" in sent(user="Ada ", step="import").select_one("#understood-as").text
    assert [event["item"] for event in engine.export_user("ada")["events"]] == ["moons"]


def test_every_import_and_every_version_can_be_reached(operator, engine, monkeypatch):
    past = {"kind": "items", "names": [], "time": "", "state": "stored", "created": {"entries": 1}, "updated": {}}
    monkeypatch.setattr(engine, "imports", lambda: [{**past, "id": id} for id in range(1, 101)])
    (version,) = engine.ontology_versions()
    monkeypatch.setattr(engine, "ontology_versions", lambda: [version._replace(number=n) for n in range(1, 46)])
    for path, entry in [("upload", "#import-1"), ("knowledge", "#version-1")]:
        last = operator.page(path).select(".pager a")[-1]["href"]
        assert (
            "Undo" in (text := operator.page(last.removeprefix("/ui/")).select_one(entry).text) or "Roll back" in text
        )
    assert "It created 1 entry." in operator.page("upload").text


# Wording


@pytest.mark.parametrize(
    ("path", "name", "text", "form", "said"),
    [
        ("upload", "a.csv", "Code,Name\n1,Orbit\n", {"kind": "items"}, "“id” under “Treat it as”"),
        ("upload", "a.csv", "user,item,time\nada,m1,2026-01-04 18:00\n", {"kind": "events"}, "option “Time zone”"),
        ("upload", "a.csv", "user,item,rating\nada,m1,9\n", {"kind": "events"}, "“1:9” in the option “Rating scale”"),
        ("upload", "a.xml", "<tv></tv>", {"kind": "xmltv"}, "lists no programmes"),
        ("upload", "a.xml", "not XML", {"kind": "xmltv"}, "a.xml"),
        ("knowledge", "a.ttl", "<urn:a> a <http://www.w3.org/2002/07/owl#Class> .", {}, "“It holds only additions”"),
        ("knowledge", "a.ttl", "<urn:a> a", {}, "a.ttl"),
    ],
)
def test_messages_name_the_pages_fields_and_no_flag_or_folder(operator, path, name, text, form, said):
    shown = upload(operator, name, text, path, **form).text
    assert said in shown
    assert "--" not in shown and tempfile.gettempdir() not in shown


def test_an_erasure_counts_in_words(operator, engine):
    engine.feedback("ada", item="m1", context={"light": "dim"})
    assert "1 context value," in outcome(operator.post("person/erase?user=ada", confirm="ada")).text


def test_the_search_ignores_accents(operator, engine):
    engine.put("items", [{"id": "c1", "title": "Café Größe"}, {"id": "c2", "title": "Cafe Grosse"}])
    engine.put("users", [{"id": "u1", "name": "Søren Zoë"}])
    for words in ("cafe grosse", "CAFÉ", "cafe\u0301"):
        assert texts(operator.page("catalogue", q=words), "tbody b") == ["Café Größe", "Cafe Grosse"]
    assert texts(operator.page("people", q="zoe soren"), "tbody b") == ["Søren Zoë"]


def test_a_withdrawn_item_is_marked_and_its_last_day_comes_back_as_typed(operator, engine):
    saved = operator.post("item?item=m1", **{"column.available_until": "2020-02-29"})
    assert saved.json["notes"] == ["times that carry no zone were read as UTC"]
    operator.post("item?item=m2", **{"column.available_until": "2999-01-04"})
    engine.feedback("ada", item="unheard-of")
    marked = operator.page("catalogue").select("tr:has([title]) b")
    assert [name.text for name in marked] == ["Film 1", "unheard-of"]
    page = operator.page("item", item="m1")
    assert page.select_one("[name='column.available_until']")["value"] == "2020-02-29"
    fields = [field["name"] for field in page.select("#description [name]")]
    assert len(fields) == len(set(fields))
    assert "not offered" in page.select_one("#withdrawn").text


def test_the_lowest_weight_is_described_as_it_acts(operator, engine):
    operator.post("person/preference?user=ada", field="item", value="m1", weight="-1")
    assert engine.recommend_contents("ada", service="TV", limit=20).results[-1].id == "m1"
    assert "ranks it last" in operator.page("person", user="ada").select_one("#new-preference").text
