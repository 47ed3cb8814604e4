"""Bounded expansion gives what dateutil gives when it walks from the first start."""

import random
from datetime import datetime, timedelta

import pytest
from dateutil.rrule import rrulestr

from okm.errors import InputError
from okm.knowledge.recurrence import Recurrence

RULES = [
    "FREQ=HOURLY;BYHOUR=6,7,8,20;BYDAY=MO",
    "FREQ=DAILY",
    "FREQ=DAILY;BYHOUR=8,20;BYMINUTE=0,30;BYMONTH=1,2,3,4,5,6,12",
    "FREQ=WEEKLY",
    "FREQ=WEEKLY;BYDAY=TU,SU;WKST=SU",
    "FREQ=WEEKLY;BYDAY=TU,SU;WKST=MO",
    "FREQ=MONTHLY",
    "FREQ=MONTHLY;BYDAY=-1FR",
    "FREQ=MONTHLY;BYDAY=FR;BYMONTHDAY=13",
    "FREQ=MONTHLY;BYDAY=MO,TU,WE,TH,FR;BYSETPOS=-1",
    "FREQ=MONTHLY;BYMONTHDAY=31,-2",
    "FREQ=YEARLY",
    "FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=29",
    "FREQ=YEARLY;BYWEEKNO=1,53;BYDAY=MO,SU",
    "FREQ=YEARLY;BYYEARDAY=1,100,-1",
    "FREQ=YEARLY;BYMONTH=11;BYDAY=4TH",
]


@pytest.mark.parametrize("rule", RULES)
def test_a_year_is_what_a_walk_from_the_first_start_gives(rule):
    chance, seen = random.Random(rule), 0
    for later in range(24):
        first = datetime(chance.choice([2019, 2019, 2096]), 1, 1, 8, 15) + timedelta(chance.randrange(1500))
        text, year = f"{rule};INTERVAL={chance.choice([1, 1, 1, 5, 11])}", first.year + later % 6
        since, until = datetime(year - 1, 12, 20), datetime(year + 1, 1, 3)
        expected = rrulestr(text, dtstart=first).between(since, until, inc=True)
        assert Recurrence(text, first).starts(since, until, year) == [at for at in expected if at < until], text
        seen += len(expected)
    assert seen


def test_a_rule_that_never_matches_gives_nothing():
    rule = Recurrence("FREQ=HOURLY;BYMONTH=2;BYMONTHDAY=30", datetime(1900, 1, 1))
    assert rule.starts(datetime(2027, 1, 1), datetime(2028, 1, 1), 2027) == []


@pytest.mark.parametrize(
    "rule",
    [
        "FREQ=SECONDLY",
        "FREQ=MINUTELY",
        "BYDAY=MO",
        "FREQ=DAILY;INTERVAL=0",
        "FREQ=HOURLY;BYMINUTE=0,15,30",
        "FREQ=HOURLY;BYSETPOS=2",
        "FREQ=DAILY;BYHOUR=99",
        "FREQ=WEEKLY;BYDAY=XX",
        "FREQ=YEARLY;RSCALE=HEBREW",
    ],
)
def test_a_rule_past_the_limits_is_refused(rule):
    with pytest.raises(InputError, match="its rule"):
        Recurrence(rule, datetime(2027, 1, 1))
