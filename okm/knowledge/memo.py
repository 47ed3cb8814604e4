"""Values that are worked out from one user's history, and kept until that user's next event."""

from collections import OrderedDict
from typing import Generic, TypeVar

from okm.knowledge.base import Knowledge
from okm.knowledge.history import History, only_grows
from okm.knowledge.views import Update

T = TypeVar("T")

_USERS_KEPT = 25_000


class PerUser(Generic[T]):
    """Get all that `build` uses from the knowledge in __init__, so that a change to it is noticed."""

    def __init__(self, knowledge: Knowledge) -> None:
        self.history = knowledge[History]
        self._kept: OrderedDict[int, T] = OrderedDict()

    def build(self, user: int) -> T:
        raise NotImplementedError

    def of(self, user: int) -> T:
        if user in self._kept:
            self._kept.move_to_end(user)
        else:
            self._kept[user] = self.build(user)
            if len(self._kept) > _USERS_KEPT:
                self._kept.popitem(last=False)
        return self._kept[user]

    def absorb(self, update: Update) -> bool:
        if update.view == "events":
            for user in self.history.last_users:
                self._kept.pop(user, None)
        return only_grows(update)
