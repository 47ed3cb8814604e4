"""Reads XML as a stream, plain or gzipped, with nothing fetched and every expansion bounded."""

import gzip
import io
import re
import zlib
from collections.abc import Callable, Collection, Iterator
from functools import cache
from html.entities import name2codepoint
from pathlib import Path
from typing import IO, Any, TypeAlias

from lxml import etree

from okm.errors import InputError

Element: TypeAlias = etree._Element

SUFFIXES = (".xml", ".xml.gz")
# Real guides shrink about ten times, and deflate allows a thousand.
MAX_GZIP_RATIO, _UNCHECKED_BYTES = 200, 1_000_000
# The most XML in memory at once: a whole document, or the text between two records of a stream.
MAX_HELD_BYTES = 50_000_000
_CHUNK = 1 << 16
_XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
_PROLOG = re.compile(rb"(\xef\xbb\xbf)?(\s*)(<\?xml\s[^>]*>)?")
_ROOT_FIRST = re.compile(rb"(?>\s|<!--.*?-->|<\?.*?\?>)*+<[A-Za-z_]", re.DOTALL)


class XmlSource:
    """An XML document in a file, or in bytes with a name for messages. Every fault in it is an InputError.

    HTML's entities, such as &nbsp;, are understood. Tags keep their namespace, so match them with `local` or `{*}Name`.
    """

    def __init__(self, source: Path | bytes, name: str = "") -> None:
        self._source = source
        self.name = name or str(source if isinstance(source, Path) else "the document")
        self.progress = 0.0
        """The fraction of the source that has been read."""

    def root(self) -> Element:
        """Parse the whole document, and return its root."""
        *_, root = self._parse((), lambda _: None)
        return root

    def records(self, names: Collection[str], roots: Collection[str], what: str) -> Iterator[Element]:
        """Yield each element that has one of these local names, and free it afterwards.

        The element's ancestors still have their attributes. If the root is not among `roots`, the error says that the
        file is not `what`, such as "an XMLTV guide".
        """

        def check(root: Element) -> None:
            if local(root) not in roots:
                raise self.refuse(
                    root, f"it starts with <{local(root)}>, so it is not {what}; check the kind of import"
                )

        for element in self._parse(names, check):
            if local(element) in names:
                yield element
                element.clear()
                while (parent := element.getparent()) is not None and element.getprevious() is not None:
                    del parent[0]

    def place(self, element: Element) -> str:
        return f"{self.name}:{element.sourceline}"

    def refuse(self, element: Element, cause: str) -> InputError:
        return InputError(f"{self.place(element)}: {cause}")

    def required(self, element: Element, attribute: str) -> str:
        if value := element.get(attribute, "").strip():
            return value
        raise self.refuse(element, f"<{local(element)}> has no {attribute}; give it one")

    def _parse(self, names: Collection[str], check: Callable[[Element], None]) -> Iterator[Element]:
        """Yield the named elements, and then the root unless it was one of them."""
        # ETSI's own TVARoleCS has an undeclared prefix, so the parser recovers. `_check_log` refuses other errors.
        options: dict[str, Any] = {"resolve_entities": "internal", "load_dtd": True, "no_network": True}
        options |= {"remove_comments": True, "remove_pis": True, "collect_ids": False, "recover": True}
        tags = [f"{{*}}{name}" for name in names]
        parser: Any = etree.XMLPullParser(("end",) if tags else (), tag=tags or None, **options)
        parser.resolvers.add(_HtmlEntities())
        held, last = 0, None
        try:
            for chunk in self._chunks():
                parser.feed(chunk)
                self._check_log(parser)
                held += len(chunk)
                for _, element in parser.read_events():
                    if last is None:
                        check(element.getroottree().getroot())
                    held, last = 0, element
                    yield element
                if held > MAX_HELD_BYTES:
                    raise InputError(f"{self.name}: more than {MAX_HELD_BYTES // 10**6} MB in one piece; split it")
            root = parser.close()
        except etree.XMLSyntaxError as error:
            self._check_log(parser)
            raise self._malformed(error.lineno or 1, error.msg) from None
        self._check_log(parser)
        check(root)
        for _, last in parser.read_events():
            yield last
        if last is not root:
            yield root

    def _check_log(self, parser: Any) -> None:
        for error in parser.feed_error_log.filter_from_errors():
            if error.domain_name != "NAMESPACE":
                raise self._malformed(error.line, error.message)

    def _malformed(self, line: int, message: str) -> InputError:
        cause, remedy = message.strip().splitlines()[0], "mend it there, or fetch the file again"
        if "amplification" in cause or "entity reference loop" in cause:
            cause, remedy = "its entities expand out of all proportion", "write their text into the file"
        elif "ncoding" in cause or "UTF-8" in cause:
            remedy = "save it as UTF-8, or name its encoding in the first line"
        elif cause.startswith("Entity "):
            remedy = "write its text into the file, since external entities are not fetched"
        elif "EntityRef" in cause:
            remedy = "write & as &amp;"
        elif "XML_PARSE_HUGE" in cause:
            cause, remedy = cause.partition(",")[0], "that is beyond what okm reads"
        return InputError(f"{self.name}:{line}: it cannot be read as XML ({cause}); {remedy}")

    def _chunks(self) -> Iterator[bytes]:
        source = self._source
        try:
            with source.open("rb") if isinstance(source, Path) else io.BufferedReader(io.BytesIO(source)) as raw:
                size = source.stat().st_size if isinstance(source, Path) else len(source)
                stream: IO[bytes] | gzip.GzipFile = raw
                if raw.peek(2)[:2] == b"\x1f\x8b":
                    stream = gzip.GzipFile(fileobj=raw)
                chunk, given = self._with_prolog(stream.read(_CHUNK)), 0
                while chunk:
                    given += len(chunk)
                    if size and raw.seekable():
                        self.progress = raw.tell() / size
                        if given > _UNCHECKED_BYTES + MAX_GZIP_RATIO * raw.tell():
                            cause = f"it unpacks to more than {MAX_GZIP_RATIO} times its size"
                            raise InputError(f"{self.name}: {cause}; if you trust it, unpack it first")
                    yield chunk
                    chunk = stream.read(_CHUNK)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise InputError(f"{self.name}: the gzip file is damaged ({error}); fetch it again") from None
        except OSError as error:
            raise InputError(f"{self.name}: {error.strerror}; check the path") from None

    def _with_prolog(self, chunk: bytes) -> bytes:
        """Put the declaration first, and name a DTD if there is none, so that HTML's entities are known."""
        if not chunk.strip():
            raise InputError(f"{self.name}: the file is empty; fetch it again")
        if re.match(rb"PK\x03\x04|BZh|\xfd7zXZ|\x28\xb5\x2f\xfd", chunk):
            raise InputError(f"{self.name}: it is packed, and not with gzip; unpack it first")
        prolog = _PROLOG.match(chunk)
        assert prolog
        mark, space, declaration = prolog.groups(b"")
        rest = chunk[prolog.end() :]
        doctype = b'<!DOCTYPE any SYSTEM "html">' if _ROOT_FIRST.match(rest) else b""
        return mark + declaration + doctype + space + rest


class _HtmlEntities(etree.Resolver):
    """Stands in for every DTD that a document names."""

    def resolve(self, url: str, public_id: str, context: Any) -> Any:  # type: ignore[override]
        return self.resolve_string(_declarations(), context, base_url=None)


@cache
def _declarations() -> str:
    own = ("amp", "lt", "gt", "quot")
    return "".join(f'<!ENTITY {name} "&#{code};">' for name, code in name2codepoint.items() if name not in own)


def local(element: Element) -> str:
    """The tag without its namespace or prefix."""
    return str(element.tag).rpartition("}")[2].rpartition(":")[2]


def text(element: Element | None) -> str:
    """An element's own text, without that of its children, and with each run of white space as one space."""
    if element is None:
        return ""
    own = element.text or ""
    if len(element):
        own = " ".join([own, *(child.tail or "" for child in element)])
    return " ".join(own.split())


def language(element: Element) -> str:
    """The xml:lang of an element, or else of its nearest ancestor that has one."""
    return next((found for at in (element, *element.iterancestors()) if (found := at.get(_XML_LANG))), "")
