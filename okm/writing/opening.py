"""Brings a store into step with the workspace's files and settings, when it is opened."""

import logging
from contextlib import suppress
from pathlib import Path

from okm.errors import OkmError, WorkspaceError
from okm.knowledge.base import Knowledge
from okm.knowledge.log import LOG
from okm.knowledge.people import People
from okm.rdf.layout import SYSTEM
from okm.rdf.terms import Literal
from okm.writing.change import Change
from okm.writing.gate import Gate
from okm.writing.ontology_files import source_change, stored_digest
from okm.writing.private_descriptors import MIGRATED, is_migrated, migration

log = logging.getLogger("okm")

_PSEUDONYMS = LOG + "pseudonyms"


def bring_into_step(knowledge: Knowledge, loads_files: bool) -> None:
    gate = Gate(knowledge)
    keying = _key_change(knowledge)
    if knowledge.head.sequence and not is_migrated(knowledge):
        try:
            gate.write(migration(knowledge))
        except OkmError as error:
            log.warning("preferences' texts are still in the public catalogue, until the next open: %s", error)
    try:
        if loads_files and (change := source_change(knowledge)):
            if not knowledge.head.sequence:
                change.system_add.add(MIGRATED)
            for skipped in gate.write(change).skipped_rules():
                log.warning("%s", skipped)
    except OkmError as error:
        if not knowledge.head.sequence:
            raise
        log.warning("the changed ontology or rule files were not loaded, and the stored ones stand: %s", error)
    if keying:
        gate.write(keying)
    if not knowledge.head.learned:
        gate.learn()


class Joining:
    """The same for a store that others share. Their files are in it too, and this workspace may lack them.

    So its files take something out only if the stored ones are those that it last had itself.
    """

    def __init__(self, knowledge: Knowledge, note: Path) -> None:
        """The `note` is a file that holds the digest of those."""
        self._knowledge, self._note = knowledge, note

    def is_in_step(self, *, alone: bool) -> bool:
        """Unless this okm is `alone`, another may be between a write and its learning."""
        knowledge = self._knowledge
        if _key_change(knowledge, shared=True) or (alone and not knowledge.head.learned):
            return False
        return is_migrated(knowledge) and not self._loads_files()

    def bring_into_step(self) -> None:
        _key_change(self._knowledge, shared=True)
        before = stored_digest(self._knowledge)
        bring_into_step(self._knowledge, self._loads_files())
        if stored_digest(self._knowledge) != before:
            self.note_files()

    def note_files(self) -> None:
        with suppress(OSError):
            self._note.write_text(stored_digest(self._knowledge) or "")

    def _loads_files(self) -> bool:
        try:
            change = source_change(self._knowledge)
        except OkmError:
            return True  # where the fault is told
        if change is None:
            self.note_files()
            return False
        if not change.retracted or (self._note.is_file() and self._note.read_text() == stored_digest(self._knowledge)):
            return True
        if change.asserted:
            log.warning(
                "the store's ontology and rules were loaded from other files than this okm's, and stand; "
                "`okm refresh --files` puts these in their place"
            )
        return False


def _key_change(knowledge: Knowledge, *, shared: bool = False) -> Change | None:
    """With another key, or none, every user would seem new, and could no longer be found to be erased."""
    stored, fingerprint = set(knowledge.reader.about([_PSEUDONYMS], [SYSTEM])), knowledge.pseudonym.fingerprint
    wanted = {(_PSEUDONYMS, LOG + "keyFingerprint", Literal(fingerprint), SYSTEM)} if fingerprint else set()
    if stored == {*wanted}:
        return None
    if (shared and stored) or knowledge[People].by_iri:
        raise WorkspaceError(
            "the users here are stored by pseudonym, under a key that pseudonym_key_file in okm.toml does not name; "
            "put that key back"
            if stored
            else "the users here are stored under their own ids, so pseudonyms cannot be switched on; "
            "take pseudonym_key_file out of okm.toml, or import into a new workspace that has it"
        )
    return Change("change the pseudonyms' key", system_remove=stored, system_add={*wanted})
