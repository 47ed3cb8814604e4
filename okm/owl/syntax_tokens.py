"""A tokenizer for the functional and Manchester syntaxes, which share IRIs, prefixed names and literals."""

import re
from typing import NamedTuple

from okm.owl.namespaces import PREFIXES, RDF
from okm.owl.structure import Malformed, absolute, expanded, literal
from okm.rdf.terms import Literal

_TOKEN = re.compile(
    r"""(?P<space>(?>\s|\#[^\r\n]*)++)
      | (?P<iri><(?![=\d"+-])[^<>\s"]*>)
      | (?P<string>"(?>[^"\\]|\\.)*+")
      | (?P<mark>\^\^|<=|>=|->|[()\[\]{},=<>?@^])
      | (?P<word>(?>[^\s()\[\]{},=<>"^@\#-]|-(?!>))++)
      | (?P<stray>.)""",
    re.VERBOSE | re.DOTALL,
)


class SyntaxToken(NamedTuple):
    kind: str
    text: str
    line: int


class TokenStream:
    def __init__(self, text: str) -> None:
        self.prefixes = dict(PREFIXES)
        self.all: list[SyntaxToken] = []
        self.position = 0
        line = 1
        for match in _TOKEN.finditer(text):
            if match.lastgroup == "stray":
                raise Malformed(line, "a string starts here and never ends")
            if match.lastgroup != "space":
                self.all.append(SyntaxToken(str(match.lastgroup), match[0], line))
            line += match[0].count("\n")
        self.all.append(SyntaxToken("end", "", self.all[-1].line if self.all else line))

    @property
    def line(self) -> int:
        return self.peek().line

    def peek(self, ahead: int = 0) -> SyntaxToken:
        return self.all[min(self.position + ahead, len(self.all) - 1)]

    def take(self) -> SyntaxToken:
        token = self.peek()
        self.position += 1
        return token

    def accept(self, *texts: str) -> str:
        """Takes the next token if it is one of these, and gives it; otherwise gives the empty string."""
        return self.take().text if self.peek().text in texts else ""

    def expect(self, text: str) -> None:
        if not self.accept(text):
            raise self.expected(f"'{text}'")

    def expected(self, what: str) -> Malformed:
        found = self.peek().text[:60]
        return Malformed(self.line, f"expected {what}, found {repr(found) if found else 'the end of the file'}")

    def prefix(self, separator: str = "") -> None:
        if not self.peek().text.endswith(":"):
            raise self.expected("a prefix such as 'ex:'")
        name = self.take().text[:-1]
        if separator:
            self.expect(separator)
        if self.peek().kind != "iri":
            raise self.expected("an IRI in angle brackets")
        self.prefixes[name] = self.take().text[1:-1]

    def name(self) -> str:
        """An IRI, in full or prefixed, or an anonymous individual."""
        if self.peek().kind not in ("iri", "word"):
            raise self.expected("a name")
        kind, text, line = self.take()
        if kind == "iri":
            return absolute(text[1:-1], line)
        return text if text.startswith("_:") else expanded(text, self.prefixes, line)

    def quoted(self) -> Literal:
        _, quoted, line = self.take()
        text = re.sub(r'\\(["\\])', r"\1", quoted[1:-1])
        language = self.take().text if self.accept("@") else None
        datatype = self.name() if not language and self.accept("^^") else None
        if datatype and datatype.startswith("_:"):
            raise Malformed(line, f"the datatype {datatype} is not an IRI")
        if datatype == RDF + "PlainLiteral" and "@" in text:
            text, _, language = text.rpartition("@")
        return literal(text, datatype, language, line)
