"""Reads an RDF or OWL file, in any syntax, with all that it imports. Nothing is ever fetched."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from urllib.parse import unquote, urljoin, urlsplit

from okm.assets import read_at_most
from okm.errors import InputError
from okm.owl.namespaces import IMPORTS, ONTOLOGY, OWL, TYPE
from okm.owl.structure import BASE, Malformed
from okm.owl.syntaxes import Parsed, parse
from okm.owl.xml_text import events
from okm.rdf.terms import LooseQuad, Triple, text_of

CATALOG = "catalog-v001.xml"
MAX_BYTES = 1_000_000_000
_SUFFIXES = (".owl", ".rdf", ".xml", ".ttl", ".owx", ".ofn", ".omn", ".nt", ".jsonld")
# Files in the same folder are parsed only to learn their ontology IRIs, so larger ones are skipped.
_LARGEST_NEIGHBOUR = 20_000_000


@dataclass(frozen=True)
class Document:
    quads: list[LooseQuad]
    # rdfxml, turtle, owlxml, functional, manchester, ntriples, nquads, trig or jsonld
    syntax: str
    notes: list[str]

    @cached_property
    def triples(self) -> list[Triple]:
        return list(dict.fromkeys(quad[:3] for quad in self.quads))


def read_document(path: Path, *, provided: Collection[str] = ()) -> Document:
    """The file and its imports as one document. Imports of the IRIs in `provided` are passed over."""
    resolver = _ImportResolver()
    paths, seen = [path], {path.resolve()}
    satisfied = {_plain(iri) for iri in provided} | _names(resolver.parsed(path))
    quads: list[LooseQuad] = []
    notes: list[str] = []
    for index, current in enumerate(paths):
        parsed = resolver.parsed(current)
        for iri in [text_of(o) for _, p, o, _ in parsed.facts if p == IMPORTS]:
            if _plain(iri) in satisfied:
                continue
            found = resolver.locate(iri, current, path)
            satisfied |= _names(resolver.parsed(found))
            if found.resolve() not in seen:
                seen.add(found.resolve())
                paths.append(found)
        own = _with_unique_blank_nodes([fact for fact in parsed.facts if fact[1] != IMPORTS], index)
        quads += own
        notes += [f"{current}: {note}" for note in parsed.notes]
        if relative := next((t for q in own for t in q if isinstance(t, str) and t.startswith(BASE)), None):
            notes.append(f"{current}: it sets no base, so relative IRIs were read like <{relative}>")
    return Document(list(dict.fromkeys(quads)), resolver.parsed(path).syntax, notes)


def _plain(iri: str) -> str:
    return iri.rstrip("#/")


def _names(parsed: Parsed) -> set[str]:
    """The IRIs by which the file can be imported."""
    named = {s for s, p, o, _ in parsed.facts if p == TYPE and o == ONTOLOGY}
    named |= {text_of(o) for _, p, o, _ in parsed.facts if p == OWL + "versionIRI"}
    return set(map(_plain, named))


def _with_unique_blank_nodes(facts: list[LooseQuad], file: int) -> list[LooseQuad]:
    labels: dict[str, str] = {}

    def own(node: str) -> str:
        return labels.setdefault(node, f"_:f{file}b{len(labels)}") if node[0] == "_" else node

    return [(own(s), p, own(o) if isinstance(o, str) else o, g and own(g)) for s, p, o, g in facts]


def _bytes_of(path: Path) -> bytes:
    return read_at_most(path, MAX_BYTES, "split it, and import the parts in turn")


def _located(path: Path, fault: Malformed) -> InputError:
    return InputError(f"{path}:{fault.line}: {fault.cause}" if fault.line else f"{path}: {fault.cause}")


def _local_path(address: str) -> Path | None:
    # Imported late: it brings in the whole HTTP client.
    from urllib.request import url2pathname

    parts = urlsplit(address)
    local = parts.scheme == "file" and parts.netloc in ("", "localhost") and not parts.path.startswith("//")
    return Path(url2pathname(parts.path)) if local else None


def _catalogued(iri: str, catalog: Path) -> Path | None:
    bases = [catalog.resolve().as_uri()]
    try:
        for tag, attributes, _, line in events(_bytes_of(catalog), namespaces=False):
            if attributes is None:
                if tag:
                    bases.pop()
                continue
            bases.append(urljoin(bases[-1], attributes.get("xml:base", "")))
            if tag.rpartition(":")[2] == "uri" and _plain(attributes.get("name", "")) == _plain(iri):
                address = attributes.get("uri", "")
                target = _local_path(urljoin(bases[-1], address))
                if target is None or not target.is_file():
                    raise Malformed(line, f"<{iri}> is mapped to {address}, which is not a file on this disk")
                return target
    except Malformed as fault:
        raise _located(catalog, fault) from None
    except ValueError as error:
        raise InputError(f"{catalog}: {error}") from None
    return None


class _ImportResolver:
    """The files read so far, and the ways to find another by its IRI."""

    def __init__(self) -> None:
        self._read: dict[Path, Parsed] = {}

    def parsed(self, path: Path) -> Parsed:
        if path not in self._read:
            try:
                self._read[path] = parse(_bytes_of(path))
            except Malformed as fault:
                raise _located(path, fault) from None
        return self._read[path]

    def locate(self, iri: str, importer: Path, first: Path) -> Path:
        for catalog in dict.fromkeys([first.parent / CATALOG, importer.parent / CATALOG]):
            if catalog.is_file() and (found := _catalogued(iri, catalog)):
                return found
        # Only a catalog may point outside the folder: a file from elsewhere must not read this disk.
        if iri.startswith((BASE, "file:")):
            name = unquote(iri.removeprefix(BASE) if iri.startswith(BASE) else iri.rpartition("/")[2])
            beside = importer.parent / name
            if beside.is_file() and beside.resolve().is_relative_to(importer.parent.resolve()):
                return beside
        declaring, unreadable = self._declaring(iri, importer.parent)
        if len(declaring) == 1:
            return declaring[0]
        entry = f'add <uri name="{iri}" uri="FILE"/> to {importer.parent / CATALOG}'
        if declaring:
            rivals = " and ".join(path.name for path in declaring)
            raise InputError(f"{importer}: it imports <{iri}>, which {rivals} all declare; to choose, {entry}")
        raise InputError(
            f"{importer}: it imports <{iri}>, and okm fetches nothing. "
            f"Save that ontology in the same folder, or {entry}"
            + "".join(f"\nnot readable: {fault}" for fault in unreadable[:3])
        )

    def _declaring(self, iri: str, folder: Path) -> tuple[list[Path], list[InputError]]:
        declaring, unreadable = [], []
        for path in sorted(folder.iterdir()):
            candidate = path.suffix.lower() in _SUFFIXES and path.name != CATALOG and path.is_file()
            if candidate and path.stat().st_size <= _LARGEST_NEIGHBOUR:
                try:
                    if _plain(iri) in _names(self.parsed(path)):
                        declaring.append(path)
                except InputError as fault:
                    unreadable.append(fault)
        return declaring, unreadable
