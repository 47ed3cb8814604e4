"""Plain text for terminals and pipes. Users' text never reaches a terminal as control characters."""

import json
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from okm.model import Airing, Answer, Home, Result

_REASONS_SHOWN = 3
_PLACEMENT_SIGNALS = ("pin", "exploration", "mix")
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def printable(text: str, *, lines: bool = False) -> str:
    return _CONTROL.sub(lambda found: found[0] if lines and found[0] == "\n" else repr(found[0])[1:-1], text)


def say(*lines: str) -> None:
    for line in lines:
        print(printable(line))


def warn(notes: Iterable[str]) -> None:
    sys.stdout.flush()
    for note in notes:
        print(printable(f"note: {note}"), file=sys.stderr)


def say_json(value: Any) -> None:
    print(json.dumps(value))


def say_m3u(playlist: str, notes: Iterable[str]) -> None:
    """Players read the file as UTF-8, whatever the terminal's encoding is."""
    sys.stdout.flush()
    sys.stdout.buffer.write(playlist.encode())
    left_out = playlist.count("\n# no address:")
    warn(
        [*notes, *([f"items that are left out, as they have no url and no variant: {left_out:,}"] if left_out else [])]
    )


def say_table(rows: Sequence[Sequence[object]], indent: str = "  ") -> None:
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        print(indent + "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def value_text(value: Any) -> str:
    if isinstance(value, list):
        return "|".join(map(value_text, value))
    return f"{value:.10g}" if isinstance(value, float) else str(value)


def situation_text(situation: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={value_text(value)}" for key, value in situation.items())


def airing_text(airing: Airing) -> str:
    start, end = airing.start, airing.end
    day = "" if (end - start).days < 1 else f"{end:%a %Y-%m-%d} "
    return f"on {airing.channel_name}, {start:%a %Y-%m-%d %H:%M} to {day}{end:%H:%M %Z}"


def say_answer(answer: Answer, step: str | None) -> None:
    say(f"Situation: {situation_text(answer.situation)}")
    if answer.services is not None:
        say_results("Services", answer.services)
    services = {result.service for result in answer.results}
    where = f" of {services.pop()}" if len(services) == 1 and None not in services else ""
    say_results("Services" if step == "services" else f"Contents{where}", answer.results)
    warn(answer.notes)


def say_home(page: Home) -> None:
    for row in page.rows:
        say_results(row.title, row.results)


def say_results(heading: str, results: Sequence[Result]) -> None:
    say("", heading + ("" if results else ": none"))
    several = len({result.service for result in results}) > 1
    for place, result in enumerate(results, 1):
        details = [f"id {result.id}"] if result.title != result.id else []
        details += [result.service] if several and result.service and result.service != result.id else []
        details += [f"as {result.delivery.modality}"] if result.delivery else []
        details += [f"resume at {result.resume_seconds:g} s"] if result.resume_seconds else []
        details += [f"{key} {value_text(value)}" for key, value in (result.outputs or {}).items() if value is not None]
        aside = f" ({', '.join(details)})" if details else ""
        title = f"{result.title}: {result.episode_title}" if result.episode_title else result.title
        say(f"{place:3}. {title}{aside}  {result.score:.3f}")
        if result.delivery and result.delivery.stepped_down:
            say(f"       {'':6}  stepped down: {result.delivery.stepped_down}")
        say(
            *(f"       {key}: {value_text(value)}" for key, value in (result.fields or {}).items() if value is not None)
        )
        if result.airing:
            say(f"       {airing_text(result.airing)}")
        # These reasons add nothing to the score but explain the result's position, so they are always shown.
        say(*(f"       {'':6}  {reason.text}" for reason in result.reasons if reason.signal in _PLACEMENT_SIGNALS))
        reasons = [reason for reason in result.reasons if reason.signal not in _PLACEMENT_SIGNALS]
        shown, rest = reasons[:_REASONS_SHOWN], reasons[_REASONS_SHOWN:]
        say(*(f"       {reason.contribution:+.3f}  {reason.text}" for reason in (shown if rest[1:] else reasons)))
        if rest[1:]:
            say(f"       {sum(reason.contribution for reason in rest):+.3f}  {len(rest)} smaller reasons")
