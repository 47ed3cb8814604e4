"""A place that the user has seldom been to counts by when they are in its area."""

from tests.recommend.blend.test_content import texts

PLACES = """
    id,latitude,longitude
    office,48.1000,11.5000
    canteen,48.1005,11.5005
    flat,48.2000,11.7000
    pub,48.2005,11.7005
"""


def test_the_place_near_the_office_leads_at_noon_and_the_one_near_home_at_night(engine, load):
    load("items", PLACES)
    mondays = [f"2024-01-{day:02}" for day in (1, 8, 15, 22)]
    visits = [("office", "12:00"), ("flat", "21:00")]
    engine.record([{"user": "ann", "item": id, "time": f"{day}T{at}Z"} for day in mondays for id, at in visits])

    def ranked(at):
        return engine.recommend_contents("ann", time=f"2024-02-05T{at}Z", among=["canteen", "pub"]).results

    assert [result.id for result in ranked("12:00")] == ["canteen", "pub"]
    assert [result.id for result in ranked("21:00")] == ["pub", "canteen"]
    assert "places near it are chosen more than usual around 12:00 on such a day" in texts(ranked("12:00")[0])
