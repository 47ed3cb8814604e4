"""okm on new items and in households, beside its peers: python -m benchmarks.content [premieres|households]...

It needs the `benchmarks` extra, and for --text the `text` extra. Peers choose their settings on a validation split.
"""

import argparse
import shutil
import tempfile
from collections.abc import Iterator
from pathlib import Path

import okm
from benchmarks import content_peers, splits
from benchmarks.ranking import BENCH, score
from benchmarks.timing import machine, show
from okm.engine import Engine

CATALOGUE = BENCH / "premieres"
# The fields whose weight is set to 0 to leave out each part.
PARTS = {
    "genres": ("genre",),
    "linked facts": ("director", "country_of_origin", "location_created", "keywords"),
    "words": ("title", "description"),
    "numbers": ("year", "score", "votes"),
}
PEERS = {"premieres": ("profiles", "kernel_ridge"), "households": ("profiles",)}


def _lists(engine: Engine, requests: Path) -> list[list[str]]:
    return [[result.id for result in answer.results] for answer in engine.answers("contents", requests, reasons=False)]


def _workspaces(split: Path, folder: Path) -> Iterator[tuple[Path, Path]]:
    """The events and the requests of each workspace: one for each household, or else one for everybody."""
    events, requests = splits.read(split, "events"), splits.read(split, "requests")
    if "household" not in events.columns:
        yield split / "events.csv", split / "requests.csv"
        return
    for household in requests["household"].unique(maintain_order=True):
        for name, table in (("events", events), ("requests", requests)):
            table.filter(household=household).drop("household").write_csv(folder / f"{name}.csv")
        yield folder / "events.csv", folder / "requests.csv"


def okm_lists(split: Path, catalogue: Path, folder: Path, left_out: tuple[str, ...]) -> list[list[str]]:
    """`catalogue` is a workspace with no events, which stays as it is."""
    shutil.copytree(catalogue, folder / "start")
    with okm.open(folder / "start") as engine:
        for key in left_out:
            engine.set(f"weight.{key}", 0)
    lists = []
    for events, requests in _workspaces(split, folder):
        shutil.copytree(folder / "start", folder / "data")
        with okm.open(folder / "data") as engine:
            engine.import_files("events", events)
            lists += _lists(engine, requests)
        shutil.rmtree(folder / "data")
    shutil.rmtree(folder / "start")
    return lists


def measure_peers(name: str, folder: Path) -> None:
    split = BENCH / name
    trial = splits.content_validation(split, CATALOGUE, folder / name)
    inputs = {
        path: (content_peers.Films(films), splits.read(path, "events"), splits.read(path, "requests"))
        for path, films in ((trial, trial), (split, CATALOGUE))
    }
    for peer in (getattr(content_peers, each) for each in PEERS[name]):
        tried = {key: score(trial, "contents", lists)["ndcg10"] for key, lists in peer(*inputs[trial], None)}
        ((setting, lists),) = peer(*inputs[split], max(tried, key=tried.__getitem__))
        _show(f"{name}: {peer.__name__}", split, lists, f"{setting}; in validation {tried[setting]}")


def _show(what: str, split: Path, lists: list[list[str]], note: str = "") -> None:
    figures = score(split, "contents", lists)
    show(what, f"top-1 {figures['top1']:.4f}  NDCG@10 {figures['ndcg10']:.4f}  {note}".rstrip())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("splits", nargs="*", metavar="SPLIT", help="premieres or households; both by default")
    parser.add_argument("--parts", action="store_true", help="also leave out each part of what is known")
    parser.add_argument("--text", action="store_true", help="also use the sentence model, which is downloaded")
    parser.add_argument("--peers-only", action="store_true")
    options = parser.parse_args()
    names = options.splits or list(PEERS)
    print(machine())
    with tempfile.TemporaryDirectory(prefix="okm-content-") as scratch:
        folder = Path(scratch)
        for name in names:
            measure_peers(name, folder)
        if options.peers_only:
            return
        with okm.open(folder / "catalogue") as engine:
            engine.import_files("items", CATALOGUE / "items.csv")
            engine.import_files("rdf", CATALOGUE / "facts.ttl")
        runs = {"okm": (), **{f"okm without {part}": keys for part, keys in PARTS.items() if options.parts}}
        for name in names:
            for run, keys in runs.items():
                _show(f"{name}: {run}", BENCH / name, okm_lists(BENCH / name, folder / "catalogue", folder, keys))
        if options.text:
            with okm.open(folder / "catalogue") as engine:
                engine.enable_text()
            for name in names:
                lists = okm_lists(BENCH / name, folder / "catalogue", folder, ())
                _show(f"{name}: okm with the sentence model", BENCH / name, lists)


if __name__ == "__main__":
    main()
