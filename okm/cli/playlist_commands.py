"""okm playlist."""

import json as json_text
import sys
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from okm.cli.app import ContextOption, DataOption, JsonOption, TimeOption, UserOption, WithOption, app, opened, pairs
from okm.cli.output import say, say_json, say_m3u, say_results, say_table, situation_text, warn
from okm.cli.request_flags import M3uOption, OnlyOption, QueryOption, WithoutOption
from okm.errors import InputError
from okm.model import Item, PlaylistOptions

if TYPE_CHECKING:
    from okm.playlists.playlist import Playlist

_FROM_CATALOGUE, _FROM_SOURCE = 10, 10_000


@app.command()
def playlist(
    user: UserOption = None,
    mood: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The listener's mood, such as cheerful, romantic, calm, sad or curious."),
    ] = None,
    session: Annotated[str | None, typer.Option(metavar="NAME", help="Store the playlist, or resume it.")] = None,
    source: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="A table of items; - reads ids or JSON lines.  [default: the catalogue]"),
    ] = None,
    rate: Annotated[float | None, typer.Option(metavar="SHARE", help="The share of the source to deliver.")] = None,
    mix: Annotated[str | None, typer.Option(metavar="FIELD", help="The field to mix by, such as genre.")] = None,
    limit: Annotated[
        int | None, typer.Option(min=1, help="How many items.  [default: 10, or 10,000 from a --source]")
    ] = None,
    hold: Annotated[bool, typer.Option("--hold", help="Keep what is chosen until the user returns.")] = False,
    held: Annotated[bool, typer.Option("--held", help="Deliver the held items and no others.")] = False,
    feedback: Annotated[
        str | None, typer.Option(metavar="ID=MARK", help="First record bad, poor, okay, good, great, skip or replay.")
    ] = None,
    follow: Annotated[bool, typer.Option("--follow", help="Print each item as it is chosen, one a line.")] = False,
    wanted: Annotated[bool, typer.Option("--wanted", help="Print the wanted mix, and play nothing.")] = False,
    sessions: Annotated[bool, typer.Option("--sessions", help="List the user's stored sessions.")] = False,
    delete: Annotated[bool, typer.Option("--delete", help="Delete the session.")] = False,
    service: Annotated[str | None, typer.Option(metavar="NAME", help="Only this service's contents.")] = None,
    only: OnlyOption = None,
    without: WithoutOption = None,
    query: QueryOption = None,
    exclude: Annotated[list[str] | None, typer.Option(metavar="ID", help="Leave this item out.")] = None,
    with_: WithOption = None,
    time: TimeOption = None,
    context: ContextOption = None,
    m3u: M3uOption = False,
    json: JsonOption = False,
    data: DataOption = None,
) -> None:
    """Play the catalogue, or any source of items, in the mix that a user wants."""
    if user is None:
        raise typer.BadParameter("name a user; any id will do for a new one", param_hint="--user")
    if hold + held + follow + wanted + sessions + delete > 1:
        raise typer.BadParameter("give one of --hold, --held, --follow, --wanted, --sessions and --delete")
    if m3u and (hold or follow or wanted or sessions or delete or json):
        raise typer.BadParameter("it prints the next items, and nothing else", param_hint="--m3u")
    if (hold or held or delete) and not session:
        raise typer.BadParameter("--hold, --held and --delete need its name", param_hint="--session")
    if (hold and not source) or (held and source):
        raise typer.BadParameter("--hold needs one, and --held takes none", param_hint="--source")
    options = PlaylistOptions(
        mood=mood,
        rate=rate,
        mix=mix,
        service=service,
        only=pairs(only, "--only") or None,
        without=pairs(without, "--without") or None,
        query=query,
        exclude=exclude or (),
        with_=with_ or (),
        time=time,
        context=pairs(context, "--context"),
    )
    reaction = _reaction(feedback) if feedback else None
    items: Iterable[Item] | None = None
    if str(source) == "-":
        # Read before the workspace is locked, since the command that writes to the pipe may be another okm.
        items = _lines() if follow else list(_lines())
    with opened(data) as engine:
        if sessions:
            stored = engine.playlists(user)
            return say_json(stored) if json else say_table([(k, situation_text(v)) for k, v in stored.items()], "")
        if delete and session:
            engine.delete_playlist(user, session)
            return say(f"deleted {session}")
        playing = engine.playlist(user, session, **options)
        if source and items is None:
            items = engine.items_in(source)
        if reaction:
            playing.feedback(*reaction)
        if wanted:
            shares = playing.wanted
            say_json(shares) if json else say_table([(kind, f"{share:.1%}") for kind, share in shares.items()], "")
            return warn(playing.notes)
        if follow:
            return _follow(playing, items, limit, json)
        if hold:
            taken = playing.hold(items or ())
            say_json({"held": taken, "notes": playing.notes}) if json else say(f"held {taken:,} more")
            return warn([] if json else playing.notes)
        answer = playing.take(limit or (_FROM_SOURCE if source or held else _FROM_CATALOGUE), () if held else items)
        if m3u:
            return say_m3u(engine.answer_as_m3u(answer), answer.notes)
    if json:
        return say_json(answer.to_json())
    say(f"Situation: {situation_text(answer.situation)}")
    say_results("Playlist", [result._replace(outputs=None) for result in answer.results])
    return warn(answer.notes)


def _follow(playing: "Playlist", items: Iterable[Item] | None, limit: int | None, json: bool) -> None:
    told: set[str] = set()
    for result in islice(playing.filter(items), limit):
        say_json(result.to_json()) if json else say(
            result.id if result.title == result.id else f"{result.id}  {result.title}"
        )
        warn(news := [change.text for change in playing.changes if change.text not in told])
        told.update(news)
    warn(note for note in playing.notes if note not in told)


def _reaction(text: str) -> tuple[str, str]:
    id, _, reaction = text.rpartition("=")
    if not id:
        raise typer.BadParameter(f"{text!r} is not ID=MARK", param_hint="--feedback")
    return id, reaction.strip().lower()


def _lines() -> Iterator[Item]:
    for number, raw in enumerate(sys.stdin.buffer, 1):
        try:
            if line := raw.decode("utf-8-sig").rstrip("\r\n"):
                yield json_text.loads(line) if line.startswith("{") else line
        except ValueError as error:
            raise InputError(
                f"standard input, line {number}: {error}; give an id or a JSON object, in UTF-8"
            ) from error
