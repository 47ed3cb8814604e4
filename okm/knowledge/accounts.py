"""Users' accounts on media servers, and the items that those accounts may not see."""

from typing import NamedTuple

import numpy as np

from okm.knowledge.arrays import Codes
from okm.knowledge.base import Knowledge
from okm.knowledge.people import People


class StoredAccount(NamedTuple):
    iri: str
    user: str
    """The user's IRI."""
    server: str
    id: str
    """The server's id for it, as a pseudonym if the workspace uses them."""


class Accounts:
    def __init__(self, knowledge: Knowledge) -> None:
        self._pseudonym, self._people = knowledge.pseudonym, knowledge.follow(People)
        self.all = sorted(StoredAccount(*row) for row in knowledge.view("accounts").iter_rows())

    def user_id(self, account_id: str) -> str | None:
        """The id of the user who has the account with this id."""
        stored = self._pseudonym(account_id)
        return next((self._people.by_iri[account.user].id for account in self.all if account.id == stored), None)


class HiddenItems:
    def __init__(self, knowledge: Knowledge) -> None:
        self.by_user: dict[str, Codes] = {
            str(user): np.unique(knowledge.items.add_all(rows["item"]))
            for (user,), rows in knowledge.view("hidden-items").group_by("user")
        }
        """By the user's IRI, the items' codes in ascending order."""
