"""Brings a store into step with the workspace's files and settings, when it is opened."""

import logging

from okm.errors import OkmError, WorkspaceError
from okm.knowledge.base import Knowledge
from okm.knowledge.log import LOG
from okm.knowledge.people import People
from okm.layout import SYSTEM
from okm.terms import Literal
from okm.writing.change import Change
from okm.writing.gate import Gate
from okm.writing.sources import source_change

log = logging.getLogger("okm")

_PSEUDONYMS = LOG + "pseudonyms"


def bring_into_step(knowledge: Knowledge, loads_files: bool) -> None:
    gate = Gate(knowledge)
    keying = _key_change(knowledge)
    try:
        if loads_files and (change := source_change(knowledge)):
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


def _key_change(knowledge: Knowledge) -> Change | None:
    """With another key, or none, every user would seem new, and could no longer be found to be erased."""
    stored, fingerprint = set(knowledge.reader.about([_PSEUDONYMS], [SYSTEM])), knowledge.pseudonym.fingerprint
    wanted = {(_PSEUDONYMS, LOG + "keyFingerprint", Literal(fingerprint), SYSTEM)} if fingerprint else set()
    if stored == {*wanted}:
        return None
    if knowledge[People].by_iri:
        raise WorkspaceError(
            "the users here are stored by pseudonym, under a key that pseudonym_key_file in okm.toml does not name; "
            "put that key back"
            if stored
            else "the users here are stored under their own ids, so pseudonyms cannot be switched on; "
            "take pseudonym_key_file out of okm.toml, or import into a new workspace that has it"
        )
    return Change("change the pseudonyms' key", system_remove=stored, system_add={*wanted})
