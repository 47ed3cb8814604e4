"""okm import."""

import os
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from okm.cli.app import DataOption, JsonOption, app, environment, opened, pairs
from okm.cli.output import say, say_json, say_table, warn
from okm.errors import OkmError
from okm.model import rating_scale_of

if TYPE_CHECKING:
    from okm.importers.report import ImportArguments, Report

_KINDS = (
    "A table: items, events, users, preferences or variants. "
    "Or movielens, xmltv, tva, mpeg7, feed, photos, audio, ical or rdf."
)
_INPUT = "stdin"
imports = typer.Typer(help="List the imports, or undo one.", no_args_is_help=True)
app.add_typer(imports, name="imports")


@app.command("import")
def import_(
    kind: Annotated[str, typer.Argument(help=_KINDS)],
    paths: Annotated[
        list[str] | None, typer.Argument(help="Files or folders, or - for standard input. For a feed, also an address.")
    ] = None,
    database: Annotated[
        str | None,
        typer.Option(
            metavar="URI",
            help="Read a database instead, such as postgresql://okm@host/shop. "
            "Its password can be in $OKM_DATABASE_PASSWORD.",
        ),
    ] = None,
    query: Annotated[str | None, typer.Option(metavar="SQL", help="The rows to read from --database.")] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check and report, but store nothing.")] = False,
    service: Annotated[str | None, typer.Option(metavar="NAME", help="The service of rows that name none.")] = None,
    user: Annotated[str | None, typer.Option(metavar="ID", help="The user of rows that name none.")] = None,
    prefix: Annotated[str, typer.Option(help="Goes before item and event ids, to keep two sources apart.")] = "",
    timezone: Annotated[str | None, typer.Option(metavar="ZONE", help="The zone of times that carry none.")] = None,
    map_: Annotated[
        list[str] | None,
        typer.Option(
            "--map", metavar="THEIRS=OURS", help="Rename a column. OURS may be item.NAME or user.NAME, or - to drop it."
        ),
    ] = None,
    set_: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=TEMPLATE", help="Make a column, as in 'item={artist} - {track}'."),
    ] = None,
    match: Annotated[str | None, typer.Option(metavar="title", help="Find events' items by their titles.")] = None,
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="A workbook's sheet, by name or number.")] = None,
    columns: Annotated[
        str | None, typer.Option(metavar="A,B,...", help="Name the columns of a table that has no header.")
    ] = None,
    separator: Annotated[
        str | None, typer.Option(metavar="MARK", help="What separates several values in a cell, besides |.")
    ] = None,
    missing: Annotated[
        list[str] | None,
        typer.Option(metavar="TEXT", help="A cell that means unknown.  [default: NA, NULL, \\N]"),
    ] = None,
    rating_scale: Annotated[
        str | None, typer.Option(metavar="LOW:HIGH", help="The lowest and highest rating.  [default: 0.5:5]")
    ] = None,
    day_first: Annotated[bool | None, typer.Option("--day-first/--month-first", help="How to read 01/02/2024.")] = None,
    mirror: Annotated[
        bool, typer.Option("--mirror", help="Withdraw the items of these services that the source no longer has.")
    ] = False,
    json: JsonOption = False,
    data: DataOption = None,
) -> None:
    """Import files of one kind, or the rows of a query, all or nothing."""
    if (database is None) != (query is None):
        raise typer.BadParameter("give both --database and --query", param_hint="--query" if database else "--database")
    if bool(paths) == (database is not None):
        raise typer.BadParameter("name files, or else give --database and --query", param_hint="PATHS")
    options: ImportArguments = {
        "service": service,
        "user": user,
        "prefix": prefix,
        "timezone": timezone,
        "map": pairs(map_, "--map"),
        "set": pairs(set_, "--set"),
        "match": match,
        "sheet": sheet,
        "columns": columns or (),
        "separator": separator,
        "rating_scale": _scale(rating_scale) if rating_scale else None,
        "day_first": day_first,
        "mirror": mirror,
        "dry_run": dry_run,
    }
    if missing is not None:
        options["missing"] = ",".join(missing)
    with _with_input_saved(kind, paths or []) as files, opened(data) as engine, progress_bar() as options["progress"]:
        if database is None:
            report = engine.import_files(kind, *files, **options)
        else:
            password = environment().get("OKM_DATABASE_PASSWORD")
            report = engine.import_database(kind, database, query or "", password=password, **options)
    report.files = [_INPUT if file in files and file not in (paths or ()) else file for file in report.files]
    if json:
        say_json(report.to_json())
    else:
        _say_report(report)


@imports.command("list")
def list_(json: JsonOption = False, data: DataOption = None) -> None:
    """List the imports that changed something, oldest first."""
    with opened(data) as engine:
        found = engine.imports()
    if json:
        return say_json(found)
    rows: list[tuple[object, ...]] = [("id", "time", "kind", "from", "created", "updated", "state")]
    for one in found:
        unnamed = one["files"] - len(one["names"])
        names = [*one["names"], *([_counted({"files": unnamed})] if unnamed else [])]
        what = one["id"], one["time"], one["kind"], ", ".join(names)
        rows.append((*what, _counted(one["created"]), _counted(one["updated"]), one["state"]))
    return say_table(rows, indent="") if found else say("Nothing has been imported.")


@imports.command()
def undo(
    id: Annotated[int, typer.Argument(metavar="ID", help="As `okm imports list` shows it.")],
    keep_later: Annotated[
        bool, typer.Option("--keep-later", help="Leave the values that were changed again since, and undo the rest.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Check and report, but change nothing.")] = False,
    json: JsonOption = False,
    data: DataOption = None,
) -> None:
    """Remove what an import created, and restore what it replaced."""
    with opened(data) as engine:
        done = engine.undo_import(id, keep_later=keep_later, dry_run=dry_run)
    if json:
        return say_json(done)
    say(f"{'Would undo' if dry_run else 'Undid'} import {id} ({done['kind']})")
    say_table([(name, _counted(done[name])) for name in ("removed", "restored", "kept") if done[name]])
    return warn(done["notes"])


@contextmanager
def _with_input_saved(kind: str, paths: list[str]) -> Iterator[list[str]]:
    """Replace - by a file that holds standard input.

    It is read before the workspace is opened, since the command that writes to the pipe may be an okm too.
    """
    if "-" not in paths:
        yield paths
        return
    if kind in ("photos", "audio"):
        raise typer.BadParameter(f"{kind} are delivered from where they lie; name their folder", param_hint="PATHS")
    with TemporaryDirectory(prefix="okm-") as folder:
        saved = Path(folder, _INPUT)
        with saved.open("wb") as file:
            shutil.copyfileobj(sys.stdin.buffer, file)
        try:
            yield [str(saved) if path == "-" else path for path in dict.fromkeys(paths)]
        except OkmError as error:
            error.args = (str(error).replace(folder + os.sep, ""),)
            raise


def _counted(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {what.removesuffix('s') if count == 1 else what}" for what, count in counts.items())


def _scale(text: str) -> tuple[float, float]:
    try:
        return rating_scale_of(text)
    except OkmError:
        raise typer.BadParameter(f"{text!r} is not LOW:HIGH, such as 1:10", param_hint="--rating-scale") from None


@contextmanager
def progress_bar() -> Iterator[Callable[[str, float], None]]:
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TimeElapsedColumn()
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("starting", total=1)
        yield lambda doing, share: bar.update(task, description=doing, completed=share)


def _say_report(report: "Report") -> None:
    source = report.files[0] if len(report.files) == 1 else f"{len(report.files)} files"
    say(
        f"{'Would import' if report.dry_run else 'Imported'} {report.kind} from {source}: {report.rows:,} {report.unit}"
    )
    rows: list[tuple[str, str]] = [("found", ", ".join(report.exports))] if report.exports else []
    rows += [(f"column {header}", role) for header, role in report.roles.items()]
    if report.first and report.last:
        rows.append(("times", f"{report.first.isoformat()} to {report.last.isoformat()}"))
    if report.matched:
        rows.append(("matched", _counted({"rows": report.matched})))
    tallies = {"created": report.created, "updated": report.updated, "already known": report.known}
    rows += [(name, _counted(counts)) for name, counts in tallies.items() if counts]
    if report.withdrawn:
        rows.append(("withdrawn", _counted({"items": report.withdrawn})))
    if report.id:
        rows.append(("to undo", f"okm imports undo {report.id}"))
    say_table(rows)
    warn([*(f"left out: {cause}" for cause in report.unread.values()), *report.notes])
