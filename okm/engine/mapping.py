"""Concept maps, and the weights of MMedia2U."""

import os
from collections import abc

from okm.engine.part import Part
from okm.recommend.methods.concept_map import stored_maps
from okm.recommend.methods.concept_map.documents import documents
from okm.recommend.methods.mmedia2u import least_squares
from okm.records.user_notes import add_notes


class Mapping(Part):
    def build_concept_map(
        self, corpus: str = "catalogue", *paths: str | os.PathLike[str], user: str | None = None
    ) -> int:
        """Store the map from "catalogue", "histories", "text" (in `paths`) or "personal"; count its edges."""
        return stored_maps.build(self.workspace, corpus, paths, user)

    def drop_concept_map(self, corpus: str, *, user: str | None = None) -> int:
        """Remove a stored map, or with "notes" what users supplied; count the edges or notes that went."""
        return stored_maps.drop(self.workspace, corpus, user)

    def add_notes(
        self, user: str, *texts: str, paths: abc.Sequence[str | os.PathLike[str]] = ()
    ) -> list[stored_maps.Concept]:
        """Add a user's own texts, or files of them, to their personal map. Only the concepts found are kept."""
        files = [paths] if isinstance(paths, str | os.PathLike) else paths
        return add_notes(self.workspace, user, [*texts, *(found.text for found in documents(files))])

    def related_concepts(self, concept: str, *, user: str | None = None) -> list[stored_maps.Link]:
        """The edges that leave a concept (a label or an IRI): in the generic map, or as they are for a user."""
        with self.workspace.turn() as knowledge:
            return stored_maps.links(knowledge, concept, user)

    def predict_concepts(
        self, user: str | None = None, *, ratings: abc.Mapping[str, float] | None = None
    ) -> list[stored_maps.Prediction]:
        """Predict ratings of further concepts, from a user's interests or from given ratings."""
        return stored_maps.predictions(self.workspace, user, ratings)

    def resolve_concepts(self, text: str) -> list[stored_maps.Resolved]:
        """The labels and abbreviations in a text, each with the concept that it means there."""
        with self.workspace.turn() as knowledge:
            return stored_maps.resolve(knowledge, text)

    def fit_mmedia2u(self) -> least_squares.Fit:
        """Fit the weights of activity, place and time to the events, and store them."""
        return least_squares.fit(self.workspace)

    def reset_mmedia2u(self) -> None:
        """Forget the fitted weights."""
        least_squares.forget(self.workspace)
