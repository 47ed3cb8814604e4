"""The server's head, the writers' queue and the state of upkeep, which every okm polls with one small query."""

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
    """Identifies the state after one commit. Later positions sort later."""

    sequence: int = 0
    learned: bool = True
    stamp: str = ""

    @classmethod
    def of(cls, head: Head) -> "Position":
        return cls(head.sequence, head.learned, head.stamp)

    def pattern(self) -> str:
        """A SPARQL pattern that matches only while the server is at this position."""
        if not self.sequence:
            return f"FILTER NOT EXISTS {{ GRAPH <{SYSTEM}> {{ <{WORKSPACE}> :head [] }} }}"
        facts = f":head {self.sequence} ; :learned {int(self.learned)} ; :stamp {written(Literal(self.stamp))}"
        return f"GRAPH <{SYSTEM}> {{ <{WORKSPACE}> {facts} }}"


class Ticket(NamedTuple):
    """One okm's place in the queue for the lease."""

    place: int
    holder: str
    beat: str


@dataclass(frozen=True)
class ServerState:
    position: Position
    queue: list[Ticket]
    """The okms that want to write. The first holds the lease."""
    staging: list[str]
    """The graphs of uploads that are under way, or were abandoned."""
    upkeep: dict[str, str]
    """What `okm.sharing.compaction` has recorded."""
    has_receipt: bool
    """Whether the server has the receipt that `read_state` asked for."""


def in_sharing_graph(triples: str) -> str:
    return f"GRAPH <{SHARING}> {{ {triples} }}"


def known_terms() -> str:
    """Triples that name each term by which okm's queries find things. They are written before anything else is.

    TDB2 remembers the terms that it did not find, and can go on doing so if a query asks for one just as an update
    makes it. For that reason too a receipt is a number, which TDB2 does not look up.
    """
    names = "head place beat staging receipt after learned stamp patch packed ownGraph"
    terms = [*(LOG + name for name in names.split()), WORKSPACE, UPKEEP, SYSTEM, *PUBLISHED]
    return in_sharing_graph(f"<{SHARING}> :uses <{'>, <'.join(terms)}>")


def read_state(store: ServerStore, receipt: int = 0) -> ServerState:
    """Poll the server. With a `receipt`, also ask whether that commit is stored."""
    query = f"""{PREFIX} SELECT ?s ?p ?o WHERE {{
        {{ VALUES ?s {{ <{WORKSPACE}> }} GRAPH <{SYSTEM}> {{ ?s ?p ?o }} }}
        UNION {{ VALUES ?p {{ :place :beat :staging }} {in_sharing_graph("?s ?p ?o")} }}
        UNION {{ VALUES ?s {{ <{UPKEEP}> }} {in_sharing_graph("?s ?p ?o")} }}
        UNION {{ VALUES (?p ?o) {{ (:receipt {receipt}) }} {in_sharing_graph("?s ?p ?o")} }}
    }}"""
    said: dict[str, dict[str, str]] = {}
    for s, p, o in store.select(query, min(_LOOK_SECONDS, store.endpoint.seconds)):
        said.setdefault(s, {})[p.removeprefix(LOG)] = text_of(o)
    store.endpoint.is_compacting = "compactionDue" in said.get(UPKEEP, ())
    head = said.get(WORKSPACE)
    try:
        return ServerState(
            Position(int(head["head"]), head["learned"] == "1", head["stamp"]) if head else Position(),
            sorted(Ticket(int(of["place"]), s, of.get("beat", "")) for s, of in said.items() if "place" in of),
            [graph for graph, facts in said.items() if "staging" in facts],
            said.get(UPKEEP, {}),
            any("receipt" in facts for facts in said.values()),
        )
    except (KeyError, ValueError) as error:
        raise store.endpoint.unreadable(f"okm's system graph is damaged at {error}") from None


def require_unused(store: ServerStore) -> None:
    """Refuse a store that has okm's graphs but no system graph, since its events would be numbered from 1 again."""
    any_fact = f"VALUES ?graph {{ <{'> <'.join(PUBLISHED)}> }} GRAPH ?graph {{ ?s ?p ?o }}"
    if store.select(f"{PREFIX} SELECT ?graph WHERE {{ {any_fact} {Position().pattern()} }} LIMIT 1"):
        raise WorkspaceError(
            f"the store {store.endpoint.address} holds an export of okm's graphs, and no workspace; "
            "move the workspace with `okm backup` and `okm restore --replace`"
        )
