"""okm import."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from okm.cli.app import Data, Json, app, opened, pairs
from okm.cli.output import say, say_json, say_table, warn

if TYPE_CHECKING:
    from okm.importers.report import ImportArguments, Report


@app.command("import")
def import_(
    kind: Annotated[str, typer.Argument(help="items, events, users, preferences, variants, ical or rdf.")],
    paths: Annotated[list[str], typer.Argument(help="Files or folders.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check and report, but store nothing.")] = False,
    service: Annotated[str | None, typer.Option(metavar="NAME", help="The service of rows that name none.")] = None,
    user: Annotated[str | None, typer.Option(metavar="ID", help="The user of rows that name none.")] = None,
    prefix: Annotated[str, typer.Option(help="Goes before item and event ids, to keep two sources apart.")] = "",
    timezone: Annotated[str | None, typer.Option(metavar="ZONE", help="The zone of times that carry none.")] = None,
    map_: Annotated[
        list[str] | None,
        typer.Option("--map", metavar="THEIRS=OURS", help="Rename a column, or drop it with -."),
    ] = None,
    missing: Annotated[
        list[str] | None,
        typer.Option(metavar="TEXT", help="A cell that means unknown.  [default: NA, NULL, \\N]"),
    ] = None,
    rating_scale: Annotated[str | None, typer.Option(metavar="LOW:HIGH", help="[default: 0.5:5]")] = None,
    day_first: Annotated[bool | None, typer.Option("--day-first/--month-first", help="How to read 01/02/2024.")] = None,
    json: Json = False,
    data: Data = None,
) -> None:
    """Import tables or RDF, all or nothing."""
    options: ImportArguments = {
        "service": service,
        "user": user,
        "prefix": prefix,
        "timezone": timezone,
        "map": pairs(map_, "--map"),
        "rating_scale": _scale(rating_scale) if rating_scale else None,
        "day_first": day_first,
        "dry_run": dry_run,
    }
    if missing is not None:
        options["missing"] = [marker.strip() for given in missing for marker in given.split(",")]
    with opened(data) as engine, _progress_bar() as options["progress"]:
        report = engine.import_files(kind, *paths, **options)
    if json:
        say_json(report.to_json())
    else:
        _say_report(report)


def _scale(text: str) -> tuple[float, float]:
    try:
        lowest, highest = map(float, text.split(":"))
    except ValueError:
        raise typer.BadParameter(f"{text!r} is not LOW:HIGH, such as 1:10", param_hint="--rating-scale") from None
    return lowest, highest


@contextmanager
def _progress_bar() -> Iterator[Callable[[str, float], None]]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("starting", total=1)
        yield lambda doing, share: bar.update(task, description=doing, completed=share)


def _say_report(report: "Report") -> None:
    source = report.files[0] if len(report.files) == 1 else f"{len(report.files)} files"
    say(f"{'Would import' if report.dry_run else 'Imported'} {report.kind} from {source}: {report.rows:,} {report.unit}")
    rows: list[tuple[str, str]] = [(f"column {header}", role) for header, role in report.roles.items()]
    if report.first and report.last:
        rows.append(("times", f"{report.first.isoformat()} to {report.last.isoformat()}"))
    for name, counts in (
        ("created", report.created),
        ("updated", report.updated),
        ("already known", report.known),
    ):
        if counts:
            rows.append(
                (
                    name,
                    ", ".join(f"{count:,} {what[: -1 if count == 1 else None]}" for what, count in counts.items()),
                )
            )
    say_table(rows)
    warn([*(f"left out: {cause}" for cause in report.unread.values()), *report.notes])
