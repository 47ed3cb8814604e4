"""From a file's bytes to its text."""

from okm.errors import InputError
from okm.tables.cells import FORBIDDEN_CHARACTER


def decoded(name: str, content: bytes) -> tuple[str, list[str]]:
    """The text, with every line ended by a newline, and what was assumed."""
    # Imported here because it is slow to load, and most commands read no file.
    from bs4.dammit import UnicodeDammit

    decoding = UnicodeDammit(content or b"\n", user_encodings=["utf-8", "windows-1252"])
    text = decoding.unicode_markup or ""
    # Joined files keep their byte-order marks, and DOS tools end a file with Ctrl-Z.
    text = "\n" + text.replace("\r\n", "\n").replace("\r", "\n").rstrip("\x1a") + "\n"
    text = text.replace("\n\ufeff", "\n")[1:]
    if found := FORBIDDEN_CHARACTER.search(text):
        line = text.count("\n", 0, found.start()) + 1
        if found[0] == "\0":
            cause = "a NUL character: the file is binary, damaged, or UTF-16 with no byte-order mark"
            raise InputError(f"{name}:{line}: {cause}; save it as CSV in UTF-8")
        raise InputError(f"{name}:{line}: control character U+{ord(found[0]):04X} cannot be stored; remove it")
    # Where a detector of encodings happens to be installed it is asked too, and its guesses are often wrong.
    guessed = not (decoding.original_encoding or "utf").startswith(("utf", "windows-1252"))
    if guessed or decoding.contains_replacement_characters:
        line = content.decode(errors="replace").partition("\ufffd")[0].count("\n") + 1
        raise InputError(f"{name}:{line}: the text is not UTF-8, UTF-16 or Windows-1252; save it as UTF-8")
    if (decoding.original_encoding or "utf").startswith("utf"):
        return text, []
    read_as = f"{name}: not UTF-8, so read as {decoding.original_encoding}"
    return text, [f"{read_as}; if its letters come out wrong, save it as UTF-8"]
