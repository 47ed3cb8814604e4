import pytest

from okm.errors import InputError
from tests.conftest import ids, rows
from tests.importers.guides.conftest import at, broadcasts, described

CS = "urn:tva:metadata:cs"
DESCRIBED = f"""
<ProgramInformationTable>
  <ProgramInformation programId="crid://x/e2">
    <BasicDescription>
      <Title xml:lang="de">Nebel</Title><Title>Fog</Title>
      <Genre href=":c:3.2.4.7"/>
      <ParentalGuidance><m:MinimumAge>6</m:MinimumAge></ParentalGuidance>
      <CreditsList>
        <CreditsItem role="urn:mpeg:mpeg7:cs:RoleCS:2001:DIRECTOR"><PersonNameIDRef ref="p"/></CreditsItem>
      </CreditsList>
    </BasicDescription>
    <EpisodeOf crid="crid://x/season" index="2"/>
  </ProgramInformation>
</ProgramInformationTable>
<GroupInformationTable>
  <GroupInformation groupId="crid://x/season">
    <GroupType value="series"/><BasicDescription><Title>Third season</Title></BasicDescription>
    <MemberOf crid="crid://x/show" index="3"/>
  </GroupInformation>
  <GroupInformation groupId="crid://x/show">
    <GroupType value="show"/>
    <BasicDescription><Title>Quay</Title><Language>en</Language><Genre href="{CS}:ContentCS:2005:3.1.1"/>
    </BasicDescription>
  </GroupInformation>
</GroupInformationTable>
<ServiceInformationTable><ServiceInformation serviceId="one"><Name>First</Name></ServiceInformation>
</ServiceInformationTable>
<CreditsInformationTable>
  <PersonName personNameId="p"><m:GivenName>Ada</m:GivenName><m:FamilyName>Lane</m:FamilyName></PersonName>
</CreditsInformationTable>
"""


def event(crid, start, more="<PublishedDuration>PT1H</PublishedDuration>"):
    published = f"<PublishedStartTime>{at(start)}</PublishedStartTime>"
    return f'<ScheduleEvent><Program crid="crid://x/{crid}"/>{published}{more}</ScheduleEvent>'


def schedule(*events, attributes='serviceIDRef="one"'):
    return f"<ProgramLocationTable><Schedule {attributes}>{''.join(events)}</Schedule></ProgramLocationTable>"


@pytest.fixture
def tva(engine, write):
    def run(tables, year=2019):
        alias = (
            f'<ClassificationSchemeTable><CSAlias alias="c" href="{CS}:ContentCS:2011"/></ClassificationSchemeTable>'
        )
        root = f'<TVAMain xmlns="urn:tva:metadata:{year}" xmlns:m="urn:tva:mpeg7:2008" xml:lang="en">'
        text = f"{root}{alias}<ProgramDescription>{tables}</ProgramDescription></TVAMain>"
        return engine.import_files("tva", write("tva.xml", text))

    return run


@pytest.mark.parametrize("year", [2002, 2026])
def test_a_programme_with_its_groups_and_schedule(engine, tva, year):
    tva(schedule(event("e2", "20:00")) + DESCRIBED, year)
    (found,) = engine.recommend_contents("u", time=at("20:30")).results
    assert (found.id, found.title, found.airing.channel_name, found.airing.end.hour) == (
        "crid://x/e2",
        "Fog",
        "First",
        21,
    )
    fields = {field: described(engine, found.id, field) for field in ("series", "director", "language", "genre")}
    genres = {"sports", f"{CS}:ContentCS:2011:3.2.4.7"}
    assert fields == {"series": {"Quay"}, "director": {"Ada Lane"}, "language": {"en"}, "genre": genres}
    numbers = "SELECT ?s ?e ?age { ?item okm:seasonNumber ?s ; okm:episodeNumber ?e ; okm:minimumAge ?age }"
    assert rows(engine, numbers) == [("3", "2", "6")]


def test_a_schedule_may_come_later_and_replaces_the_span_that_it_declares(engine, tva):
    tva(DESCRIBED + schedule(event("old", "18:00"), event("kept", "23:00", "")))
    title = "<InstanceDescription><Title>Fog (repeat)</Title></InstanceDescription>"
    span = f'serviceIDRef="one two" start="{at("17:00")}" end="{at("23:00")}"'
    tva(schedule(event("e2", "20:00", title), attributes=span))
    assert [(id[9:], start[3:], end[3:]) for id, start, end in broadcasts(engine) if end[3:] != "21:00"] == [
        ("e2", "20:00", "23:00"),
        ("kept", "23:00", "00:00"),
    ]
    assert [result.title for result in engine.recommend_contents("u", time=at("18:30")).results] == ["Fog"]


@pytest.mark.parametrize(("time", "offered"), [("12:00", False), ("20:30", True), ("21:30", False), ("22:30", True)])
def test_a_programme_on_demand_is_offered_on_air_and_in_its_window(engine, tva, time, offered):
    window = f"<StartOfAvailability>{at('22:00')}</StartOfAvailability>"
    catch_up = f'<ProgramLocationTable><OnDemandProgram><Program crid="crid://x/e2"/>{window}</OnDemandProgram>'
    tva(DESCRIBED + schedule(event("e2", "20:00")) + catch_up + "</ProgramLocationTable>")
    expected = ["crid://x/e2"] * offered
    assert ids(engine.recommend_contents("u", time=at(time))) == expected
    assert [id for id, _ in rows(engine, engine.sparql("contents", "u", time=at(time)))] == expected


def test_real_documents(engine, shared):
    folder = shared / "data/tva-modern"
    with pytest.raises(InputError, match=r"cgsid_1.xml:\d+: .*DATE_TEMPLATE.*template"):
        engine.import_files("tva", folder / "dvbi-cgsid_1.xml")
    assert len(engine.import_files("tva", folder).unread) == 1
    assert [(id[-8:], *times) for id, *times in broadcasts(engine)] == [
        *[("b01myjsy", "25T11:15", "25T12:00")] * 2,
        ("b03bhc3n", "25T12:00", "25T12:30"),
    ]
    assert rows(engine, "SELECT ?title ?age { ?item okm:title ?title ; okm:minimumAge ?age } ORDER BY ?title") == [
        ("BBC News at One", "0"),
        ("Bargain Hunt", "15"),
        *[("Dr. Strangelove", "8")] * 2,
    ]
    assert described(engine, "crid://lovefilm.com/product/film1_version", "genre") == {"comedy", "film"}
    assert len(engine.recommend_contents("u", time="2013-01-01").results) == 2


def test_real_schemes_become_skos(engine, shared):
    folder = shared / "data/tva-schemes"
    report = engine.import_files("tva", folder)
    assert (report.unread, report.created["schemes"]) == ({}, len(list(folder.glob("*CS.xml"))))
    assert report.rows == sum(path.read_text("latin-1").count("<Term ") for path in folder.glob("*CS.xml"))
    query = f"""SELECT ?label ?above {{
        <{CS}:ContentCS:2011:3.2.4.7> skos:inScheme <{CS}:ContentCS:2011> ; skos:prefLabel ?label ;
            skos:broader/skos:notation ?above }}"""
    assert rows(engine, query) == [("Tennis", "3.2.4")]
    again = engine.import_files("tva", folder)
    assert not again.created and not again.updated
