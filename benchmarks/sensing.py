"""What a schedule, a stored context and company add to a request. The household and its calendar are made up."""

import random
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import okm
from benchmarks.timing import latencies, machine, seconds, show, summary

SINGLE, WEEKLY, REQUESTS = 2_000, 50, 5_000
START = datetime(2027, 1, 1, tzinfo=UTC)


def calendar(chance: random.Random) -> str:
    lines = ["BEGIN:VCALENDAR"]
    for number in range(SINGLE + WEEKLY):
        start = START + timedelta(hours=chance.randrange(-3 * 8_760, 8_760))
        lines += ["BEGIN:VEVENT", f"UID:{number}", f"SUMMARY:activity {number % 20}", "DURATION:PT1H"]
        lines += [f"DTSTART;TZID=Europe/Berlin:{start:%Y%m%dT%H%M%S}", *["RRULE:FREQ=WEEKLY"] * (number < WEEKLY)]
        lines += ["END:VEVENT"]
    return "\n".join([*lines, "END:VCALENDAR"])


def main() -> None:
    print(machine())
    chance = random.Random(1)
    times = [START + timedelta(minutes=chance.randrange(500_000)) for _ in range(REQUESTS)]
    with tempfile.TemporaryDirectory() as name, okm.open(None) as engine:
        users, events = Path(name, "users.csv"), Path(name, "calendar.ics")
        users.write_text("id,group,birth_year\nada,home,1988\nben,home,1986\ncleo,home,2018\nzed,,1990\n")
        events.write_text(calendar(chance))
        engine.import_files("users", users)
        took = seconds(lambda: engine.import_files("ical", events, user="ada"))
        show(f"import {SINGLE:,} single and {WEEKLY} weekly events", f"{took:.2f} s")
        show("the first situation of a year", f"{1e3 * seconds(lambda: engine.situation('ada', time=START)):.0f} ms")

        def measure(what: str, user: str) -> None:
            for _ in ("cold", "warm"):
                taken = latencies(lambda time: engine.situation(user, time=time), times)
            show(f"a warm situation, {what}", summary(taken))

        measure("with nothing stored", "zed")
        measure("with the schedule", "ada")
        for user in ("ada", "ben", "cleo"):
            engine.set_context(user, {"place": "home"}, time=START, until=START + timedelta(365))
        measure("with the schedule and three at home", "ada")


if __name__ == "__main__":
    main()
