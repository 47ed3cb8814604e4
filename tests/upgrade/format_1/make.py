"""Makes the files in this folder: a workspace and two backups in format version 1, from made-up data.

Run it with the Python of an installation of commit 95e1a0b that has the `media` extra, and with Java. The files are
evidence of what that release wrote, so never make them again with later code.

    workspace.tar.xz   the workspace's folder, with its cache/
    backup.zip         its backup
    pseudonyms.zip     the backup of a small workspace whose users' ids are hashed under KEY
    expected.json.gz   what that release said of the workspace, and the secrets of its tokens
"""

import gzip
import json
import random
import shutil
import tarfile
from dataclasses import asdict
from datetime import datetime, timedelta
from pathlib import Path

import okm

HERE = Path(__file__).absolute().parent
# A media folder is stored by its full path, so the workspace is made at a path that says nothing of the machine.
SCRATCH = Path("/tmp/okm-format-1")
KEY = "a made-up key for the tests, which protects nothing"
EVENING = "2026-12-07T19:00:00+01:00"

PREFIXES = """
@prefix okm: <https://w3id.org/okm/ontology#> .
@prefix rule: <https://w3id.org/okm/rule/> .
@prefix place: <https://w3id.org/okm/value/place/> .
@prefix context: <https://w3id.org/okm/context/> .
@prefix owl: <http://www.w3.org/2002/07/owl#> .
@prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .
@prefix : <http://example.org/> .
"""
FILES = {
    "users.csv": """id,name,birth_year,timezone,group,knows,job
ines,Inês,1984,Europe/Berlin,flat,omar,baker
omar,Omar,1979,Europe/Berlin,flat,,pilot
pia,Pia,2019,Europe/Berlin,flat,,
zoë/2,Zoë,1995,America/New_York,,,nurse
""",
    "preferences.csv": """user,group,field,value,weight,place
ines,,genre,horror,-1,
omar,,service,Music,0.5,train
omar,,artist,Nobody Else Knows,0.7,
,flat,genre,nature,0.25,
""",
    "variants.csv": """item,modality,url,format,kbps,width,height
film-1,video,https://media.example/film-1.mp4,video/mp4,800,640,360
film-1,text,https://media.example/film-1.txt,text/plain,1,,
""",
    "with-ids.csv": """id,user,item,time,action,rating,played_seconds
e1,ines,film-20,2026-11-01T20:00:00+01:00,finish,,5400
e2,ines,film-21,2026-11-02T20:00:00Z,,4.5,
e3,omar,film-22,2026-11-03,dislike,,
e4,omar,song-3,2026-11-04T08:00:00,skip,,0:12
e5,omar,film-23,,like,,
""",
    "no-times.csv": """user,item,rating
zoë/2,film-2,4
zoë/2,song-1,
zoë/2,song-1,
""",
    "counts.csv": """user,item,plays
omar,song-11,10
omar,song-12,3
""",
    "counts-with-times.csv": """user,item,plays,time
ines,song-11,2,2026-11-05T09:00:00+01:00
""",
    "services.csv": """user,service,time,place
ines,Music,2026-11-06T09:00:00+01:00,kitchen
""",
    "retitled.csv": """id,title,service,genre
film-3,The Third Film Again,TV,western
film-99,A Late Arrival,TV,western
""",
    "regretted.csv": """user,item,time
quinn,film-4,2026-11-07T21:00:00+01:00
quinn,film-5,2026-11-08T21:00:00+01:00
""",
    "undone.csv": "id,title,service\nmistake,A Mistake,TV\n",
    "guide.xml": """<tv><channel id="one"><display-name>Channel One</display-name></channel>
<programme channel="one" start="20261207190000 +0100" stop="20261207200000 +0100">
<title>Tide Tables</title><sub-title>Neaps</sub-title><category>Nature</category></programme></tv>
""",
    "feed.xml": """<rss version="2.0"><channel><title>Kitchen Talk</title><link>https://talk.example/</link>
<item><title>Rye</title><guid>talk-1</guid><pubDate>Mon, 02 Nov 2026 06:00:00 GMT</pubDate>
<enclosure url="https://talk.example/1.mp3" type="audio/mpeg" length="1000000"/></item></channel></rss>
""",
    "work.ics": """BEGIN:VCALENDAR
BEGIN:VEVENT
UID:1
SUMMARY:Choir
DTSTART;TZID=Europe/Berlin:20261102T183000
DURATION:PT1H
RRULE:FREQ=WEEKLY
END:VEVENT
END:VCALENDAR
""",
    "places.ttl": PREFIXES
    + "place:home a okm:Location ; okm:centreLatitude 48.1 ; okm:centreLongitude 11.5 ; okm:radiusMetres 200 .",
    "rule.ttl": PREFIXES
    + '''rule:no-tv-on-the-ferry a okm:SparqlRule ; rdfs:label "no-tv-on-the-ferry" ; okm:construct """
    CONSTRUCT { ?s okm:blocks service:TV } WHERE { ?s context:place place:ferry }""" .
    :Classic a owl:Class ; rdfs:subClassOf okm:Content ; rdfs:label "classic" .''',
    "rolled-back.ttl": PREFIXES + ':Fad a owl:Class ; rdfs:label "fad" .',
    "workspace/okm.toml": 'timezone = "Europe/Berlin"\n',
    "workspace/ontology/heat.ttl": PREFIXES
    + "context:heat a owl:DatatypeProperty ; okm:minimum -10 ; okm:maximum 40 ; okm:bins 5 .",
    "workspace/rules/no-music-in-the-library.rq": (
        "CONSTRUCT { ?s okm:blocks service:Music } WHERE { ?s context:place place:library }"
    ),
    "workspace/queries/count-users.rq": "SELECT (COUNT(?user) AS ?users) WHERE { ?user a okm:User }",
    "workspace/media/items.csv": "id,title,service,min_age\ntone,A Tone,Tones,0\n",
    "workspace/media/variants.csv": "item,modality,url\ntone,audio,tone.wav\n",
    "private.key": KEY,
    "private/okm.toml": 'pseudonym_key_file = "../private.key"\n',
}


def items():
    lines = ["id,title,service,genre,artist,year,min_age,description,activity"]
    for number in range(1, 31):
        genre, age = [("nature", 0), ("comedy|drama", 6), ("crime", 12), ("horror", 16)][number % 4]
        lines.append(f"film-{number},Film {number},TV,{genre},,{1990 + number},{age},A story of rivers and boats,")
    for number in range(1, 13):
        activity = "commuting" if number <= 6 else "resting"
        lines.append(
            f"song-{number},Song {number},Music,{['jazz', 'pop'][number % 2]},Band {number % 3},,0,,{activity}"
        )
    return "\n".join(lines) + "\n"


def history():
    """Enough events for a fit. `ticket` is so varied that it is kept as a detail, not as a context dimension."""
    chance, lines = random.Random(1), ["user,item,time,place,activity,heat,ticket"]
    for number in range(240):
        user = chance.choice(["ines", "omar", "pia"])
        time = datetime(2026, 9, 1) + timedelta(hours=6 * number, minutes=chance.randrange(60))
        if time.hour < 13:
            item, place = f"song-{chance.randint(1, 6)}", "train"
        else:
            item, place = f"film-{chance.choice([1, 4, 5, 8]) if user == 'pia' else chance.randint(1, 14)}", "home"
        activity = "commuting" if place == "train" else "resting"
        lines.append(f"{user},{item},{time.isoformat()},{place},{activity},{chance.choice([5, 25])},t{number}")
    return "\n".join(lines) + "\n"


def fill(engine):
    def load(kind, name, **options):
        engine.import_files(kind, SCRATCH / name, **options)

    for kind in ("users", "items", "preferences", "variants"):
        load(kind, f"{kind}.csv")
    load("rdf", "places.ttl")
    load("xmltv", "guide.xml")
    load("feed", "feed.xml")
    load("ical", "work.ics", user="omar")
    load("items", "workspace/media/items.csv")
    load("variants", "workspace/media/variants.csv")
    for name in ("history", "with-ids", "no-times", "counts", "counts-with-times", "services"):
        load("events", f"{name}.csv")
    load("items", "undone.csv")
    engine.undo_import(engine.imports()[-1]["id"])
    load("items", "retitled.csv")
    load("events", "regretted.csv")

    engine.feedback("ines", item="film-24", action="like", time="2026-12-01T20:00:00+01:00", id="live-1")
    engine.feedback("ines", item="film-8", time="2026-12-02T18:00:00+01:00", with_=["pia"], context={"mood": "calm"})
    engine.set_context("ines", {"place": "home", "mood": "calm"}, with_=["pia"], time=EVENING, minutes=120)
    engine.set("reward.skip", -0.25)
    engine.set("repeats.Music", True)
    engine.update('INSERT DATA { GRAPH <http://example.org/shelf> { item:film-1 <http://example.org/shelf> "B2" } }')
    engine.apply_ontology(SCRATCH / "rule.ttl", add=True)
    engine.apply_ontology(SCRATCH / "rolled-back.ttl", add=True)
    engine.rollback_ontology()
    engine.build_concept_map("catalogue")
    engine.add_notes("ines", "I like nature and comedy, and jazz.")
    engine.fit_mmedia2u()
    playlist = engine.playlist("ines", "kitchen", service="Music", mood="calm", time="2026-12-03T09:00:00+01:00")
    playlist.feedback(playlist.take(3).results[0], "great")
    source = [{"id": "live-song", "title": "Live Song", "genre": "jazz", "min_age": 0}, "song-9", "song-7"]
    assert engine.playlist("ines", "later", rate=1, time=EVENING).hold(source) >= 2
    engine.learn()

    secrets = {role: engine.create_token(role, name=f"the {role}")[0] for role in ("admin", "application", "sparql")}
    secrets["user"] = engine.create_token("user", user="ines")[0]
    secrets["revoked"] = engine.create_token("admin")[0]
    engine.revoke_token(secrets["revoked"])
    for method in ("blend", "okm", "comer", "concept-map", "mmedia2u"):
        engine.recommend("ines", time=EVENING, method=method)
    return secrets


def described(engine):
    users, items = (page(limit=100).rows for page in (engine.users, engine.items))
    return {
        "users": users,
        "items": items,
        "preferences": {user["id"]: engine.preferences(user["id"]) for user in users},
        "variants": {item["id"]: engine.variants(item["id"]) for item in items},
        "events": {user["id"]: engine.export_user(user["id"])["events"] for user in users},
        "tokens": [asdict(token) for token in engine.tokens()],
        "imports": engine.imports(),
        "versions": [[*one[:3], len(one.removed), len(one.added)] for one in engine.ontology_versions()],
        "playlists": engine.playlists("ines"),
        "played": engine.playlist("ines", "kitchen").played,
    }


def for_anyone(member):
    """Without the owner's name, and without RocksDB's diagnostics, which describe the machine."""
    member.uid, member.gid, member.uname, member.gname = 0, 0, "", ""
    return None if Path(member.name).name.startswith("LOG") else member


def main():
    from okm.media import samples

    SCRATCH.mkdir()
    for name, text in {**FILES, "items.csv": items(), "history.csv": history()}.items():
        (SCRATCH / name).parent.mkdir(parents=True, exist_ok=True)
        (SCRATCH / name).write_text(text, "utf-8")
    samples.tone(SCRATCH / "workspace/media/tone.wav", 1, 440)
    with okm.open(SCRATCH / "workspace") as engine:
        secrets = fill(engine)
        tables = {path.name: path.read_text("utf-8") for path in sorted(SCRATCH.glob("*.csv"))}
        expected = {"secrets": secrets, "tables": tables, **described(engine)}
        engine.backup(HERE / "backup.zip")
    with okm.open(SCRATCH / "private") as engine:
        engine.feedback("ines@example.org", service="TV", time=EVENING)
        engine.backup(HERE / "pseudonyms.zip")
    with tarfile.open(HERE / "workspace.tar.xz", "w:xz") as archive:
        archive.add(SCRATCH / "workspace", "workspace", filter=for_anyone)
    with okm.open(SCRATCH / "workspace") as engine:
        expected["held"] = [result.id for result in engine.playlist("ines", "later", time=EVENING).take(10, []).results]
    (HERE / "expected.json.gz").write_bytes(gzip.compress(json.dumps(expected).encode(), mtime=0))
    shutil.rmtree(SCRATCH)


if __name__ == "__main__":
    main()
