"""Tries an edit on a copy of the workspace, and only then, if asked, on the workspace itself."""

import os
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from hashlib import blake2b
from pathlib import Path
from typing import Any

from okm.editing.axiom_text import lines
from okm.editing.consistency import classified
from okm.editing.edited_files import FileEdit, IncompleteFileError, from_file, from_version
from okm.editing.impact import Impact, impact
from okm.editing.rule_checks import SAMPLES, RuleChecks, not_run
from okm.editing.threshold_gaps import gaps_and_overlaps
from okm.errors import InputError, OkmError, ReasoningError, ValidationError, WorkspaceError, listed
from okm.rdf.layout import ONTOLOGY_STATED
from okm.rdf.terms import Triple
from okm.rdf.vocabulary import OWL, RDF
from okm.reasoning.program import changed_rules
from okm.reasoning.sample_contexts import Sampler
from okm.reasoning.stored_rules import stored_reasoner
from okm.recommend.refitting import after_write
from okm.workspace import Workspace
from okm.writing.checks import declaration_faults
from okm.writing.delta import Delta
from okm.writing.essentials import require_essentials
from okm.writing.ontology_files import read_knowledge, shipped_ontology
from okm.writing.versions import versions

Editor = Callable[[Workspace], FileEdit]


@dataclass
class Review:
    """What an edit changes, axiom by axiom, and what comes of it."""

    added: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)
    not_run: list[str] = field(default_factory=list)
    """Rules and axioms that requests will not use, each with the cause."""
    left_out: list[str] = field(default_factory=list)
    """What HermiT was not given."""
    notes: list[str] = field(default_factory=list)
    impact: Impact | None = None
    refusal: str | None = None
    """From a diff: why `apply` would refuse, as far as can be told without HermiT."""
    version: int | None = None
    """The ontology's version once the edit is stored."""

    @property
    def changes(self) -> bool:
        return bool(self.added or self.removed)

    @property
    def fingerprint(self) -> str:
        """Pass it to `apply` as `checked`, and it refuses to do anything but what this review shows."""
        return blake2b(repr((self.added, self.removed)).encode(), digest_size=16).hexdigest()

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def diff(workspace: Workspace, path: str | os.PathLike[str], *, add: bool, users: int) -> Review:
    editor = _file_editor(Path(path), add)
    with workspace.scratch() as copy:
        try:
            trial = _Trial(workspace, copy, editor)
        except IncompleteFileError as error:
            return Review(refusal=str(error))
        try:
            if trial.review.changes:
                trial.validate()
                trial.try_requests(users)
        except OkmError as error:
            trial.review.refusal = str(error)
        return trial.review


def apply(
    workspace: Workspace,
    path: str | os.PathLike[str],
    *,
    add: bool,
    allow_removals: bool,
    checked: str | None,
    users: int,
    timeout: float,
) -> Review:
    editor = _file_editor(Path(path), add)
    with workspace.scratch() as copy:
        trial = _Trial(workspace, copy, editor)
        if not trial.review.changes:
            return trial.review
        if checked is not None and checked != trial.review.fingerprint:
            raise InputError(
                "the file or the workspace has changed since the check, so nothing was stored; check it again"
            )
        trial.validate()
        if (removed := trial.review.removed) and not allow_removals:
            remedy = "use --allow-removals" + ("" if add else " if that is meant, or --add to only add")
            raise InputError(f"{path} would remove or replace these; {remedy}:\n{listed(['  ' + r for r in removed])}")
        trial.classify(timeout)
        trial.try_requests(users)
    return trial.commit()


def rollback(workspace: Workspace, version: int | None, *, users: int, timeout: float) -> Review:
    with workspace.scratch() as copy:
        trial = _Trial(workspace, copy, lambda target: from_version(target, version))
        if not trial.review.changes:
            return trial.review
        trial.validate()
        try:
            trial.classify(timeout)
        except ReasoningError as error:
            # The way back must stay open without Java, and to a version that HermiT never saw.
            trial.review.notes.append(f"the ontology was not classified: {error}")
        trial.try_requests(users)
    return trial.commit()


def _file_editor(path: Path, add: bool) -> Editor:
    document = read_knowledge(path, keep_marks=True)
    if all(p == RDF.type and o == OWL.Ontology for _, p, o in document.triples):
        raise InputError(f"{path} holds no ontology: there is no class, property, rule or individual in it")
    return lambda workspace: from_file(workspace, document, path, add=add)


class _Trial:
    """An edit that is being tried on a copy. The workspace itself goes on answering requests meanwhile."""

    def __init__(self, workspace: Workspace, copy: Workspace, editor: Editor) -> None:
        self._workspace, self._copy, self._editor = workspace, copy, editor
        self._base = copy.knowledge.ontology.triples
        self._change, notes = editor(copy)
        self._delta = Delta(copy.knowledge, self._change)
        self._removed, self._added = _net_change(self._delta)
        if self._delta.ontology_edit[0]:
            self._change.classified = ()  # until HermiT is asked again
        self.review = Review(lines(self._added), lines(self._removed), notes=notes)

    def validate(self) -> None:
        if faults := declaration_faults(self._copy.knowledge, self._delta):
            raise ValidationError(faults)
        require_essentials(shipped_ontology(), self._delta.ontology)
        self._copy.gate.plan(self._change)

    def classify(self, timeout: float) -> None:
        delta = self._delta
        data = {s for s, _, _, graph in delta.add if graph != ONTOLOGY_STATED} - delta.ontology.by_subject.keys()
        facts = [(s, p, o) for s in data for p, values in delta.after[s].items() for o in values]
        found = classified(self._copy.knowledge, delta.ontology, delta.ontology_edit[1], facts, timeout)
        self._change.classified, self.review.left_out = found.conclusions, found.left_out
        self.review.notes += [f"nothing can be a {kind}, as before this edit" for kind in found.unsatisfiable]

    def try_requests(self, users: int) -> None:
        knowledge, review = self._copy.knowledge, self.review
        before = knowledge[stored_reasoner]
        sampler = Sampler(before, knowledge.reader, unknown=False)
        review.not_run = not_run(self._copy.gate.write(self._change).inferred.program, self._added)
        after = knowledge[stored_reasoner]
        earlier = sampler.contexts(SAMPLES, changed_rules(before.program, after.program), self._removed)
        checks = RuleChecks(knowledge, changed_rules(after.program, before.program), self._added)
        review.notes += dict.fromkeys([*checks.warnings(), *gaps_and_overlaps(knowledge, before, after)])
        review.impact = impact(self._workspace, self._copy, [*checks.contexts, *earlier], users)

    def commit(self) -> Review:
        with self._workspace.staged() as knowledge:
            change = self._editor(self._workspace).change
            if (
                knowledge.ontology.triples != self._base
                or not _net_change(Delta(knowledge, change))[0] <= self._removed
            ):
                raise WorkspaceError("what the edit touches was changed while it was being checked; run it again")
            change.classified = self._change.classified
            self._workspace.gate.write(change)
            self.review.version = len(versions(knowledge))
        after_write(self._workspace, bulk=True)
        return self.review


def _net_change(delta: Delta) -> tuple[set[Triple], set[Triple]]:
    """The removed and the added triples, not counting those that only move to another graph."""
    gone, come = {quad[:3] for quad in delta.remove}, {quad[:3] for quad in delta.add}
    return gone - come, come - gone
