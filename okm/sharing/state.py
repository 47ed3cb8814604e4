"""What the okms that share a store tell each other through it. One small query reads it all."""

from dataclasses import dataclass
from typing import NamedTuple

from okm.errors import WorkspaceError
from okm.knowledge.log import LOG, WORKSPACE, Head
from okm.rdf.layout import PUBLISHED, SHARING, SYSTEM
from okm.rdf.terms import Literal, text_of, written
from okm.rdf.vocabulary import BASE
from okm.stores.sparql_server import ServerStore

PREFIX = f"PREFIX : <{LOG}> "
UPKEEP = BASE + "system/upkeep"
# A store that takes longer over this query counts as away.
_LOOK_SECONDS = 5.0


class Position(NamedTuple):
    """What tells one head from every other. Later ones sort later."""

    sequence: int = 0
    learned: bool = True
    stamp: str = ""

    @classmethod
    def of(cls, head: Head) -> "Position":
        return cls(head.sequence, head.learned, head.stamp)

    def pattern(self) -> str:
        """It matches while the store stands here."""
        if not self.sequence:
            return f"FILTER NOT EXISTS {{ GRAPH <{SYSTEM}> {{ <{WORKSPACE}> :head [] }} }}"
        facts = f":head {self.sequence} ; :learned {int(self.learned)} ; :stamp {written(Literal(self.stamp))}"
        return f"GRAPH <{SYSTEM}> {{ <{WORKSPACE}> {facts} }}"


class Ticket(NamedTuple):
    place: int
    holder: str
    beat: str


@dataclass(frozen=True)
class State:
    position: Position
    queue: list[Ticket]
    """Of those who want to write. The first may."""
    staging: list[str]
    """The graphs of uploads that are under way, or were abandoned."""
    upkeep: dict[str, str]
    landed: bool
    """Whether the commit that was asked after is in the store."""


def shared(triples: str) -> str:
    return f"GRAPH <{SHARING}> {{ {triples} }}"


def pinned() -> str:
    """Triples that name each term by which okm's queries find things. They are written before anything else is.

    TDB2 remembers the terms that it did not find, and can go on doing so if a query asks for one just as an update
    makes it. For that reason too a receipt is a number, which TDB2 does not look up.
    """
    names = "head place beat staging receipt after learned stamp patch packed ownGraph"
    terms = [*(LOG + name for name in names.split()), WORKSPACE, UPKEEP, SYSTEM, *PUBLISHED]
    return shared(f"<{SHARING}> :uses <{'>, <'.join(terms)}>")


def look(store: ServerStore, receipt: int = 0) -> State:
    """It also asks after the commit that has a `receipt`."""
    query = f"""{PREFIX} SELECT ?s ?p ?o WHERE {{
        {{ VALUES ?s {{ <{WORKSPACE}> }} GRAPH <{SYSTEM}> {{ ?s ?p ?o }} }}
        UNION {{ VALUES ?p {{ :place :beat :staging }} {shared("?s ?p ?o")} }}
        UNION {{ VALUES ?s {{ <{UPKEEP}> }} {shared("?s ?p ?o")} }}
        UNION {{ VALUES (?p ?o) {{ (:receipt {receipt}) }} {shared("?s ?p ?o")} }}
    }}"""
    said: dict[str, dict[str, str]] = {}
    for s, p, o in store.select(query, min(_LOOK_SECONDS, store.endpoint.seconds)):
        said.setdefault(s, {})[p.removeprefix(LOG)] = text_of(o)
    store.endpoint.is_compacting = "compactionDue" in said.get(UPKEEP, ())
    head = said.get(WORKSPACE)
    try:
        return State(
            Position(int(head["head"]), head["learned"] == "1", head["stamp"]) if head else Position(),
            sorted(Ticket(int(of["place"]), s, of.get("beat", "")) for s, of in said.items() if "place" in of),
            [graph for graph, facts in said.items() if "staging" in facts],
            said.get(UPKEEP, {}),
            any("receipt" in facts for facts in said.values()),
        )
    except (KeyError, ValueError) as error:
        raise store.endpoint.unreadable(f"okm's system graph is damaged at {error}") from None


def require_unused(store: ServerStore) -> None:
    """For a store that had no head. Without the system graph, okm would number its events from 1 again."""
    any_fact = f"VALUES ?graph {{ <{'> <'.join(PUBLISHED)}> }} GRAPH ?graph {{ ?s ?p ?o }}"
    if store.select(f"{PREFIX} SELECT ?graph WHERE {{ {any_fact} {Position().pattern()} }} LIMIT 1"):
        raise WorkspaceError(
            f"the store {store.endpoint.address} holds an export of okm's graphs, and no workspace; "
            "move the workspace with `okm backup` and `okm restore --replace`"
        )
