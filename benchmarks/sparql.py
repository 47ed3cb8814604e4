"""What the endpoint's workers and the write gate add to SPARQL, on real check-ins."""

import tempfile

import okm
from benchmarks.timing import SHARED, latencies, machine, seconds, show, summary
from okm.web import create_app
from okm.web.server_settings import ServerSettings

LOOK_UP = "SELECT ?item WHERE { ?item a okm:Content } LIMIT 10"
EVENTS = "SELECT ?event ?user ?time WHERE { ?event okm:user ?user ; okm:time ?time } LIMIT 50000"
ITEM = 'item:new{0} a okm:Content ; okm:id "new{0}" ; okm:service service:Made-up .\n'


def main() -> None:
    print(machine())
    with tempfile.TemporaryDirectory() as folder, okm.open(folder) as engine:
        for kind in ("items", "events"):
            engine.import_files(kind, SHARED / f"bench/places/{kind}.csv")
        engine.feedback("someone", service="Made-up")
        show("a look-up, with no server", summary(latencies(engine.query, [LOOK_UP] * 30)))
        client = create_app(engine, admin_token="admin", settings=ServerSettings(log_requests=False)).test_client()
        reader = engine.create_token("sparql")[0]

        def send(text: str, kind: str = "query", token: str = "admin") -> None:
            response = client.post("/sparql", data={kind: text}, headers={"Authorization": f"Bearer {token}"})
            assert response.status_code == 200, response.text

        def after_a_write(token: str) -> float:
            engine.feedback("someone", service="Made-up")
            return 1e3 * seconds(lambda: send(LOOK_UP, token=token))

        show("the first look-up at /sparql", f"{1e3 * seconds(lambda: send(LOOK_UP)):.0f} ms")
        show("a look-up at /sparql", summary(latencies(send, [LOOK_UP] * 300)))
        show("the same, just after a write", summary([after_a_write("admin") for _ in range(30)]))
        show("the same, for the read-only role", summary([after_a_write(reader) for _ in range(30)]))
        show("50,000 rows as JSON", f"{seconds(lambda: send(EVENTS)):.2f} s")
        inserts = [f"INSERT DATA {{ {ITEM.format(number)} }}" for number in range(20)]
        show("INSERT DATA of one item", summary(latencies(lambda text: send(text, "update"), inserts)))
        titles = [f'INSERT {{ ?item okm:title "T" }} WHERE {{ ?item okm:id "new{number}" }}' for number in range(20)]
        show("INSERT ... WHERE of one title", summary(latencies(lambda text: send(text, "update"), titles)))
        many = f"INSERT DATA {{ {''.join(map(ITEM.format, range(100, 20_100)))} }}"
        show("INSERT DATA of 60,000 triples, with the refit", f"{seconds(lambda: send(many, 'update')):.1f} s")


if __name__ == "__main__":
    main()
