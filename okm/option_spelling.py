"""Spells the options in a message as the caller's interface does.

Write an option in a message as the command line does: `give --map 'THEIRS=user'`. A Python caller then reads
`give map={'THEIRS': 'user'}`, and an HTTP caller `give map.THEIRS=user`. An OkmError does this when it is turned into
text. Other messages, such as a report's notes, go through `spelled`.
"""

import keyword
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Spelling = Callable[[str, str | None], str]
"""Takes an option's name, such as rating_scale, and its value if the message gives one. A switch's is true or false."""

_SWITCHES = {
    **{
        name: (name, "true")
        for name in ("add", "allow_removals", "keep_later", "day_first", "dry_run", "mirror", "all_users")
    },
    "month_first": ("day_first", "false"),
}
_KEYED = ("map", "set", "context", "only", "without")
_LISTS = ("missing", "columns")
# These belong to commands that have no counterpart in another interface.
_COMMAND_LINE_ONLY = ("host", "port", "data", "store", "certificate", "replace", "data_binary")

_QUOTED = r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*\""""
# Text in quotes is the user's own, and text in backticks is a whole command. Both are matched so as to be skipped.
_OPTION = re.compile(
    rf"(?<!\w)(?:{_QUOTED})|`[^`\n]*`"
    rf"|(?<![^\s(])--(?P<name>[a-z]+(?:-[a-z]+)*)\b"
    rf"(?: (?P<value>{_QUOTED}|-?\d(?:[\w.:,-]*\w)?|[A-Z]{{2,}}\b|(?<=--match )title))?"
)


def on_the_command_line(name: str, value: str | None) -> str:
    """Messages are written in this spelling, so `spelled` returns them as they are."""
    return "--" + name.replace("_", "-") + ("" if value is None else f" {value!r}")


def in_python(name: str, value: str | None) -> str:
    name += "_" * keyword.iskeyword(name)
    if value is None:
        return f"{name}="
    if name in _SWITCHES:
        return f"{name}={value.title()}"
    if name in _KEYED:
        key, _, keyed_value = value.partition("=")
        return f"{name}={ {key: keyed_value}!r}"
    if name in _LISTS:
        return f"{name}={value.split(',')!r}"
    if name == "rating_scale":
        return f"{name}=({value.replace(':', ', ')})"
    return f"{name}={value}" if value.isdigit() and name not in ("service", "user") else f"{name}={value!r}"


def over_http(name: str, value: str | None) -> str:
    if value is None:
        return f"the parameter `{name}`"
    return f"`{name}.{value}`" if name in _KEYED else f"`{name}={value}`"


current_spelling: ContextVar[Spelling] = ContextVar("current_spelling", default=in_python)


@contextmanager
def options_spelled(spelling: Spelling) -> Iterator[None]:
    """Use this spelling in the block. A new thread starts with Python's, so it needs a block of its own."""
    earlier = current_spelling.set(spelling)
    try:
        yield
    finally:
        current_spelling.reset(earlier)


def spelled(message: str) -> str:
    """The message, with each option as the interface in use spells it."""
    spelling = current_spelling.get()
    if spelling is on_the_command_line or "--" not in message:
        return message

    def respell(found: re.Match[str]) -> str:
        name, value = (found["name"] or "").replace("-", "_"), found["value"]
        if not name or name in _COMMAND_LINE_ONLY:
            return found[0]
        if name in _SWITCHES:
            return spelling(*_SWITCHES[name]) + (f" {value}" if value else "")
        return spelling(name, value[1:-1] if value and value[0] in "'\"" else value)

    return _OPTION.sub(respell, message)
