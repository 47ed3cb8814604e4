import json
import math
from dataclasses import replace

import pytest
from bs4 import BeautifulSoup

import okm
from okm.errors import InputError
from okm.evaluation import rounds
from okm.evaluation.metrics import MEASURES
from okm.rdf.layout import LEARNED
from okm.recommend.blend.stored import BLEND
from okm.recommend.methods.concept_map import stored_maps
from okm.recommend.methods.mmedia2u import least_squares
from okm.recommend.methods.registry import BUILT_IN, DEFAULT_METHOD
from tests.conftest import ids
from tests.evaluation.histories import ITEMS, PLACES, dropping, fill, habits, table

EVENTS = habits()
PAST, FUTURE = EVENTS[: 24 * 12], EVENTS[24 * 12 :]
SEEN = """
    SELECT ?item (COUNT(?event) AS ?score) WHERE { ?event okm:content ?item } GROUP BY ?item
"""


def with_signal(folder):
    (folder / "data/queries").mkdir(parents=True)
    (folder / "data/queries/seen.rq").write_text(SEEN)
    return okm.open(folder / "data")


def everything(engine):
    return engine.workspace.knowledge.head, set(engine.query("SELECT * { GRAPH ?g { ?s ?p ?o } }").rows)


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    with with_signal(folder) as engine:
        fill(engine, folder, EVENTS)
        yield engine


@pytest.fixture(scope="module")
def run(whole):
    before, progress = everything(whole), []
    found = whole.evaluate(progress=lambda doing, share: progress.append(share))
    return found, before, progress


@pytest.fixture
def found(run):
    return run[0]


def test_every_method_and_signal_is_measured_in_both_steps(found):
    assert (found.events, found.held_out, list(found.steps)) == (360, 72, ["services", "contents"])
    for step in found.steps.values():
        assert (step.requests, step.users, step.reference) == (72, 12, DEFAULT_METHOD)
        assert set(step.methods) == {*BUILT_IN, "blend-no-context", "seen"}
        for method in step.methods.values():
            assert list(method.measures) == list(MEASURES)
            assert all(0 <= low <= value <= high <= 1 for value, low, high in method.measures.values())


def test_a_habit_that_hangs_on_context_is_found_only_with_context(found):
    methods = found.steps["services"].methods
    assert methods["okm"].measures["top1"].value > 0.9
    assert methods["blend"].measures["top1"].value > 0.9
    for name in ("blend-no-context", "most-used", "popular"):
        assert methods[name].measures["top1"].high < 0.6
        assert methods[name].verdict == "worse"


def test_the_figures_are_those_of_a_workspace_that_never_saw_the_held_out_events(found, tmp_path):
    with with_signal(tmp_path) as engine:
        fill(engine, tmp_path, PAST)
        engine.learn()
        for step, findings in found.steps.items():
            ask = getattr(engine, f"recommend_{step}")
            for name, measured in findings.methods.items():
                options = {"method": "blend", "contexts": ()} if name == "blend-no-context" else {"method": name}
                gain = 0
                for event in FUTURE:
                    listed = ids(ask(event["user"], time=event["time"], context={"place": event["place"]}, **options))
                    right = event["item"] if step == "contents" else PLACES[event["place"]]
                    gain += 1 / math.log2(listed.index(right) + 2) if right in listed else 0
                assert measured.measures["ndcg"].value == pytest.approx(gain / len(FUTURE), abs=1e-6), (step, name)


def test_nothing_that_was_learned_from_held_out_events_is_left_in_the_graph(tmp_path, monkeypatch):
    items = [{**item, "created": f"2025-01-{1 + at % 7:02}T09:00Z"} for at, item in enumerate(ITEMS)]
    # Each is chosen on the weekday of its making, so that MMedia2U has something to fit.
    events = [{**event, "item": items[(at // 12 + 1) % 7 + 7 * (at % 5)]["id"]} for at, event in enumerate(EVENTS)]
    graphs = []

    def learned(workspace):
        # The last ordinal that was given out is a bookmark, and tells nothing of the events.
        return {fact for fact in workspace.knowledge.reader.triples(*LEARNED) if fact[1] != BLEND.fittedThrough}

    def peek(training, run):
        graphs.append(learned(training))
        return [[] for _ in run.questions]

    monkeypatch.setattr(rounds, "_answers", peek)
    for rows in (events[: len(PAST)], events):
        with okm.open(None) as engine:
            fill(engine, tmp_path, rows, items)
            least_squares.fit(engine.workspace)
            for corpus in ("histories", "personal"):
                stored_maps.build(engine.workspace, corpus, (), None)
            graphs.append(learned(engine.workspace))
            if rows is events:
                engine.evaluate("contents", methods=["blend"])
    of_the_past, of_all, in_training, *_ = graphs
    assert in_training == of_the_past != of_all


def test_the_workspace_is_unchanged(whole, run):
    assert everything(whole) == run[1]


def test_progress_only_rises(run):
    assert run[2] == sorted(run[2])
    assert (run[2][0], run[2][-1]) == (0, 1)


def test_a_sample_is_said_to_be_one_and_is_the_same_each_time(whole):
    first, second = (whole.evaluate("contents", methods=["okm"], sample=20) for _ in range(2))
    assert first == second
    assert list(first.steps["contents"].methods) == ["okm", "most-used", "popular"]
    assert "20 requests, drawn at random from 72" in first.steps["contents"].scope
    assert any("at most 20 requests" in note for note in first.notes)


def test_a_slow_method_is_left_out_unless_it_is_named(whole, monkeypatch):
    monkeypatch.setattr(rounds, "TIME_LIMIT_SECONDS", -1)
    found = whole.evaluate("services", sample=10)
    assert list(found.steps["services"].methods) == [DEFAULT_METHOD, "most-used", "popular"]
    assert any(note.startswith("seen is left out of services: it would take") for note in found.notes)
    assert "seen" in whole.evaluate("services", sample=10, methods=["okm", "seen"]).steps["services"].methods


def test_one_user_with_no_times_and_no_items_in_folds(engine, load):
    rows = [{"user": "me", "service": PLACES[event["place"]], "place": event["place"]} for event in EVENTS[:60]]
    load("events", table(rows))
    found = engine.evaluate(folds=3, methods=["okm"])
    assert (list(found.steps), found.held_out, found.steps["services"].requests) == (["services"], 60, 60)
    value, low, _ = found.steps["services"].methods["okm"].measures["top1"]
    assert 0.9 < low < value == 1
    assert "contents cannot be measured: no event names an item" in found.notes
    assert any("one user" in note for note in found.notes)


def test_events_with_no_times_are_split_in_their_recorded_order(engine, tmp_path):
    fill(engine, tmp_path, dropping("time", EVENTS), dropping("service", ITEMS))
    found = engine.evaluate(methods=["okm"], limit=1)
    assert list(found.steps) == ["contents"]
    assert any("no event has a time" in note for note in found.notes)
    assert "NDCG@1" in found.to_html()


def test_too_few_events_are_refused(engine, load):
    with pytest.raises(InputError, match="no events to evaluate on; import some"):
        engine.evaluate()
    load("events", table(EVENTS[:24:4]))
    with pytest.raises(InputError, match=r"contents cannot be measured: .* leaves 3 of the 10 requests.*import more"):
        engine.evaluate()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"step": "content"}, "did you mean 'contents'"),
        ({"methods": ["populr"]}, "did you mean 'popular'"),
        ({"methods": "okm"}, "takes a list"),
        ({"folds": 1}, "folds must be a whole number from 2 to 20"),
        ({"folds": 5, "holdout": 0.1}, "give one of them"),
        ({"holdout": 20.0}, "a share between 0 and 1"),
        ({"holdout": math.nan}, "a share between 0 and 1"),
        ({"limit": 0}, "limit must be"),
        ({"seed": -1}, "seed must be"),
        ({"since": "soon"}, "since .*'soon'"),
    ],
)
def test_bad_options_are_refused(whole, options, message):
    with pytest.raises(InputError, match=message):
        whole.evaluate(**options)


def test_the_report_stands_alone_and_users_text_stays_text(found):
    text = '"><img src=x onerror=alert(1)></svg></style><script>{{ 7 * 7 }}'
    step = found.steps["services"]
    slices = {**step.slices, "service": [replace(part, name=text) for part in step.slices["service"]]}
    methods = {text if name == step.reference else name: method for name, method in step.methods.items()}
    hostile = replace(found, steps={"services": replace(step, slices=slices, methods=methods)}, notes=[text])
    page = BeautifulSoup(hostile.to_html(), "html.parser")
    assert not page.select("script, img, link, iframe, [src], [onerror], [href]:not([href^='#'])")
    assert [note.text for note in page.select(".notes li")] == [text]
    assert [cell.text for cell in page.select(".heat th[scope=row]")].count(text) == 3
    plotted = page.select_one("figure")
    assert [name.text for name in plotted.select(".name")] == list(methods)
    assert [figure.text for figure in plotted.select(".figure")] == [
        f"{method.measures['ndcg'].value:.3f}" for method in methods.values()
    ]


def test_the_command(cli, tmp_path):
    assert "no events" in cli("evaluate", status=1).stderr
    assert not (tmp_path / "okm-data").exists()
    with okm.open(tmp_path / "okm-data") as engine:
        fill(engine, tmp_path, EVENTS)
    assert "ends in .html" in cli("evaluate", "--report", "events.csv", status=1).stderr
    done = cli("evaluate", "services", "--method", "okm", "--json", "--report", "report.html")
    top1 = json.loads(done.stdout)["steps"]["services"]["methods"]["okm"]["top1"]
    assert "services by okm" in done.stderr
    assert f"{top1['low']:.3f}–{top1['high']:.3f}" in (tmp_path / "report.html").read_text("utf-8")
    printed = cli("evaluate", "services", "--method", "okm").stdout
    assert f"{top1['low']:.3f}-{top1['high']:.3f}" in printed
    assert "By NDCG, okm ranks better than most-used and popular." in printed
