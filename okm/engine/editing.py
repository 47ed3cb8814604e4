"""Changing the ontology and its rules."""

import os
from typing import TYPE_CHECKING

from okm.engine.part import Part
from okm.errors import InputError
from okm.writing.versions import Version, versions

if TYPE_CHECKING:
    from okm.editing.audit import Audit
    from okm.editing.review import Review

USERS, SAMPLES, TIMEOUT = 50, 50, 300.0


class Editing(Part):
    """`users` bounds how many users' answers are compared. `timeout` is in seconds, for each call on HermiT."""

    def export_ontology(self, format: str = "turtle", *, individuals: bool = False, events: bool = False) -> bytes:
        """The ontology and its rules as one file for Protégé, in "turtle" or "rdfxml"."""
        from okm.editing.export import exported

        with self.workspace.turn() as knowledge:
            return exported(knowledge, format, individuals=individuals, events=events)

    def diff_ontology(self, path: str | os.PathLike[str], *, add: bool = False, users: int = USERS) -> "Review":
        """What applying the file would change, and for whom. It writes nothing and needs no Java."""
        from okm.editing.review import diff

        _require_positive(users=users)
        return diff(self.workspace, path, add=add, users=users)

    def apply_ontology(
        self,
        path: str | os.PathLike[str],
        *,
        add: bool = False,
        allow_removals: bool = False,
        users: int = USERS,
        timeout: float = TIMEOUT,
    ) -> "Review":
        """Check the file, then make it the ontology, or with `add` a part of it. A refusal changes nothing."""
        from okm.editing.review import apply

        _require_positive(users=users, timeout=timeout)
        return apply(self.workspace, path, add=add, allow_removals=allow_removals, users=users, timeout=timeout)

    def ontology_versions(self) -> list[Version]:
        with self.workspace.turn() as knowledge:
            return versions(knowledge)

    def rollback_ontology(self, version: int | None = None, *, timeout: float = TIMEOUT) -> "Review":
        """Return to a version, by default the one before. That makes a new version, so it can be undone in turn."""
        from okm.editing.review import rollback

        _require_positive(timeout=timeout)
        return rollback(self.workspace, version, users=USERS, timeout=timeout)

    def reason(self, *, samples: int = SAMPLES, timeout: float = TIMEOUT) -> "Audit":
        """Have HermiT check and classify the ontology, and compare it with the compiled rules on sample contexts."""
        from okm.editing.audit import audit

        _require_positive(samples=samples, timeout=timeout)
        return audit(self.workspace, samples, timeout)


def _require_positive(**numbers: float) -> None:
    for name, number in numbers.items():
        if not 0 < number <= 1_000_000:
            raise InputError(f"{name} must be above 0 and at most 1,000,000, not {number}")
