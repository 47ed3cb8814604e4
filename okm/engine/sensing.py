"""What situation a user is in, what is stored of it, and why it lets something through or not."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Unpack

from okm.engine.part import Part
from okm.errors import InputError
from okm.model import Ask, Context, Options, Time
from okm.recommend.provenance import Ground, Provenance
from okm.recommend.request import resolved
from okm.situation import stored_contexts
from okm.situation.sensing import check_ids
from okm.situation.stored_contexts import StoredContext

if TYPE_CHECKING:
    from okm.recommend.explanation import Explanation


class Sensing(Part):
    def situation(self, user: str | None = None, **options: Unpack[Options]) -> dict[str, Any]:
        """The context dimensions: given, sensed and inferred."""
        with self.workspace.turn() as knowledge:
            return dict(resolved(knowledge, Ask(user, **options), self.workspace.zone).situation.shown)

    def explain_situation(
        self, user: str | None = None, **options: Unpack[Options]
    ) -> tuple[dict[str, Any], list[Ground], list[str]]:
        """The situation, each of its facts with its origin or its rule, and notes."""
        with self.workspace.turn() as knowledge:
            request = resolved(knowledge, Ask(user, **options), self.workspace.zone)
            return dict(request.situation.shown), list(Provenance(request).everything()), request.notes

    def explain(self, user: str | None, item: str | None = None, **options: Unpack[Options]) -> "Explanation":
        """Why a request with these options shows an item, or why not. With no item, it is about the service."""
        from okm.recommend.explanation import explain_content, explain_service

        if item is None and options.get("service") is None:
            raise InputError("name the item or the service that is to be explained")
        check_ids("item", [item or ""])
        with self.workspace.turn() as knowledge:
            request = resolved(knowledge, Ask(user, **options), self.workspace.zone)
            return explain_service(request) if item is None else explain_content(request, item)

    def set_context(
        self,
        user: str,
        context: Context | None = None,
        *,
        with_: Sequence[str] = (),
        time: Time | None = None,
        until: Time | None = None,
        minutes: float | None = None,
    ) -> StoredContext:
        """Store a user's context in place of the last. It holds from `time`, for `minutes` or until `until`."""
        return stored_contexts.store(self.workspace, user, context or {}, with_, time, until, minutes)

    def update_context(
        self,
        user: str,
        context: Context | None = None,
        *,
        with_: Sequence[str] | None = None,
        time: Time | None = None,
        until: Time | None = None,
        minutes: float | None = None,
    ) -> StoredContext:
        """Change some keys of a user's stored context and keep the rest. A value of None removes its key."""
        return stored_contexts.update(self.workspace, user, context or {}, with_, time, until, minutes)

    def stored_context(self, user: str, *, time: Time | None = None) -> StoredContext | None:
        """The stored context, if it holds at that time."""
        return stored_contexts.stored(self.workspace, user, time)

    def clear_context(self, user: str) -> bool:
        """Delete the stored context, expired or not, and say whether there was one."""
        return stored_contexts.clear(self.workspace, user)

    def clear_schedule(self, user: str) -> bool:
        """Delete every calendar that was imported for a user, and say whether there was one."""
        return stored_contexts.clear_schedule(self.workspace, user)
