"""Reads XML with its entities expanded within a bound, and nothing fetched."""

from collections.abc import Iterator
from typing import NamedTuple, NoReturn
from xml.parsers import expat

from okm.owl.namespaces import DEEPEST
from okm.owl.structure import Malformed

# Protégé's entities stand for namespaces, and make a file two or three times longer.
GROWTH, FREE_CHARACTERS = 20, 1_000_000
# RDF/XML takes two elements for a level, and the OWL API nests a rule's atoms one inside the other.
DEEPEST_ELEMENT = 16 * DEEPEST
_CHUNK = 1 << 16


class XmlEvent(NamedTuple):
    """An opening tag (with attributes), a closing tag (without), or text (without a tag)."""

    tag: str
    attributes: dict[str, str] | None
    text: str
    line: int


def events(data: bytes, *, namespaces: bool) -> Iterator[XmlEvent]:
    """With `namespaces`, a tag or an attribute is named by its namespace followed by its local name."""
    parser = expat.ParserCreate(namespace_separator="" if namespaces else None)
    parser.buffer_text = True
    ready: list[XmlEvent] = []
    # This counts what expat hands over. Expat itself, since 2.4, bounds the growth inside one attribute.
    allowance, depth = FREE_CHARACTERS + GROWTH * len(data), 0

    def refuse(cause: str) -> NoReturn:
        raise Malformed(parser.CurrentLineNumber, cause)

    def add(tag: str, attributes: dict[str, str] | None, text: str, step: int) -> None:
        nonlocal allowance, depth
        allowance -= len(text) + (4 + sum(map(len, attributes.values())) if attributes is not None else 0)
        depth += step
        if allowance < 0:
            refuse(f"its entities make the file more than {GROWTH} times longer")
        if depth > DEEPEST_ELEMENT:
            refuse(f"elements are nested more than {DEEPEST_ELEMENT} deep")
        ready.append(XmlEvent(tag, attributes, text, parser.CurrentLineNumber))

    parser.StartElementHandler = lambda tag, attributes: add(tag, attributes, "", 1)
    parser.EndElementHandler = lambda tag: add(tag, None, "", -1)
    parser.CharacterDataHandler = lambda text: add("", None, text, 0)
    parser.ExternalEntityRefHandler = lambda _context, _base, address, _public: refuse(
        f"the external entity {address} is not fetched; write its text into the file"
    )
    # Once there is a DTD that it has not read, expat drops unknown entities from attributes unreported.
    parser.NotStandaloneHandler = lambda: refuse(
        "an external DTD or parameter entity is not fetched; remove it, or declare its entities in the file"
    )
    for start in range(0, len(data), _CHUNK):
        try:
            parser.Parse(data[start : start + _CHUNK], start + _CHUNK >= len(data))
        except expat.ExpatError as error:
            raise Malformed(error.lineno, expat.ErrorString(error.code)) from None
        except (LookupError, ValueError) as error:
            raise Malformed(1, f"{error}; save the file as UTF-8") from None
        yield from ready
        ready.clear()


TEXT_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "\r": "&#13;"})
ATTRIBUTE_ESCAPES = TEXT_ESCAPES | str.maketrans({'"': "&quot;", "\n": "&#10;", "\t": "&#9;"})


def plain_xml(data: bytes) -> Iterator[tuple[str, int]]:
    """The same document without its DTD, piece by piece, each with the line that it came from."""
    for tag, attributes, text, line in events(data, namespaces=False):
        if attributes is not None:
            written = "".join(f' {name}="{value.translate(ATTRIBUTE_ESCAPES)}"' for name, value in attributes.items())
            yield f"<{tag}{written}>", line
        else:
            yield f"</{tag}>" if tag else text.translate(TEXT_ESCAPES), line
