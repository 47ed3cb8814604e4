"""Values that are worked out from one user's history, and kept until that user's next event."""

from collections import OrderedDict
from typing import Generic, TypeVar

import numpy as np

from okm.knowledge.base import Knowledge
from okm.knowledge.history import Events, History, only_grows
from okm.knowledge.views import Update

T = TypeVar("T")

_USERS_KEPT = 25_000


class PerUser(Generic[T]):
    """Get all that `build` uses from the knowledge in __init__, so that a change to it is noticed."""

    def __init__(self, knowledge: Knowledge) -> None:
        self.history = knowledge[History]
        self._kept: OrderedDict[int, T] = OrderedDict()

    def build(self, events: Events) -> T:
        raise NotImplementedError

    def of(self, user: int, recent: Events | None = None) -> T:
        """`recent` are events that a request gives, and that are not stored. They count as the latest."""
        if recent is not None:
            return self.build(np.concatenate([self.history.of(user), recent]))
        if user in self._kept:
            self._kept.move_to_end(user)
        else:
            self._kept[user] = self.build(self.history.of(user))
            if len(self._kept) > _USERS_KEPT:
                self._kept.popitem(last=False)
        return self._kept[user]

    def absorb(self, update: Update) -> bool:
        if update.view == "events":
            for user in self.history.last_users:
                self._kept.pop(user, None)
        return only_grows(update)
