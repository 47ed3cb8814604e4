"""`okm reason`: HermiT checks and classifies the stored ontology, and its results are compared with okm's own."""

from dataclasses import asdict, dataclass
from typing import Any

from okm.editing.agreement import Agreement, Comparison
from okm.editing.consistency import classified
from okm.editing.rule_checks import not_run
from okm.errors import WorkspaceError
from okm.reasoning.stored_rules import stored_program
from okm.recommend.refitting import after_write
from okm.workspace import Workspace
from okm.writing.change import Change
from okm.writing.ontology_files import shipped_ontology


@dataclass(frozen=True)
class Audit:
    """The report on a consistent ontology. An inconsistent one raises an error instead."""

    conclusions: int
    unsatisfiable: list[str]
    not_run: list[str]
    left_out: list[str]
    agreement: Agreement

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def audit(workspace: Workspace, samples: int, timeout: float) -> Audit:
    # On a copy, so that requests are answered while HermiT runs.
    with workspace.scratch() as copy:
        ontology = copy.knowledge.ontology
        own = ontology.triples - shipped_ontology().triples
        found = classified(copy.knowledge, ontology, own, (), timeout, allow_empty=True)
        change = Change("classify", classified=found.conclusions)
        copy.gate.write(change)
        agreement = Comparison(copy.knowledge, timeout).run(samples)
        skipped = not_run(copy.knowledge[stored_program], own)
    with workspace.staged() as knowledge:
        if knowledge.ontology.triples != ontology.triples:
            raise WorkspaceError("the ontology was changed while HermiT ran; run it again")
        workspace.gate.write(change)
    after_write(workspace, bulk=True)
    return Audit(len(found.conclusions), found.unsatisfiable, skipped, found.left_out, agreement)
