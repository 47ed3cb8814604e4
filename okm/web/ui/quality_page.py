"""Quality and status: evaluation, the experiment, what the blend weighs, counts, latency and tokens."""

from collections import defaultdict
from typing import NamedTuple

from flask import Blueprint, Response, render_template, request

from okm.errors import InputError
from okm.evaluation.design import BASELINES, DesignArguments
from okm.evaluation.html_report import findings, stylesheet
from okm.model import Progress, Role
from okm.rdf.layout import property_key
from okm.recommend.blend.path_weights import is_parameter
from okm.recommend.blend.stored import Fit
from okm.summaries import ExperimentReport
from okm.web.access import engine
from okm.web.learning_routes import EvaluationParameters
from okm.web.monitoring import monitor
from okm.web.ui.pages import done, number, required, text, typed
from okm.web.ui.pickers import picked
from okm.web.ui.slow_work import begin, latest

blueprint = Blueprint("quality", __name__)

_ROUTES_SHOWN, _TOKENS_SHOWN = 12, 100


class SignalWeights(NamedTuple):
    size: float
    name: str
    features: list[tuple[str, float]]


class Latency(NamedTuple):
    """A route's latency in milliseconds. The percentiles are upper bounds, since they come from a histogram."""

    route: str
    requests: int
    mean: float
    median: float
    p99: float


@blueprint.get("/quality")
def status() -> str:
    fit = engine().last_fit()
    tokens = engine().tokens()[::-1]
    return render_template(
        "quality.html",
        info=engine().info(),
        fit=fit,
        weights=_weights(fit),
        properties=engine().path_weights(),
        experiment=_latest_experiment(),
        methods=[name for name in engine().methods() if name not in BASELINES],
        latencies=_latencies(),
        tokens=tokens[:_TOKENS_SHOWN],
        all_tokens=len(tokens),
        roles=list(Role),
        work=latest("evaluation", ended=True),
    )


def _latest_experiment() -> ExperimentReport | None:
    """The report of the running experiment, or else of the one that was started last."""
    last = max(engine().experiments(), key=lambda each: (each["running"], each["started"]), default=None)
    return last and engine().experiment_report(last["name"])


def _weights(fit: Fit) -> dict[str, list[SignalWeights]]:
    """The weights of each step, grouped by signal, with the largest first."""
    features: dict[tuple[str, str], list[tuple[str, float]]] = defaultdict(list)
    for key, weight in sorted(fit.weights.items(), key=lambda pair: (-abs(pair[1]), pair[0])):
        if round(weight, 2) and not is_parameter(key):
            about = f" ({property_key(key.about).rpartition('#')[2]})" if key.about else ""
            features[key.step, key.signal].append((key.feature.replace("_", " ") + about, weight))
    steps: dict[str, list[SignalWeights]] = defaultdict(list)
    for (step, name), found in features.items():
        steps[step].append(SignalWeights(sum(abs(weight) for _, weight in found), name, found))
    return {step: sorted(steps[step], reverse=True) for step in sorted(steps, reverse=True)}


def _latencies() -> list[Latency]:
    buckets: dict[str, list[tuple[float, float]]] = defaultdict(list)
    sums: dict[str, float] = {}
    for sample in (sample for metric in monitor().registry.collect() for sample in metric.samples):
        if sample.name == "okm_request_seconds_bucket":
            buckets[sample.labels["route"]].append((1e3 * float(sample.labels["le"]), sample.value))
        elif sample.name == "okm_request_seconds_sum":
            sums[sample.labels["route"]] = 1e3 * sample.value
    found = []
    for route, counts in buckets.items():
        if (total := counts[-1][1]) and "<" not in route:
            median, p99 = (next(bound for bound, count in counts if count >= share * total) for share in (0.5, 0.99))
            found.append(Latency(route, int(total), sums[route] / total, median, p99))
    return sorted(found, key=lambda one: (one.route.startswith("/ui"), -one.requests, one.route))[:_ROUTES_SHOWN]


@blueprint.get("/report.css")
def report_style() -> Response:
    return Response(stylesheet(), mimetype="text/css", headers={"Cache-Control": "private, max-age=600"})


@blueprint.post("/quality/evaluate")
def evaluate() -> Response:
    split, step = text("split"), EvaluationParameters.of({"step": text("step")}).step
    sample = _whole_between("sample", "Most requests", 10, 1_000_000) if "sample" in request.form else 500
    options: DesignArguments = {"methods": request.form.getlist("method"), "sample": sample}
    if not options["methods"]:
        raise InputError("tick at least one method")
    if split == "folds":
        options["folds"] = _whole_between("folds", "Parts", 2, 20)
    elif split == "since":
        if not text("since"):
            raise InputError("“From” needs a whole date")
        options["since"] = required("since")
    else:
        options["holdout"] = _whole_between("holdout", "Per cent", 1, 99) / 100

    def task(progress: Progress) -> str:
        options["progress"] = progress
        return findings(engine().evaluate(step, **options))

    return begin("evaluation", "copying the workspace", task)


def _whole_between(name: str, label: str, lowest: int, highest: int) -> int:
    """The form leaves its checks to the server, since a browser would also check the fields that are hidden."""
    given = number(name)
    if given is None or not (given.is_integer() and lowest <= given <= highest):
        raise InputError(f"“{label}” takes a whole number from {lowest} to {highest:,}")
    return int(given)


@blueprint.post("/quality/learn")
def learn() -> Response:
    def task(_: Progress) -> str:
        return render_template("fitted.html", fit=engine().learn())

    return begin(None, "fitting the weights", task)


@blueprint.post("/quality/token")
def create_token() -> str:
    role = required("role")
    user = picked("user", typed("user")) if role == Role.USER else None
    secret, token = engine().create_token(role, user=user, name=text("name"))
    return render_template("token.html", secret=secret, token=token)


@blueprint.post("/quality/token/revoke")
def revoke_token() -> Response:
    engine().revoke_token(required("id"))
    return done("Token revoked.")
