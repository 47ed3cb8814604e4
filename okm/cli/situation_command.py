"""okm situation."""

from okm.cli.app import ContextOption, DataOption, JsonOption, TimeOption, UserOption, WithOption, app, opened, pairs
from okm.cli.output import say, say_json, say_table, value_text, warn


@app.command()
def situation(
    user: UserOption = None,
    with_: WithOption = None,
    time: TimeOption = None,
    context: ContextOption = None,
    json: JsonOption = False,
    data: DataOption = None,
) -> None:
    """Show a situation: where each value came from, or by which rule."""
    with opened(data) as engine:
        shown, grounds, notes = engine.explain_situation(
            user, with_=with_ or (), time=time, context=pairs(context, "--context")
        )
    if json:
        say_json(shown)
    else:
        say("Situation")
        say_table([(key, value_text(value)) for key, value in shown.items()])
        say("", "Known")
        known = [(found.name, found.value, found.origin) for found in grounds if found.rule is None]
        say_table([("fact", "value", "from"), *known])
        grouped: dict[tuple[str, str], tuple[list[str], dict[str, None]]] = {}
        for found in grounds:
            if found.rule is not None:
                values, because = grouped.setdefault((found.name, found.rule), ([], {}))
                values.append(found.value)
                because.update({premise.fact: None for premise in found.because})
        say("", "Inferred")
        rows = [
            (name, "|".join(sorted(values)), rule, "; ".join(because))
            for (name, rule), (values, because) in grouped.items()
        ]
        say_table([("fact", "value", "by rule", "from"), *rows])
    warn(notes)
