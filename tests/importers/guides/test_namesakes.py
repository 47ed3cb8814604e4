from tests.importers.guides.conftest import show


def numbered(title, start, number, sub_title="", year=""):
    more = f'<sub-title>{sub_title}</sub-title><date>{year}</date><episode-num system="onscreen">{number}</episode-num>'
    return show(title, start, more=more)


def items(engine):
    return [row["id"] for row in engine.items().rows]


def test_a_placeholder_number_merges_nothing(engine, guide):
    guide(numbered("Desk", "1000", "S00E00", "Ports"), numbered("Desk", "1100", "S00E00", "Meals"))
    assert items(engine) == ["desk/meals", "desk/ports"]


def test_two_shows_of_one_name_stay_apart_in_later_guides_too(engine, guide):
    first = [numbered("Ward", "1000", "S01E02", "Night shift"), numbered("Ward", "1100", "S01E01", "Pilot", "2001")]
    second = [numbered("Ward", "1200", "S01E02", "Broken arm"), numbered("Ward", "1300", "S01E01", "Pilot", "2019")]
    guide(*first, *second, numbered("Ward", "1400", "S01E02", "The Night-Shift"))
    apart = ["ward/s01e01", "ward/s01e01/2019", "ward/s01e02", "ward/s01e02/broken-arm"]
    assert items(engine) == apart
    guide(*second)
    assert items(engine) == apart
    aired = engine.recommend_contents(None, time="2027-01-04T12:10Z", until="2027-01-04T12:20Z").results
    assert [result.id for result in aired] == ["ward/s01e02/broken-arm"]
