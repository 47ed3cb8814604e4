"""What a first and a repeated sync cost, against the tests' stand-in for Jellyfin. The library is made up.

    python -m benchmarks.syncing --items 100000

Each `okm sync jellyfin URL --playlists` runs in a process of its own. Its wall time includes the stand-in's work.
"""

import argparse
import json
import multiprocessing
import os
import random
import subprocess
import sys
import tempfile
import time
from multiprocessing.connection import Connection

from benchmarks.timing import machine, show
from tests.syncing.stand_ins import KEY, FakeJellyfin

GENRES = ("Drama", "Comedy", "Thriller", "Nature", "Animation", "Jazz", "Rock", "Folk", "Pop", "Classical")
ADULTS = ("Ada", "Ben", "Sam")


def fill(server: FakeJellyfin, items: int, chance: random.Random) -> list[str]:
    """5% films, 35% episodes and 60% songs. Each adult has played one in 20, and a child sees up to PG."""
    words = ["".join(chance.choices("aeioulmnrst", k=6)) for _ in range(5_000)]

    def described() -> dict[str, object]:
        people = [{"Name": f"Person {chance.randrange(items // 5)}", "Type": "Actor"} for _ in range(7)]
        return {
            "Genres": chance.sample(GENRES[:5], 2),
            "OfficialRating": chance.choice(("G", "PG", "TV-14", "R")),
            "People": [*people, {"Name": f"Director {chance.randrange(items // 50)}", "Type": "Director"}],
            "ImageTags": {"Primary": "tag"},
        }

    names = []
    for number in range(items):
        own = {"ProductionYear": chance.randrange(1960, 2026)}
        if number < 0.4 * items:
            own |= {"Overview": " ".join(chance.choices(words, k=30)), "ProviderIds": {"Imdb": f"tt{number + 1:07}"}}
            own["CommunityRating"] = chance.randrange(30, 95) / 10
        if number < 0.05 * items:
            server.add(name := f"Film {number}", **own, **described())
        elif number < 0.4 * items:
            if number % 50 == 0:
                show_id = server.add(f"Series {number}", "Series", **described())
            place = {"SeriesId": show_id, "ParentIndexNumber": number % 50 // 10 + 1, "IndexNumber": number % 10 + 1}
            server.add(name := f"Episode {number}", "Episode", minutes=40, **own, **place)
        else:
            credits = {"Artists": [f"Artist {number // 48}"], "Album": f"Album {number // 12}"}
            server.add(
                name := f"Song {number}", "Audio", minutes=4, Genres=[chance.choice(GENRES[5:])], **own, **credits
            )
        names.append(name)
    server.add_user("Kit", MaxParentalRating=10)
    for user in ADULTS:
        server.add_user(user)
        for name in chance.sample(names, items // 20):
            day = f"2026-{chance.randint(1, 11):02}-{chance.randint(1, 28):02}T{chance.randrange(24):02}:00:00Z"
            server.use(user, name, Played=True, PlayCount=chance.randint(1, 3), LastPlayedDate=day)
    return names


def serve(items: int, pipe: Connection) -> None:
    """Sends its address, and makes a day's changes whenever it is sent True."""
    chance = random.Random(1)
    with FakeJellyfin() as server:
        names = fill(server, items, chance)
        pipe.send(server.url)
        while pipe.recv():
            for number, name in enumerate(chance.sample(names, 20)):
                server.use("Ada", name, Played=True, PlayCount=4, LastPlayedDate="2026-12-01T20:00:00Z")
                server.add(f"New song {number}", "Audio", minutes=4, Artists=["Newcomer"])
                del server.items[chance.choice(list(server.items))]
            pipe.send(None)


def sync(title: str, url: str, folder: str) -> None:
    start = time.perf_counter()
    line = [sys.executable, "-m", "okm", "sync", "jellyfin", url, "--playlists", "--json", "--data", folder]
    with subprocess.Popen(line, stdout=subprocess.PIPE, env=os.environ | {"OKM_JELLYFIN_KEY": KEY}) as process:
        counts = json.loads(process.stdout.read())["counts"]
        usage = os.wait4(process.pid, 0)[2]
    wall, used = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    show(title, f"{wall:.1f} s, {used:.1f} s of CPU, {usage.ru_maxrss / 1024:,.0f} MB")
    print(f"  {counts}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--items", type=int, default=100_000, help="A multiple of 1,000.")
    parser.add_argument("--keep", metavar="FOLDER", help="Make the workspace here, and keep it.")
    asked = parser.parse_args()
    print(machine())
    # A child's peak memory counts its parent's at the start, so the library is held by another process.
    pipe, theirs = multiprocessing.Pipe()
    server = multiprocessing.get_context("spawn").Process(target=serve, args=(asked.items, theirs), daemon=True)
    server.start()
    url = pipe.recv()
    with tempfile.TemporaryDirectory() as scratch:
        folder = asked.keep or scratch
        sync(f"first sync of {asked.items:,} items", url, folder)
        sync("again, with nothing changed", url, folder)
        pipe.send(True), pipe.recv()
        sync("again, after 20 plays, 20 new items and 20 deletions", url, folder)
    pipe.send(False)


if __name__ == "__main__":
    main()
