"""Takes a user's own texts as notes, which feed their personal concept map."""

from collections.abc import Iterable

from okm.errors import InputError
from okm.importers.import_batch import ImportBatch
from okm.importers.report import ImportOptions
from okm.ingest import imports
from okm.rdf.layout import PERSONAL_STATED, digest_iri
from okm.rdf.vocabulary import RDF
from okm.recommend.methods.concept_map.concepts import Concepts
from okm.recommend.methods.concept_map.lexicon import MAP
from okm.recommend.methods.concept_map.stored_maps import Concept, build, concept_of
from okm.situation.hidden_values import is_others_preference
from okm.workspace import Workspace


def add_notes(workspace: Workspace, user: str, texts: Iterable[str]) -> list[Concept]:
    """Keep the concepts that each text mentions, and not the text. The same text counts once."""
    if not isinstance(user, str) or not user:
        raise InputError(f"user: an id is text that is not empty, not {user!r}")
    found: set[Concept] = set()

    def read(batch: ImportBatch) -> None:
        concepts, holder = batch.knowledge[Concepts], batch.individual("user", user)
        for text in texts:
            mentioned = [concept_of(concepts.lexicon, code) for code in concepts.of_text(text)]
            if named := [one for one in mentioned if not is_others_preference(batch.knowledge, one.iri, user)]:
                facts = {RDF.type: [MAP.Note], MAP.inMapOf: [holder], MAP.mentions: [one.iri for one in named]}
                batch.describe(digest_iri("note", holder, text), PERSONAL_STATED, facts, replaces=[MAP.mentions])
                found.update(named)

    with workspace.turn(writes=True):
        imports.run(workspace, "notes", ImportOptions(), read)
        build(workspace, "personal", (), user)
    return sorted(found)
