"""Marks an exported file with what was stored at the time, so that `apply` can tell what its editor changed.

The marks are `owl:versionInfo` annotations, which Protégé keeps in every syntax. The ontology's mark names the
workspace and the version. The store keeps no history of individuals, so each one's mark holds a hash of each property.
"""

from collections.abc import Collection, Iterable
from hashlib import blake2b
from pathlib import Path

from okm.editing.imported_columns import DATA, imported_columns
from okm.knowledge.base import Knowledge
from okm.knowledge.log import LOG
from okm.owl.axiom_values import is_anonymous
from okm.owl.normal_form import by_value
from okm.rdf.layout import SYSTEM
from okm.rdf.terms import Literal, Quad, Term, Triple, integer, is_blank, text_of, written
from okm.rdf.vocabulary import ONTOLOGY, OWL, short
from okm.writing.ontology_files import EXPORT_MARK, VERSION_INFO, is_export_mark
from okm.writing.versions import Version, triples_at, versions, versions_made_by

_APPLIED_IN = LOG + "appliedInCommit"
# A hash of an individual's property, and one of its values.
SubjectHashes = dict[str, str]


def export_marks(knowledge: Knowledge, individuals: Iterable[Triple]) -> list[Triple]:
    """The ontology's mark, and then one for each individual."""
    history = versions(knowledge)
    marks = {ONTOLOGY: f"version {history[-1].number} {_version_hash(history[0])} {_version_hash(history[-1])}"}
    for subject, properties in _by_subject(individuals).items():
        hashes = sorted(f"{_hash(subject, p)}.{_values_hash(values)}" for p, values in properties.items())
        marks[subject] = " ".join([_hash(subject), *hashes])
    return [(subject, VERSION_INFO, Literal(EXPORT_MARK + mark)) for subject, mark in marks.items()]


class ExportedState:
    """What the workspace held when a file was exported. A file from elsewhere counts as exported just now."""

    def __init__(self, knowledge: Knowledge, path: Path, triples: Iterable[Triple]) -> None:
        self._knowledge, self._history = knowledge, versions(knowledge)
        marks = {s: text_of(o).removeprefix(EXPORT_MARK).split() for s, p, o in triples if is_export_mark(p, o)}
        own = _version_hash(self._history[0])
        # An editor may give the ontology another IRI.
        header = next((mark for mark in marks.values() if mark[:1] == ["version"] and mark[2:3] == [own]), None)
        self._file = f"{LOG}file-{_hash(str(path.resolve()), *header, size=16)}" if header else None
        self.version = next((one.number for one in self._history if header and _version_hash(one) == header[-1]), None)
        self.is_outdated = self.version not in (None, len(self._history))
        self.ontology = self._exported_ontology()
        self.individuals: dict[str, SubjectHashes] = {
            subject: {word.partition(".")[0]: word.partition(".")[2] for word in mark[1:]}
            for subject, mark in marks.items()
            # Protégé copies the mark along with an individual that it duplicates.
            if header and mark[:1] == [_hash(subject)]
        }
        """The exported individuals, each with the hashes from its mark."""

    def record_of_applying(self) -> set[Quad]:
        """Notes that the next commit applies this file, for when it is edited further and applied again."""
        return {(self._file, _APPLIED_IN, integer(self._knowledge.head.sequence + 1), SYSTEM)} if self._file else set()

    def _exported_ontology(self) -> frozenset[Triple]:
        """The exported version, brought up to date wherever an earlier save of this same file changed it."""
        stored = self._knowledge.ontology.triples
        if self.version is None or self._file is None:
            return stored
        commits = self._knowledge.reader.values_of([self._file], _APPLIED_IN, [SYSTEM])
        made = versions_made_by(self._knowledge, {int(text_of(commit)) for _, commit in commits})
        touched = {triple for one in self._history if one.number in made for triple in one.added | one.removed}
        return frozenset(triples_at(stored, self._history, self.version) - touched | (stored & touched))


class IndividualEdits:
    """Compares the exported individuals in a file with their marks, and with what is stored of them now."""

    def __init__(self, knowledge: Knowledge, download: ExportedState, triples: Iterable[Triple]) -> None:
        self.triples: list[Triple] = []
        """The given ones, without the properties that the editor left alone."""
        self.retracted: set[Quad] = set()
        self.conflicts: list[str] = []
        self.changed_since = 0
        """How many of the individuals were changed or deleted in the store."""

        columns = imported_columns(knowledge)
        schema = download.ontology | knowledge.ontology.triples | {quad[:3] for quad in columns}
        facts: list[Triple] = []
        for triple in by_value(triples) if download.individuals else triples:
            is_fact = triple[0] in download.individuals and triple not in schema and not is_blank(triple[2])
            (facts if is_fact else self.triples).append(triple)
        quads = set(knowledge.reader.about(download.individuals, DATA)) - columns
        in_file, in_store = _by_subject(facts), _by_subject(quad[:3] for quad in quads)
        self.deleted = download.individuals.keys() - in_store.keys() - knowledge.ontology.by_subject.keys()
        """The exported individuals that are no longer stored."""

        replaced: dict[tuple[str, str], Collection[Term]] = {}
        for subject, exported in download.individuals.items():
            ours, theirs = in_file.get(subject, {}), in_store.get(subject, {})
            self.changed_since += _hashes(subject, theirs) != exported
            if subject in self.deleted:
                # Of an individual that has gone, only the file can tell the properties.
                if _hashes(subject, ours) not in (exported, {}):
                    self.conflicts.append(f"{_name(subject)}, which was deleted")
                continue
            for p in sorted(ours.keys() | theirs.keys()):
                was = exported.get(_hash(subject, p), "")
                edited, stored = _values_hash(ours.get(p, ())), _values_hash(theirs.get(p, ()))
                if edited not in (was, stored) and stored != was:
                    self.conflicts.append(f"the {short(p)} of {_name(subject)}")
                elif edited not in (was, stored):
                    replaced[subject, p] = ours.get(p, ())
        self.triples += [(s, p, o) for (s, p), values in replaced.items() for o in values]
        self.retracted = {quad for quad in quads if quad[:2] in replaced and quad[2] not in replaced[quad[:2]]}


def _by_subject(triples: Iterable[Triple]) -> dict[str, dict[str, set[Term]]]:
    """Literals are put in their canonical form, which an editor does not keep."""
    found: dict[str, dict[str, set[Term]]] = {}
    for s, p, o in by_value(triples):
        if o != OWL.NamedIndividual:
            found.setdefault(s, {}).setdefault(p, set()).add(o)
    return found


def _name(individual: str) -> str:
    return "an individual without a name" if is_anonymous(individual) else short(individual)


def _hashes(subject: str, properties: dict[str, set[Term]]) -> SubjectHashes:
    return {_hash(subject, p): _values_hash(values) for p, values in properties.items()}


def _values_hash(values: Collection[Term]) -> str:
    return _hash(*sorted(map(written, values))) if values else ""


def _version_hash(version: Version) -> str:
    return _hash(str(version.number), version.time, version.message)


def _hash(*texts: str, size: int = 4) -> str:
    return blake2b("\n".join(texts).encode(), digest_size=size).hexdigest()
