"""Keeps the sentence model's vector of each item in the graph. Ranking reads only those, and never runs the model."""

import logging
import threading
from collections.abc import Collection
from itertools import islice
from pathlib import Path
from weakref import WeakKeyDictionary

from okm.attributes.embeddings import packed
from okm.attributes.sentence_model import DEFAULT_MODEL, load_model
from okm.errors import OkmError
from okm.knowledge.base import Knowledge
from okm.knowledge.cache_files import digest
from okm.knowledge.catalogue import Catalogue, ItemChange
from okm.knowledge.log import Touched
from okm.knowledge.views import RowChange
from okm.model import Progress
from okm.rdf.layout import CATALOGUE_LEARNED
from okm.rdf.terms import Literal, Quad
from okm.rdf.vocabulary import OKM
from okm.recommend import refitting
from okm.workspace import Workspace

log = logging.getLogger("okm")

_TEXT, _MODEL, _VECTOR = (OKM.iri + name for name in ("text", "textModel", "textVector"))
_ITEMS_A_COMMIT = 256

_threads: WeakKeyDictionary[Workspace, threading.Thread] = WeakKeyDictionary()


def enabled_model(knowledge: Knowledge) -> str | None:
    return min(knowledge.view("text-model")["model"], default=None)


def enable(workspace: Workspace, model: str | None, progress: Progress | None) -> int:
    """Fetch the model if need be, and embed every item that lacks its vector. Returns how many did."""
    with workspace.turn() as knowledge:
        model = model or enabled_model(knowledge) or DEFAULT_MODEL
    folder = Path(model).expanduser()
    name = str(folder.resolve()) if folder.exists() else model
    load_model(name, download=True)
    with workspace.turn(writes=True) as knowledge:
        if enabled_model(knowledge) != name:
            _replace_model(workspace, knowledge, {(_TEXT, _MODEL, Literal(name), CATALOGUE_LEARNED)})
    count = _embed_pending(workspace, progress)
    refitting.after_write(workspace, bulk=True)
    return count


def disable(workspace: Workspace) -> bool:
    """Remove the model's vectors. Returns whether one was enabled."""
    with workspace.turn() as knowledge:
        if not enabled_model(knowledge):
            return False
    with workspace.staged() as knowledge:
        _replace_model(workspace, knowledge, set())
        refitting.after_write(workspace, bulk=True)
    return True


def after_write(workspace: Workspace, *, bulk: bool, progress: Progress | None = None) -> None:
    """Embed new and edited items: at once after an import (`bulk`), and otherwise in the background."""
    with workspace.turn() as knowledge:
        if not enabled_model(knowledge) or not knowledge[PendingTexts].unchecked:
            return
        if not bulk:
            if workspace not in _threads:
                thread = _threads[workspace] = threading.Thread(
                    target=_in_background, args=[workspace], name="okm text"
                )
                workspace.before_close.append(thread.join)
                thread.start()
            return
    if _catch_up(workspace, progress):
        refitting.after_write(workspace, bulk=True)


class PendingTexts:
    """The items whose vector may be missing, or be that of an earlier text."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge, self._catalogue = knowledge, knowledge.follow(Catalogue, self._on_items)
        knowledge.follow_view("summaries", self._on_summaries)
        knowledge.depend_on("text-model")
        self.unchecked = {knowledge.items.keys[code] for code in self._catalogue.codes.tolist()}

    def _on_items(self, change: ItemChange) -> None:
        self.unchecked.update(self._knowledge.items.keys[code] for code in change.items.tolist())

    def _on_summaries(self, change: RowChange) -> None:
        self.unchecked.update(change.old["item"], change.new["item"])

    def next_texts(self) -> dict[str, str]:
        """Check some more items. Returns those that need a new vector, with their texts."""
        items = list(islice(self.unchecked, _ITEMS_A_COMMIT))
        rows = self._knowledge.rows_of("embeddings", items).rows()
        marks = {item: vector.partition(" ")[0] for item, source, vector in rows if source == "meaning"}
        stale = {item: text for item, text in self.texts(items).items() if marks.get(item, "") != _mark(text)}
        self.unchecked.difference_update(set(items) - stale.keys())
        return stale

    def texts(self, items: Collection[str]) -> dict[str, str]:
        summaries = dict(self._knowledge.rows_of("summaries", items).sort("text").rows())
        titles = {item: self._catalogue.titles[self._knowledge.items.get(item)] for item in items}
        return {item: ". ".join(filter(None, (titles[item], summaries.get(item)))) for item in items}


def _mark(text: str) -> str:
    return digest(text) if text else ""


def _replace_model(workspace: Workspace, knowledge: Knowledge, added: set[Quad]) -> None:
    former = knowledge.reader.rule_facts([_MODEL, _VECTOR], [CATALOGUE_LEARNED])
    touched = Touched({"term": {_TEXT}})
    touched.add("item", (subject for subject, property, *_ in former if property == _VECTOR))
    workspace.gate.publish("choose the sentence model", former, added, touched)


def _in_background(workspace: Workspace) -> None:
    while True:
        has_failed = _catch_up(workspace, None) is None
        with workspace.turn() as knowledge:
            # A write that comes after this look starts another thread.
            if has_failed or not enabled_model(knowledge) or not knowledge[PendingTexts].unchecked:
                thread = _threads.pop(workspace)
                workspace.before_close[:] = [hook for hook in workspace.before_close if hook != thread.join]
                return


def _catch_up(workspace: Workspace, progress: Progress | None) -> int | None:
    """The items are stored by now, so a model that cannot be run is only logged. It then returns None."""
    try:
        return _embed_pending(workspace, progress)
    except OkmError as error:
        log.warning("new items were not embedded, and count by their words alone: %s", error)
        return None


def _embed_pending(workspace: Workspace, progress: Progress | None) -> int:
    """The model runs outside the workspace's turn, so requests and writes go on meanwhile."""
    done = 0
    while True:
        with workspace.turn() as knowledge:
            name, pending = enabled_model(knowledge), knowledge[PendingTexts]
            if not name or not pending.unchecked:
                return done
            texts, left = pending.next_texts(), len(pending.unchecked)
        if not texts:
            continue
        if progress:
            progress("embedding texts", done / (done + left))
        model = load_model(name)
        vectors = dict(zip(texts, model.embed(list(texts.values())), strict=True))
        with workspace.turn(writes=True) as knowledge:
            if enabled_model(knowledge) != name:
                return done
            items = [item for item, text in knowledge[PendingTexts].texts(texts).items() if text == texts[item]]
            former = [quad for quad in knowledge.reader.about(items, [CATALOGUE_LEARNED]) if quad[1] == _VECTOR]
            values = {item: f"{_mark(texts[item])} {packed(vectors[item])}" for item in items if texts[item]}
            added = [(item, _VECTOR, Literal(value), CATALOGUE_LEARNED) for item, value in values.items()]
            workspace.gate.publish("embed texts", former, added, Touched({"item": {*items}}))
        done += len(items)
