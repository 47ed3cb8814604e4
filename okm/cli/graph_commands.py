"""okm query, export, validate, refresh, info and settings."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from okm.cli.app import DataOption, JsonOption, app, opened, pairs
from okm.cli.output import say, say_json, say_table
from okm.errors import ValidationError, listed

_VALUES_SHOWN = 12
_WORDS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0, "default": None}


class ResultFormat(StrEnum):
    csv = "csv"
    tsv = "tsv"
    json = "json"
    xml = "xml"


class Syntax(StrEnum):
    turtle = "turtle"
    rdfxml = "rdfxml"
    nquads = "nquads"
    jsonld = "jsonld"


BY_SUFFIX = {
    ".rdf": "rdfxml",
    ".owl": "rdfxml",
    ".xml": "rdfxml",
    ".nq": "nquads",
    ".jsonld": "jsonld",
    ".json": "jsonld",
}


@app.command()
def query(
    sparql: Annotated[str, typer.Argument(help="A query, a file, or a stored query's name such as usage-table.")],
    format: Annotated[
        ResultFormat, typer.Option(help="The output format. A CONSTRUCT query gives Turtle, JSON-LD or RDF/XML.")
    ] = ResultFormat.csv,
    bind: Annotated[
        list[str] | None, typer.Option(metavar="NAME=TEXT", help="Fill a VALUES block, as in userId=42.")
    ] = None,
    data: DataOption = None,
) -> None:
    """Run a SPARQL query on the union of the published graphs."""
    from okm.querying.result_formats import serialised

    with opened(data) as engine:
        result = engine.query(sparql, pairs(bind, "--bind"))
    sys.stdout.buffer.write(serialised(result, format))


@app.command()
def export(
    format: Annotated[Syntax | None, typer.Option(help="[default: by the output's suffix, or else turtle]")] = None,
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The file to write.  [default: standard output]")
    ] = None,
    stated: Annotated[bool, typer.Option("--stated", help="Leave out what is inferred or learned.")] = False,
    data: DataOption = None,
) -> None:
    """Write the published graphs out as RDF."""
    with opened(data) as engine:
        content = engine.export(
            format or BY_SUFFIX.get(output.suffix.lower() if output else "", "turtle"), stated=stated
        )
    if output:
        output.write_bytes(content)
    else:
        sys.stdout.buffer.write(content)


@app.command()
def validate(data: DataOption = None) -> None:
    """Check everything that is stated against the SHACL shapes."""
    with opened(data) as engine:
        individuals, faults = engine.validate()
    if faults:
        raise ValidationError(faults)
    say(f"valid: {individuals:,} individuals and terms conform to the shapes")


@app.command()
def refresh(
    files: Annotated[
        bool, typer.Option("--files", help="Also put this workspace's ontology and rule files in the store.")
    ] = False,
    dismiss: Annotated[
        bool, typer.Option("--dismiss", help="First forget the invalid edits that were set aside.")
    ] = False,
    data: DataOption = None,
) -> None:
    """Take up edits that were made straight in the store, and infer and learn again."""
    with opened(data) as engine:
        set_aside = engine.refresh(files=files, dismiss=dismiss)
        counts = engine.info()["counts"]
    say("refreshed: " + ", ".join(f"{name} {counts[name]:,}" for name in ("users", "items", "events")))
    if set_aside:
        say(listed(set_aside))


@app.command()
def info(json: JsonOption = False, data: DataOption = None) -> None:
    """Show counts, services, and context dimensions with their values."""
    with opened(data) as engine:
        found, folder = engine.info(), engine.folder
    if json:
        say_json(found)
        return
    say(f"Workspace {folder} (format {found['format_version']})")
    if "store" in found:
        say(f"Store {found['store']}")
    say_table([(name, f"{count:,}") for name, count in found["counts"].items()])
    if not found["services"] and not found["counts"]["items"]:
        say(
            "",
            "It is empty. Start with `okm import items FILE` and `okm import events FILE`, or see `okm demo`.",
        )
    if found["services"]:
        say("", "Services")
        say_table(
            [
                (
                    service["id"],
                    f"{service['items']:,} items",
                    f"{service['events']:,} events",
                    "repeats" if service["repeats"] else "no repeats",
                    "(stated)" if service["repeats_stated"] else "(learned)",
                )
                for service in found["services"]
            ]
        )
    say("", "Context dimensions")
    say_table([(key, _some(values)) for key, values in found["context"].items()])
    if found["descriptors"]:
        say("", "Descriptor fields: " + ", ".join(found["descriptors"]))


def _some(values: list[str]) -> str:
    hidden = len(values) - _VALUES_SHOWN
    return ", ".join(values[:_VALUES_SHOWN]) + (f" and {hidden:,} more" if hidden > 0 else "")


@app.command(context_settings={"ignore_unknown_options": True})
def settings(
    key: Annotated[str | None, typer.Argument(help="Such as alpha, reward.skip, weight.genre or repeats.TV.")] = None,
    value: Annotated[str | None, typer.Argument(help="A number, true, false, or default.")] = None,
    data: DataOption = None,
) -> None:
    """Show or change the numbers that steer learning and ranking."""
    try:
        number = None if value is None else _WORDS[value.lower()] if value.lower() in _WORDS else float(value)
    except ValueError:
        raise typer.BadParameter(f"{value!r} is not a number, true, false or default", param_hint="VALUE") from None
    with opened(data) as engine:
        if key and value is not None:
            engine.set(key, number)
            say(f"{key} = {value}")
            return
        found = engine.settings()
    rows = [(name, f"{now:g}", f"{default:g}", meaning) for name, (now, default, meaning) in found.items()]
    say_table(
        [("setting", "value", "default", "meaning"), *(row for row in rows if row[0].startswith(key or ""))],
        "",
    )
