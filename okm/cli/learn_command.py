"""okm learn."""

from okm.cli.app import DataOption, JsonOption, app, opened
from okm.cli.output import say, say_json, say_table


@app.command()
def learn(as_json: JsonOption = False, data: DataOption = None) -> None:
    """Fit the blend's weights now, and show them."""
    from okm.rdf.layout import property_key
    from okm.recommend.blend.path_weights import is_parameter

    with opened(data) as engine:
        fit, worth = engine.learn(), engine.path_weights()
    if as_json:
        return say_json({**fit.to_json(), "paths": [path._asdict() for path in worth]})
    if not fit.events:
        return say("There are no events to learn from, so the blend uses its starting weights.")
    events, fitted = f"{fit.events:,} event{'s' * (fit.events != 1)}", fit.steps
    if fitted:
        say(f"Fitted on {events}. A weight of 0 is not shown.")
    else:
        say(f"Nothing was fitted: there is too little to learn from in {events}, so the starting weights stand.")
    steps: dict[str, dict[str, list[str]]] = {}
    for key, weight in fit.weights.items():
        if round(weight, 2) and not is_parameter(key):
            about = f"({property_key(key.about).rpartition('#')[2]})" if key.about else ""
            steps.setdefault(key.step, {}).setdefault(key.signal, []).append(f"{key.feature}{about} {weight:+.2f}")
    for step, signals in steps.items():
        say("", step.title() + (" (starting weights: too few choices to fit)" if fitted and step not in fitted else ""))
        say_table(
            [
                ("" if start else signal, ", ".join(found[start : start + 4]))
                for signal, found in signals.items()
                for start in range(0, len(found), 4)
            ]
        )
    if worth:
        say("", "What each property and path is worth. `okm settings weight.FIELD 0` switches a field off.")
        rows = [(each.path, f"weight.{each.field}", f"{each.weight:.2f}", each.note) for each in worth]
        say_table([("path", "setting", "weight", ""), *rows])
    return None
