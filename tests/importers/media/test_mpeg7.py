import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from lxml import etree

import okm
from okm.errors import InputError
from okm.web import create_app
from tests.importers.media.made_up import BOMB, addresses, item_ids, stated

XML_SCHEMA = """<schema xmlns="http://www.w3.org/2001/XMLSchema" targetNamespace="http://www.w3.org/XML/1998/namespace">
  <attribute name="lang" type="language"/><attribute name="space" type="NCName"/></schema>"""

FILM = """
<Mpeg7 xmlns="urn:mpeg:mpeg7:schema:2001" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance">
 <Description xsi:type="ContentEntityType"><MultimediaContent xsi:type="VideoType"><Video id="film">
  <MediaLocator><MediaUri>https://example.org/film.mp4</MediaUri></MediaLocator>
  <CreationInformation><Creation>
   <Title type="seriesTitle">Tales</Title><Title type="alternative">Other</Title><Title>The
     Film</Title>
   <Abstract><FreeTextAnnotation>Made up.</FreeTextAnnotation></Abstract>
   <Creator><Role href="urn:mpeg:mpeg7:cs:RoleCS:2001:ACTOR"/>
    <Agent xsi:type="PersonType"><Name><GivenName>A</GivenName><FamilyName>B</FamilyName></Name></Agent></Creator>
   <CreationCoordinates><Date><TimePoint>2004-07-16T20:15:00:5F10+09:00</TimePoint></Date></CreationCoordinates>
  </Creation><Classification>
   <Genre href="urn:tva:metadata:cs:ContentCS:2004:3.4.6.7"/>
   <ParentalGuidance><ParentalRating href="urn:mpeg:mpeg7:cs:MPAAParentalRatingCS:2001:3"><Name>PG-13</Name>
   </ParentalRating></ParentalGuidance>
  </Classification></CreationInformation></Video></MultimediaContent></Description>
 <Description xsi:type="VariationDescriptionType"><VariationSet>
  <Source xsi:type="VideoType"><Video><MediaLocator><MediaUri>https://example.org/film.mp4</MediaUri></MediaLocator>
  </Video></Source>
  <Variation fidelity="0.2"><Content xsi:type="ImageType"><Image><MediaInformation><MediaProfile>
   <MediaFormat><Content href="MPEG7ContentCS"><Name>image</Name></Content><FileFormat href="x"><Name>JPEG</Name>
   </FileFormat><VisualCoding><Frame width="320" height="240"/></VisualCoding></MediaFormat>
   <MediaInstance><InstanceIdentifier/><MediaLocator><MediaUri>https://example.org/still</MediaUri></MediaLocator>
   </MediaInstance></MediaProfile></MediaInformation></Image></Content></Variation>
 </VariationSet></Description>
</Mpeg7>
"""


@pytest.fixture(scope="module")
def schema(shared):
    class Offline(etree.Resolver):
        def resolve(self, url, _, context):
            return self.resolve_string(XML_SCHEMA, context) if url.endswith("/xml.xsd") else None

    parser = etree.XMLParser(no_network=True)
    parser.resolvers.add(Offline())
    return etree.XMLSchema(etree.parse(shared / "data/mpeg7/mpeg7-v4.xsd", parser))


def catalogue(engine):
    return {row["id"]: (row, engine.variants(row["id"])) for row in engine.items(limit=1000).rows}


def assert_valid_and_read_back(engine, schema, file):
    file.write_bytes(engine.export_mpeg7())
    schema.assertValid(etree.parse(file))
    with okm.open(None) as other:
        other.import_files("mpeg7", file)
        assert catalogue(other) == catalogue(engine)
        assert other.export_mpeg7() == file.read_bytes()


def test_the_public_descriptions(engine, shared):
    report = engine.import_files("mpeg7", shared / "data/mpeg7")
    assert item_ids(engine) == {"captions", "track-1", "track-2", "track-3"}
    assert (report.created["variants"], report.unread) == (3, {})
    assert stated(engine, "^okm:variantOf/okm:runningSeconds")["track-1"] == "5400"
    assert {"Géri", "World"} < set(engine.item("track-2")["keyword"])


def test_creation_classification_and_variation(engine, write):
    engine.import_files("mpeg7", write("film.xml", FILM))
    assert item_ids(engine) == {"film"}
    item = engine.item("film")
    assert [item[key] for key in ("title", "description", "min_age")] == ["The Film", "Made up.", 13]
    assert [item[key] for key in ("series", "actor", "genre")] == ["Tales", "A B", "science fiction"]
    assert stated(engine, "okm:created") == {"film": "2004-07-16T20:15:00.5+09:00"}
    still = next(variant for variant in engine.variants("film") if variant["modality"] == "image")
    assert (still["format"], still["width"]) == ("image/jpeg", 320)
    engine.import_files("mpeg7", write("edited.xml", FILM.replace("/still", "/poster")))
    assert addresses(engine, "film") == ["https://example.org/film.mp4", "https://example.org/poster"]
    engine.import_files("mpeg7", write("sequel.xml", FILM.replace("Film", "Sequel").replace(".org/", ".org/2/")))
    assert item_ids(engine) == {"film", "sequel.xml#film"}


def test_all_the_public_media_are_written_validly_and_read_back(engine, shared, schema, tmp_path):
    for kind, folder in (("photos", "photos"), ("audio", "audio"), ("feed", "feeds"), ("mpeg7", "mpeg7")):
        engine.import_files(kind, shared / "data" / folder)
    assert_valid_and_read_back(engine, schema, tmp_path / "all.xml")
    assert not engine.import_files("mpeg7", tmp_path / "all.xml").updated


def test_every_column_reads_back(engine, load, schema, tmp_path):
    load(
        "items",
        """
        id,title,service,url,latitude,longitude,created,activity,available_until,min_age,Größe (cm),language,director
        AC/DC,"a  <b>",TV,50% é#?#,-1.5,179.25,2020-02-29,resting,2030-01-01T10:00:00.25Z,0,7|8,Old Norse,D
        007,,,,,,,,,,,,
        """,
        timezone="Asia/Seoul",
    )
    load("variants", "item,modality,url,format,kbps,fps\n007,text,a b%,plain,0.5,\n007,video,http://[x,,,29.97")
    assert_valid_and_read_back(engine, schema, tmp_path / "all.xml")


@settings(max_examples=8)
@given(st.lists(st.text("a:/%#?[]@ <&é서\n1", min_size=1, max_size=8).map("x{}x".format), min_size=20, max_size=20))
def test_any_text_reads_back(schema, tmp_path_factory, texts):
    with okm.open(None) as engine:
        engine.put("items", [{"id": text, "title": text, "url": text, "genre": text} for text in set(texts)])
        engine.put("variants", [{"item": text, "modality": "audio", "url": "http://" + text} for text in set(texts)])
        assert_valid_and_read_back(engine, schema, tmp_path_factory.mktemp("mpeg7") / "all.xml")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("<tv/>", "not MPEG-7"),
        (BOMB + "<Mpeg7>&a10;</Mpeg7>", "entities expand"),
        (FILM.replace("2004-07-16", "2004-13-16"), r"film.xml:\d+: .* is not a date"),
        (FILM.replace('width="320"', 'width="wide"'), "width 'wide' is not a number"),
    ],
    ids=["kind", "bomb", "date", "number"],
)
def test_refusals(engine, write, text, cause):
    with pytest.raises(InputError, match=cause):
        engine.import_files("mpeg7", write("film.xml", text))


def test_choosing_what_to_write(engine, load):
    with pytest.raises(InputError, match="no item"):
        engine.export_mpeg7()
    load("items", "id,service\nsong,Music\nfilm,Movies")
    assert engine.export_mpeg7("song") == engine.export_mpeg7(service="Music") != engine.export_mpeg7()
    with pytest.raises(InputError, match="did you mean 'song'"):
        engine.export_mpeg7(["sonng"])


def test_from_the_command_line(cli, write):
    cli("import", "mpeg7", write("film.xml", FILM))
    assert "<Title>The Film</Title>" in cli("mpeg7", "--item", "film").stdout


def test_over_http(engine, load):
    load("items", "id\nAC/DC\nother")
    client = create_app(engine, admin_token="x").test_client()
    assert client.get("/api/v1/mpeg7").status_code == 401
    answer = client.get("/api/v1/mpeg7?item=AC/DC", headers={"Authorization": "Bearer x"})
    assert answer.data == engine.export_mpeg7("AC/DC")
