"""Builds concept maps into the learned graphs, takes users' notes, and reads the maps."""

import math
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from okm.errors import InputError, nearest
from okm.knowledge.arrays import NONE
from okm.knowledge.base import Knowledge
from okm.knowledge.log import Touched
from okm.knowledge.people import People, Person
from okm.model import RequestParams
from okm.rdf.layout import CATALOGUE_LEARNED, PERSONAL_LEARNED, digest_iri
from okm.rdf.terms import Literal, Quad, Term, decimal
from okm.rdf.vocabulary import RDF
from okm.recommend.methods.concept_map.carried_interests import rated
from okm.recommend.methods.concept_map.concepts import Concepts
from okm.recommend.methods.concept_map.documents import documents
from okm.recommend.methods.concept_map.edges import ConceptCorpus, Edges, predicted
from okm.recommend.methods.concept_map.lexicon import MAP, Lexicon
from okm.recommend.methods.concept_map.maps import PersonalMaps, catalogue_map, histories_map, learned
from okm.recommend.request import resolved
from okm.workspace import Workspace
from okm.writing.change import Change

TextPaths = Sequence[str | os.PathLike[str]]

GRAPHS = {
    "catalogue": CATALOGUE_LEARNED,
    "text": CATALOGUE_LEARNED,
    "histories": PERSONAL_LEARNED,
    "personal": PERSONAL_LEARNED,
}


class Concept(NamedTuple):
    name: str
    iri: str


class Link(NamedTuple):
    """Where an edge leads."""

    name: str
    iri: str
    strength: float


class Prediction(NamedTuple):
    name: str
    iri: str
    rating: float
    confidence: float


class Resolved(NamedTuple):
    words: str
    concept: Concept | None
    """The sense that is meant, or None if that cannot be decided."""
    senses: list[Concept]

    def to_json(self) -> dict[str, object]:
        senses = [sense._asdict() for sense in self.senses]
        return {"words": self.words, "concept": self.concept and self.concept._asdict(), "senses": senses}


def build(workspace: Workspace, corpus: str, paths: TextPaths, user: str | None) -> int:
    """Learn a map from a corpus and store it, replacing the previous one. Return the number of edges."""
    _check(corpus, user, GRAPHS)
    if bool(paths) != (corpus == "text"):
        raise InputError("a map from text needs files or a folder, and no other corpus takes any")
    with workspace.turn(writes=True) as knowledge:
        maps: dict[str | None, Edges]
        if corpus == "personal":
            people = [_person(knowledge, user)] if user is not None else knowledge[People].by_id.values()
            maps = {person.iri: knowledge[PersonalMaps].interests(person.code).edges for person in people}
        elif corpus == "text":
            maps = {None: _text_map(knowledge, paths)}
        else:
            maps = {None: knowledge[catalogue_map] if corpus == "catalogue" else histories_map(knowledge)}
        iris = knowledge[Lexicon].iris
        quads = {quad for holder, edges in maps.items() for quad in _quads(corpus, holder, edges, iris)}
        _replace(workspace, corpus, user, quads)
        return sum(len(edges.source) for edges in maps.values())


def drop(workspace: Workspace, corpus: str, user: str | None) -> int:
    """Remove a stored map, or with "notes" what users supplied, and count the edges or the notes."""
    _check(corpus, user, [*GRAPHS, "notes"])
    with workspace.turn(writes=True) as knowledge:
        if corpus != "notes":
            return _replace(workspace, corpus, user, set())
        holder = None if user is None else _person(knowledge, user).iri
        notes = {note for note, held, _ in knowledge.view("notes").iter_rows() if holder in (None, held)}
        workspace.gate.write(Change("drop notes", deleted=notes))
        # The stored personal map would still show what the notes said.
        _replace(workspace, "personal", user, set())
        return len(notes)


def links(knowledge: Knowledge, name: str, user: str | None) -> list[Link]:
    lexicon = knowledge[Lexicon]
    edges = _leaving(knowledge, [_code(lexicon, name)], user)
    pairs = zip(edges.target.tolist(), edges.strength.round(6).tolist(), strict=True)
    found = [Link(*concept_of(lexicon, code), strength) for code, strength in pairs if strength]
    return sorted(found, key=lambda link: (-link.strength, link.name, link.iri))


def predictions(workspace: Workspace, user: str | None, ratings: Mapping[str, float] | None) -> list[Prediction]:
    """Predict ratings for unrated concepts, sorted by rating times confidence.

    Given `ratings` replace the user's own.
    """
    with workspace.turn() as knowledge:
        lexicon = knowledge[Lexicon]
        if ratings:
            for name, rating in ratings.items():
                if not isinstance(rating, int | float) or not math.isfinite(rating):
                    raise InputError(f"the rating of {name!r} must be a number, not {rating!r}")
            given = dict(sorted({_code(lexicon, name): float(rating) for name, rating in ratings.items()}.items()))
            concepts, values = np.array(list(given)), np.array(list(given.values()))
            edges = _leaving(knowledge, list(given), user)
        elif user is None:
            raise InputError("a prediction starts from ratings of concepts; name a user, or give some")
        else:
            _person(knowledge, user)
            concepts, values, edges = rated(resolved(knowledge, RequestParams(user), workspace.zone))
        known = set(concepts.tolist())
        found = [
            Prediction(*concept_of(lexicon, code), round(rating, 6), round(confidence, 6))
            for code, rating, confidence in zip(*(c.tolist() for c in predicted(edges, concepts, values)), strict=True)
            if code not in known
        ]
    return sorted(found, key=lambda one: (-round(one.rating * one.confidence, 6), one.name, one.iri))


def resolve(knowledge: Knowledge, text: str) -> list[Resolved]:
    concepts = knowledge[Concepts]
    lexicon = concepts.lexicon
    return [
        Resolved(
            words, None if code == NONE else concept_of(lexicon, code), [concept_of(lexicon, one) for one in senses]
        )
        for words, senses, code in concepts.read(text)
    ]


def _text_map(knowledge: Knowledge, paths: TextPaths) -> Edges:
    """Learn a map from text files.

    A document is about every concept that it mentions, unless its subfolder is named after one concept.
    """
    concepts, held, about = knowledge[Concepts], [], []
    for text, folder in documents(paths):
        topics = concepts.lexicon.named(folder) if folder else []
        topics = topics if len(topics) == 1 else []
        held.append(np.array(sorted({*concepts.of_text(text), *topics}), np.int64))
        about.append(np.isin(held[-1], topics or held[-1]).astype(np.float64))
    if not any(len(found) > 1 for found in held):
        raise InputError("no file names two known concepts; import the catalogue, or skos:Concepts with labels, first")
    return learned(knowledge, ConceptCorpus.of(held)._replace(about=np.concatenate(about)))


def _quads(corpus: str, user: str | None, edges: Edges, iris: Sequence[str]) -> Iterator[Quad]:
    for source, target, strength in zip(edges.source.tolist(), edges.target.tolist(), edges.strength, strict=True):
        facts: dict[str, Term] = {
            RDF.type: MAP.ConceptEdge,
            MAP.corpus: Literal(corpus),
            MAP.fromConcept: iris[source],
            MAP.toConcept: iris[target],
            MAP.strength: decimal(strength),
            **({MAP.inMapOf: user} if user else {}),
        }
        edge = digest_iri("edge", corpus, user or "", iris[source], iris[target])
        yield from ((edge, p, o, GRAPHS[corpus]) for p, o in facts.items())


def _replace(workspace: Workspace, corpus: str, user: str | None, quads: set[Quad]) -> int:
    """Replace a stored map with these quads. Return the number of edges that it had before."""
    knowledge, graphs = workspace.knowledge, [GRAPHS[corpus]]
    marks: tuple[str, Term] = (MAP.corpus, Literal(corpus))
    if user is not None:
        marks = (MAP.inMapOf, _person(knowledge, user).iri)
    edges = [edge for edge, _ in knowledge.reader.subjects_with(marks[0], [marks[1]], graphs)]
    stored = set(knowledge.reader.about(edges, graphs))
    if stored != quads:
        touched = Touched()
        touched.add("term", (quad[0] for quad in stored ^ quads if corpus in ("text", "histories")))
        workspace.gate.publish(f"concept map from {corpus}", stored - quads, quads - stored, touched)
    return len(edges)


def _leaving(knowledge: Knowledge, concepts: list[int], user: str | None) -> Edges:
    maps, code = knowledge[PersonalMaps], NONE if user is None else _person(knowledge, user).code
    return maps.leaving(np.array(concepts, np.int64), maps.interests(code), code)


def _check(corpus: str, user: str | None, known: Iterable[str]) -> None:
    if corpus not in known:
        raise InputError(f"{corpus!r} is not a corpus; {nearest(corpus, known)}")
    if user is not None and corpus not in ("personal", "notes"):
        raise InputError(f"the map from {corpus} is everyone's; name no user, or ask for the personal one")


def _person(knowledge: Knowledge, id: str) -> Person:
    people = knowledge[People].by_id
    if id not in people:
        raise InputError(f"there is no user {id!r}; {nearest(str(id), people)}")
    return people[id]


def concept_of(lexicon: Lexicon, code: int) -> Concept:
    return Concept(lexicon.names[code], lexicon.iris[code])


def _code(lexicon: Lexicon, name: str) -> int:
    codes = lexicon.named(name)
    if not codes:
        raise InputError(f"there is no concept {name!r}; {nearest(name, lexicon.names)}")
    if len(codes) > 1:
        raise InputError(f"{name!r} has several meanings; give one of {', '.join(lexicon.iris[c] for c in codes)}")
    return codes[0]
