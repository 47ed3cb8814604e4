"""Asking what situation a user is in."""

from typing import Any, Unpack

from okm.engine.part import Part
from okm.model import Ask, Options
from okm.recommend.request import resolved
from okm.recommend.situation import Conclusion, Situations


class Sensing(Part):
    def situation(self, user: str | None = None, **options: Unpack[Options]) -> dict[str, Any]:
        """The context dimensions, given and inferred."""
        return self.explain_situation(user, **options)[0]

    def explain_situation(
        self, user: str | None = None, **options: Unpack[Options]
    ) -> tuple[dict[str, Any], list[Conclusion], list[str]]:
        """The situation, each inferred fact with its rule, and notes."""
        with self.workspace.turn() as knowledge:
            request = resolved(knowledge, Ask(user, **options), self.workspace.zone)
            situation = request.situation
            return dict(situation.shown), knowledge[Situations].conclusions(situation), request.notes
