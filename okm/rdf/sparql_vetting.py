"""Decides whether SPARQL would fetch, and says what is wrong with SPARQL that does not parse.

Oxigraph has no switch for SERVICE and LOAD, and shows no syntax tree. A second parser will not do, since a text can be
written that two parsers read differently. So Oxigraph itself parses the text with one letter of each such word changed,
wherever it stands. In a name, a string or a comment that is harmless. As a keyword, it no longer parses.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import pyoxigraph as ox

from okm.errors import QueryError

NO_FETCHING = "{} is not allowed: okm fetches nothing from the network"

_POSITION = re.compile(r"error at (\d+):(\d+)")
_PROSE = re.compile(r"(?:expected|of|,) ([A-Z][a-z]+ [^,\[]+)")
# Nothing parses with this at its end, so nothing runs. The spaces keep a look-ahead from reaching it.
_STOP = "\n" + " " * 64 + "\x01"


def _spellings(word: str, changed: str) -> re.Pattern[str]:
    """A pattern that matches a keyword however it is spelled. SPARQL lets any letter be written as a Unicode escape."""
    letters = [rf"({letter}|\\u(?:0000)?00(?:{ord(letter):x}|{ord(letter.upper()):x}))" for letter in word]
    at = word.index(changed)
    parts = "".join(letters[:at]), letters[at], "".join(letters[at + 1 :])
    return re.compile("(?P<before>{})(?P<letter>{})(?P<after>{})".format(*parts), re.IGNORECASE | re.ASCII)


_KEYWORDS = {"SERVICE": _spellings("service", "v"), "LOAD": _spellings("load", "o")}


def refuse_fetching(text: str, *, update: bool = False) -> None:
    """Raise QueryError if the text uses SERVICE or LOAD. It is tried on an empty store, and may raise SyntaxError."""
    misspelled = _misspelled(text, *_KEYWORDS)
    if misspelled == text:
        return
    if fault := _fault(misspelled, update):
        own = _fault(text + _STOP, update)
        for keyword in _KEYWORDS:
            if _POSITION.findall(_fault(_misspelled(text, keyword) + _STOP, update)) != _POSITION.findall(own):
                raise QueryError(NO_FETCHING.format(keyword))
        raise SyntaxError(fault)


@contextmanager
def explained(text: str, first_line: int = 1) -> Iterator[None]:
    """Turns Oxigraph's errors about this text into okm's."""
    try:
        yield
    except SyntaxError as error:
        raise QueryError(_syntax_fault(text, str(error), first_line)) from None
    except QueryError as error:
        if isinstance(error.__cause__, SyntaxError):  # as a store passes it on
            raise QueryError(_syntax_fault(text, str(error.__cause__), first_line)) from None
        raise
    except UnicodeError:
        raise QueryError("the text holds a character that is not valid Unicode; send it as UTF-8") from None
    except (OSError, RuntimeError, TypeError) as error:
        raise QueryError(f"the query failed: {error}") from None


def _misspelled(text: str, *keywords: str) -> str:
    for keyword in keywords:
        text = _KEYWORDS[keyword].sub(
            lambda m: m["before"] + ("Q" if m["letter"].isupper() else "q") + m["after"], text
        )
    return text


def _fault(text: str, update: bool) -> str:
    with suppress(OSError, RuntimeError):  # it has parsed
        try:
            (ox.Store().update if update else ox.Store().query)(text)
        except SyntaxError as error:
            return str(error)
    return ""


def _syntax_fault(text: str, message: str, first_line: int) -> str:
    """Rewrite Oxigraph's syntax error for users.

    Its own points a few characters past the fault, and lists Unicode ranges.
    """
    found = _POSITION.search(message)
    if not found:
        return f"this is not valid SPARQL: {message[:200]}"
    lines = text.rstrip().split("\n")
    line = min(int(found[1]), len(lines))
    column = int(found[2]) if line == int(found[1]) else len(lines[-1]) + 1
    read = re.sub(r"(?i)(PREFIX \S*|BASE) <[^>]*> ", "", "\n".join([*lines[: line - 1], lines[line - 1][: column - 1]]))
    causes = [cause.strip() for cause in _PROSE.findall(message)]
    if "Prefix not found" in causes:
        declared = re.findall(r"(?i)PREFIX\s+([\w.-]*):", text)
        if unknown := [name for name in re.findall(r"(?<![\w<:/.-])([\w.-]*):", read[-200:]) if name not in declared]:
            causes = [f"the prefix {unknown[-1]}: is not declared"]
    near = " ".join(read[-200:].split())[-40:]
    return f"line {line + first_line - 1}: not valid SPARQL near `{near}`" + "".join(f": {c}" for c in causes[:1])
