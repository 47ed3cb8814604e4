"""Delivery through a real server, from generated media: python -m benchmarks.delivery. It needs the `media` extra."""

import io
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urljoin, urlsplit

import av
from PIL import Image

import okm
from benchmarks.timing import latencies, machine, seconds, show, summary
from okm import demo
from okm.demo import generated_media
from tests.delivery.player import play
from tests.web.processes import Served

FILMS, MINUTES, LOOP_SECONDS = 8, 10, 4


def long_film(folder: Path) -> None:
    """A grainy clip of 1280x720, end to end. Each name for it is a film of its own."""
    generated_media.clip(folder / "loop.mp4", LOOP_SECONDS, size="1280x720", grain=10)
    with av.open(str(folder / "loop.mp4")) as loop, av.open(str(folder / "0.mp4"), "w") as film:
        copies = [film.add_stream_from_template(stream) for stream in loop.streams]
        for start in range(0, MINUTES * 60, LOOP_SECONDS):
            loop.seek(0)
            for packet in loop.demux():
                if packet.size and packet.pts >= 0:
                    shift = int(start / packet.time_base)
                    packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                    packet.stream = copies[packet.stream.index]
                    film.mux(packet)
    for number in range(1, FILMS):
        (folder / f"{number}.mp4").hardlink_to(folder / "0.mp4")
    rows = "".join(f"{number},video,{number}.mp4\n" for number in range(FILMS))
    (folder / "variants.csv").write_text("item,modality,url\n" + rows)


class Viewer:
    def __init__(self, server: Served) -> None:
        self.server = server

    def forms(self, kbps: float, service: str = "") -> dict[str, dict]:
        query = f"user=ada&service={service}&limit=99&context.bandwidth_kbps={kbps}&context.modalities=video|image|text"
        _, answer = self.server(f"GET /api/v1/recommendations/contents?{query}")
        return {result["id"]: result["delivery"] for result in answer["results"]}

    def get(self, url: str) -> bytes:
        connection = self.server.connect()
        connection.request("GET", "?".join(urlsplit(url)[2:4]))
        response = connection.getresponse()
        content = response.read()
        connection.close()
        assert response.status == 200, content
        return content

    def first_segment(self, url: str) -> None:
        first = next(line for line in self.get(url).decode().splitlines() if not line.startswith("#"))
        with av.open(io.BytesIO(self.get(urljoin(url, first)))) as segment:
            next(segment.decode(video=0))


def demo_film(viewer: Viewer) -> None:
    for kbps in (5_000, 128.4, 20, 3.7):
        form = viewer.forms(kbps, "Films")["colour-bars"]
        if form["modality"] == "video":
            played = play(viewer.get, form["url"])
            found = f"{played.size}, {played.kbps:.1f} kbit/s, heaviest segment {played.peak_kbps:.1f}"
        else:
            content = viewer.get(form["url"])
            size = Image.open(io.BytesIO(content)).size if form["modality"] == "image" else len(content.decode())
            found = f"{size}, {len(content):,} bytes"
        show(f"demo film at {kbps} kbit/s", f"{form['modality']} {found}")


def stills(viewer: Viewer) -> None:
    forms = viewer.forms(20)
    first, *others = latencies(viewer.get, [forms[str(number)]["url"] for number in range(FILMS)])
    show("the first still of a ten-minute film", f"{first:.0f} ms")
    show("a still of another", f"median {statistics.median(others):.0f} ms, most {max(others):.0f} ms")


def crowd(viewer: Viewer, cache: Path) -> None:
    before, url = set(cache.iterdir()), viewer.forms(128.4)["1"]["url"]
    show("recommendations, idle", summary(latencies(viewer.forms, [128.4] * 200)))
    with ThreadPoolExecutor(20) as callers:
        start, waits = time.perf_counter(), [callers.submit(viewer.get, url) for _ in range(20)]
        show("recommendations, during the transcode", summary(latencies(viewer.forms, [128.4] * 200)))
        assert b"ENDLIST" not in viewer.get(url) and all(wait.result() for wait in waits)
    made = len(set(cache.iterdir()) - before)
    show("twenty requests at once", f"{made} transcode; all served within {time.perf_counter() - start:.2f} s")


def main() -> None:
    print(machine())
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        long_film(folder)
        with okm.open(folder / "data") as engine:
            demo.add_media(engine)
            engine.import_files("variants", folder / "variants.csv")
        # A server for each, so that no transcode runs on from before.
        for kbps in (128.4, 1_000, 5_000):
            with Served(folder / "data") as server:
                viewer = Viewer(server)
                form = viewer.forms(kbps)["0"]
                took = seconds(lambda viewer=viewer, form=form: viewer.first_segment(form["url"]))
                way = "transcoded" if form["adapted"] else "repacked"
                show(f"first segment of a ten-minute film, {way} to {form['height']}p", f"{took:.2f} s")
        with Served(folder / "data") as server:
            viewer = Viewer(server)
            time.sleep(1)  # its workers start with it
            stills(viewer)
            demo_film(viewer)
            crowd(viewer, folder / "data" / "media-cache")


if __name__ == "__main__":
    main()
