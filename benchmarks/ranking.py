"""okm's default ranking beside its peers: python -m benchmarks.ranking [SECTION]...

It needs the `benchmarks` extra. Peers choose their settings on a validation split; only the scorer reads the truth.
"""

import argparse
import runpy
import statistics
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import okm
from benchmarks import boosted_ranker, splits
from benchmarks.peers import PEERS
from benchmarks.timing import SHARED, machine, seconds, show

BENCH = SHARED / "bench"
STEPS = {"movies": ("contents",), "places": ("services", "contents")}
# The figures that okm is held to.
HEADLINES = (
    ("movies", "contents", "ndcg10"),
    ("places", "contents", "ndcg10"),
    ("places", "contents", "top1"),
    ("places", "services", "top1"),
)
Figures = dict[str, float]


@cache
def _scorer() -> dict:
    return runpy.run_path(str(BENCH / "score.py"))


def score(split: Path, step: str, lists: list[list[str]]) -> Figures:
    return _scorer()["score"](split, step, lists)


@contextmanager
def _scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="okm-ranking-") as name:
        yield Path(name)


@cache
def okm_figures(split: Path, steps: tuple[str, ...], rating_scale: tuple[int, int] | None = None) -> dict[str, Figures]:
    """Import, and then recommend, with no setting changed."""
    with _scratch() as folder, okm.open(folder / "data") as engine:
        engine.import_files("items", split / "items.csv")
        engine.import_files("events", split / "events.csv", rating_scale=rating_scale)
        answers = {step: engine.answers(step, split / "requests.csv") for step in steps}
        return {
            step: score(split, step, [[result.id for result in answer.results] for answer in answers[step]])
            for step in steps
        }


def peer_figures(split: Path, step: str) -> Iterator[tuple[str, str, Figures]]:
    """Each peer's name, the setting with the best NDCG in validation, and its figures on the split itself."""
    column = "service" if step == "services" else "item"
    with _scratch() as folder:
        trial = splits.validation(split, folder / "validation")
        tables = {path: (splits.events_of(path), splits.read(path, "requests")) for path in (trial, split)}
        for name, peer in PEERS[step].items():
            if name == "own most used" and "rating" in tables[split][0].columns:
                continue  # No right answer has been rated before.
            tried = {key: score(trial, step, lists)["ndcg10"] for key, lists in peer(*tables[trial], column, None)}
            ((setting, lists),) = peer(*tables[split], column, max(tried, key=tried.__getitem__))
            yield name, setting, score(split, step, lists)


def _text(figures: Figures) -> str:
    return f"top-1 {figures['top1']:.4f}  NDCG@10 {figures['ndcg10']:.4f}"


def against_peers(name: str) -> None:
    for step, figures in okm_figures(BENCH / name, STEPS[name]).items():
        show(f"{name}, {step}: okm", _text(figures))
        for peer, setting, found in peer_figures(BENCH / name, step):
            show(f"{name}, {step}: {peer}", f"{_text(found)}  {setting}".rstrip())
    lists = boosted_ranker.ranked(*(splits.read(BENCH / name, table) for table in ("items", "events", "requests")))
    show(f"{name}, contents: LightGBM ranker", _text(score(BENCH / name, "contents", lists)))


def cost_of_cuts(_: str) -> None:
    """A list of ten is chosen from fewer candidates than a list of 21."""
    for name in STEPS:
        split = BENCH / name
        with _scratch() as folder, okm.open(folder / "data") as engine:
            for kind in ("items", "events"):
                engine.import_files(kind, split / f"{kind}.csv")
            answers = (engine.answers("contents", split / "requests.csv", limit=limit) for limit in (10, 21))
            short, long = ([[result.id for result in answer.results[:10]] for answer in each] for each in answers)
        shared = statistics.mean(len({*one} & {*other}) for one, other in zip(short, long, strict=True))
        show(f"{name}: a list of ten", _text(score(split, "contents", short)))
        show(f"{name}: the first ten of 21", f"{_text(score(split, 'contents', long))}  {shared:.1f} are the same")


def useless_column(kind: str) -> None:
    with _scratch() as folder:
        noisy = {name: splits.with_column(BENCH / name, kind, folder / name) for name in STEPS}
        for name, step, measure in HEADLINES:
            before, after = (okm_figures(split, STEPS[name])[step][measure] for split in (BENCH / name, noisy[name]))
            change = f"{before:.4f} to {after:.4f} ({after / before - 1:+.1%})"
            show(f"{name}, {step}, {measure}: with a {kind} column", change)


def ratings_in_context(name: str) -> None:
    items, ratings = getattr(splits, name)()
    found: dict[str, list[Figures]] = {}
    with _scratch() as folder:
        for fold in range(splits.FOLDS):
            split = splits.rating_fold(items, ratings, fold, folder / str(fold))
            found.setdefault("okm", []).append(okm_figures(split, ("contents",), (1, 5))["contents"])
            for peer, _, figures in peer_figures(split, "contents"):
                found.setdefault(peer, []).append(figures)
    for method, folds in found.items():
        means = {measure: statistics.mean(figures[measure] for figures in folds) for measure in folds[0]}
        lowest, *_, highest = sorted(figures["ndcg10"] for figures in folds)
        show(f"{name}, contents: {method}", f"{_text(means)}  {len(folds)} folds, NDCG {lowest:.3f} to {highest:.3f}")


SECTIONS = {
    "movies": against_peers,
    "places": against_peers,
    "cuts": cost_of_cuts,
    "random": useless_column,
    "unique": useless_column,
    "depaulmovie": ratings_in_context,
    "incarmusic": ratings_in_context,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"{', '.join(SECTIONS)}; all by default")
    sections = parser.parse_args().sections or list(SECTIONS)
    if unknown := [name for name in sections if name not in SECTIONS]:
        parser.error(f"there is no section {unknown[0]!r}; choose from {', '.join(SECTIONS)}")
    if not BENCH.is_dir():
        parser.error(f"the public data sets are not in {SHARED}")
    print(machine())
    for name in sections:
        show(f"({name} took)", f"{seconds(lambda name=name: SECTIONS[name](name)):.0f} s")


if __name__ == "__main__":
    main()
