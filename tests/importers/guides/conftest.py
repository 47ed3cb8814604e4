"""The guides in these tests are made up, except where they are read from the shared data."""

import pytest

from tests.conftest import rows


def show(title, start, stop=None, more="", channel="one", day=4, zone=" +0000"):
    """A programme on a day of January 2027, with times as 2015."""
    until = f' stop="202701{day:02}{stop}00{zone}"' if stop else ""
    times = f'start="202701{day:02}{start}00{zone}"{until}'
    return f'<programme {times} channel="{channel}"><title>{title}</title>{more}</programme>'


def episode(number, season=1):
    return f'<episode-num system="xmltv_ns">{season - 1}.{number - 1}.</episode-num>'


def category(name):
    return f"<category>{name}</category>"


def rated(mark, system=None):
    return f"<rating{f' system={system!r}' if system else ''}><value>{mark}</value></rating>"


def at(clock, day=4):
    return f"2027-01-{day:02}T{clock}:00Z"


def broadcasts(engine):
    """Each as (item, start, end), the times cut down to day and clock."""
    query = "SELECT ?id ?a ?b { ?x okm:broadcastOf/okm:id ?id ; okm:airsFrom ?a ; okm:airsUntil ?b } ORDER BY ?a ?id"
    return [(id, start[8:16], end[8:16]) for id, start, end in rows(engine, query)]


def described(engine, id, field):
    query = f"""SELECT ?name {{
        ?item okm:id "{id}" ; descriptor:{field} ?value
        OPTIONAL {{ ?value okm:id ?own }} OPTIONAL {{ ?value rdfs:label ?label }}
        BIND (COALESCE(?own, ?label, ?value) AS ?name) }}"""
    return {name for (name,) in rows(engine, query)}


@pytest.fixture
def guide(engine, write):
    """Imports programmes into `engine`."""

    def run(*programmes, **options):
        return engine.import_files("xmltv", write("guide.xml", f"<tv>{''.join(programmes)}</tv>"), **options)

    return run
