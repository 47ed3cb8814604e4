"""Finds the path through the graph that a reason speaks of, such as film → director ← another film ← user.

A reason holds only its text, so that ordinary requests stay quick. The text names facts and items by their labels, and
this module looks those up among the result's own facts and the user's history.
"""

import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

from okm.attributes.closure import BROADER, DIRECT, MATCH, RELATED
from okm.attributes.entry_text import attribute_text
from okm.attributes.expansion import ITEM, NUMBER, WORD
from okm.attributes.index import current_attributes
from okm.attributes.item_facts import ItemFacts
from okm.attributes.labels import Labels
from okm.attributes.properties import key_of
from okm.knowledge.arrays import NONE
from okm.knowledge.catalogue import Catalogue
from okm.model import Reason, Result
from okm.rdf.layout import STATED
from okm.rdf.terms import text_of
from okm.rdf.vocabulary import OKM
from okm.recommend.request import Request
from okm.recommend.shaping.options import prepared

_EVENTS_READ = 2_000
_SKOS_LINKS = {BROADER: "falls under", RELATED: "related to", MATCH: "same as"}
# Where a reason names an item. A film called "Evening" must not be found in "when daypart is Evening".
_NAMED_ITEM = r"(?:\b(?:like|after|with|than|from|to|of|since|chose) )({title})(?:$|, which | in )"
_VERDICT = re.compile(r", which you (chose|liked|did not like)$")


class PathNode(NamedTuple):
    kind: Literal["item", "value", "user"]
    label: str
    id: str | None = None


class PathStep(NamedTuple):
    """A link, and the node that it reaches."""

    label: str
    direction: Literal["forward", "backward", "learned"]
    """A backward link is a fact about the node that it reaches. A learned one is no fact of the graph."""
    node: PathNode


ReasonPaths = dict[tuple[str, str], list[PathStep]]
"""By a result's id and the text of one of its reasons. Each path starts at the result."""


def reason_paths(request: Request, results: Iterable[Result]) -> ReasonPaths:
    """A reason that names no fact and no other item, such as "chosen by 3 people", has no path."""
    finder, codes = _PathFinder(prepared(request)), request.knowledge[Catalogue].by_id
    paths = {}
    for result in results:
        for reason in result.reasons if result.id in codes else ():
            if path := finder.path(codes[result.id], reason):
                # The ranking judges a rating against the user's others, so where it gives a verdict, that stands.
                if (verdict := _VERDICT.search(reason.text)) and path[-1].node.kind == "user":
                    path[-1] = path[-1]._replace(label=verdict[1])
                paths[result.id, reason.text] = path
    return paths


def _name_of(request: Request) -> str:
    names = request.knowledge.reader.values_of([request.person.iri] if request.person else [], OKM.name, STATED)
    return next((text_of(name) for _, name in names), request.params.user or "the visitor")


def _verb(is_verdict: bool, reward: float) -> str:
    if is_verdict:
        return "liked" if reward > 0 else "did not like"
    return "skipped" if reward < 0 else "chose"


class _PathFinder:
    def __init__(self, request: Request) -> None:
        knowledge, self._params = request.knowledge, request.params
        self._items, self._catalogue = knowledge.items, knowledge[Catalogue]
        self._attributes, self._labels = knowledge[current_attributes], knowledge[Labels]
        self._facts = knowledge[ItemFacts]
        self._user = PathNode("user", _name_of(request), self._params.user)
        self._verdicts: dict[int, str] = {}
        """The user's last verdict on each of their items, or else what they last did. The latest item is first."""
        events, judged = request.events[-_EVENTS_READ:][::-1], set()
        for item, is_verdict, reward in events[["item", "verdict", "reward"]].tolist():
            if item != NONE and (item not in self._verdicts or (is_verdict and item not in judged)):
                self._verdicts[item] = _verb(is_verdict, reward)
            if is_verdict:
                judged.add(item)
        given = [self._catalogue.by_id[id] for id in self._params.similar_to if id in self._catalogue.by_id]
        self._titles = {item: self._item_node(item).label for item in (*given, *self._verdicts)}

    def path(self, item: int, reason: Reason) -> list[PathStep]:
        entry, rest = self._named_fact(item, reason.text)
        others, lead = self._named_items(rest)
        if entry == NONE:
            return self._between_items(item, others[0], lead) if others and others[0] != item else []
        steps, attribute = self._steps_to(item, entry), self._attributes.entries["attribute"].item(entry)
        if reason.signal == "stated":
            stated = "stated a liking" if reason.contribution > 0 else "stated a dislike"
            return [*steps, PathStep(stated, "backward", self._user)] if "the group" not in reason.text else steps
        if steps[-1].node.kind == "item" and not others:
            return [*steps, *self._to_user(self._catalogue.by_id[steps[-1].node.id or ""])]
        if not others and reason.contribution > 0 and self._path_of(entry)[1] != NUMBER:
            # The reason counts choices without naming one, so the latest stands for them.
            others = [other for other, verdict in self._verdicts.items() if verdict in ("chose", "liked")]
        for other in others:
            if other != item and (theirs := self._entry_with(other, attribute)) != NONE:
                return [*steps, *self._steps_from(other, theirs), *self._to_user(other)]
        return []

    def _named_fact(self, item: int, text: str) -> tuple[int, str]:
        """The item's entry that the text names, or NONE, and the text without that name."""
        found = []
        for entry in self._entries(item):
            property, step = self._path_of(entry)
            names = [attribute_text(self._attributes, self._labels, entry)] if property != ITEM else []
            if names and step != WORD:
                names.append(f"{key_of(property)} {self._labels.name(self._value_of(entry))}")
            for name in names:
                if name in text and re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text):
                    found.append((len(name), entry, name))
        if not found:
            return NONE, text
        _, entry, name = max(found)
        return entry, text.replace(name, "", 1)

    def _named_items(self, text: str) -> tuple[list[int], str]:
        """The items with the longest title that the text names, and the words before that title."""
        for title in sorted({title for title in self._titles.values() if title in text}, key=len, reverse=True):
            if found := re.search(_NAMED_ITEM.format(title=re.escape(title)), text):
                return [item for item, own in self._titles.items() if own == title], text[: found.start(1)].strip()
        return [], ""

    def _between_items(self, item: int, other: int, lead: str) -> list[PathStep]:
        for entry in self._entries(other):
            if self._value_of(entry) == self._items.keys[item]:
                return [*self._steps_from(other, entry), *self._to_user(other)]
        return [PathStep(lead, "learned", self._item_node(other)), *self._to_user(other)]

    def _steps_to(self, item: int, entry: int) -> list[PathStep]:
        """From an item to the value of one of its entries."""
        (property, step), value = self._path_of(entry), self._value_of(entry)
        if property == ITEM:
            return []
        phrase = self._labels.phrase(property)
        if step == WORD:
            return [PathStep(f"word in its {phrase}", "forward", PathNode("value", f"“{value}”"))]
        if step not in (DIRECT, NUMBER) and (between := self._leading_to(item, property, value)):
            onward = _SKOS_LINKS.get(step) or self._labels.phrase(step)
            return [PathStep(phrase, "forward", self._node(between)), PathStep(onward, "forward", self._node(value))]
        return [PathStep(phrase, "forward", self._node(value))]

    def _steps_from(self, item: int, entry: int) -> list[PathStep]:
        """The same steps, walked from the value back to the item."""
        steps = self._steps_to(item, entry)
        nodes = [self._item_node(item), *(step.node for step in steps)]
        return [PathStep(step.label, "backward", node) for step, node in zip(steps, nodes, strict=False)][::-1]

    def _leading_to(self, item: int, property: str, value: str) -> str | None:
        """The item's own value of a property through which it has this further value."""
        own = [self._value_of(entry) for entry in self._entries(item) if self._path_of(entry) == (property, DIRECT)]
        second_steps = self._facts.second_steps(own)
        for thing in own:
            if any(reached.value == value for reached in self._facts.closure.reach(thing, second_steps)):
                return thing
        return None

    def _to_user(self, item: int) -> list[PathStep]:
        return [PathStep(self._verdicts[item], "backward", self._user)] if item in self._verdicts else []

    def _entries(self, item: int) -> range:
        spans = self._attributes.spans
        return range(spans[item, 0], spans[item, 2]) if item < len(spans) else range(0)

    def _entry_with(self, item: int, attribute: int) -> int:
        entries = self._entries(item)
        attributes = self._attributes.entries["attribute"][entries.start : entries.stop].tolist()
        return entries[attributes.index(attribute)] if attribute in attributes else NONE

    def _path_of(self, entry: int) -> tuple[str, str]:
        return self._attributes.paths[int(self._attributes.entries["path"][entry])]

    def _value_of(self, entry: int) -> str:
        return self._attributes.value(self._attributes.entries["attribute"].item(entry))

    def _node(self, thing: str) -> PathNode:
        if self._facts.is_item(thing):
            return self._item_node(self._items.get(thing))
        return PathNode("value", self._labels.name(thing))

    def _item_node(self, item: int) -> PathNode:
        id = self._catalogue.ids[item]
        return PathNode("item", self._catalogue.titles[item] or id, id)
