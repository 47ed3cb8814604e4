"""What an item's page shows beside its form: the item's facts, and the items that are like it."""

from typing import Any

from okm.web.access import engine
from okm.web.ui.pages import text
from okm.web.ui.posters import posters_of

_SIMILAR = 12


def facts_and_similar(item: str) -> dict[str, Any]:
    """The similar items are those for a visitor with no history. `open` names the one whose reasons are shown."""
    similar = engine().recommend_contents(None, similar_to=[item], limit=_SIMILAR, explore=0).results
    opened = [result for result in similar if result.id == text("open")]
    paths = engine().reason_paths(None, opened, similar_to=[item]) if opened else {}
    return {
        "facts": engine().directory.facts(item),
        "similar": similar,
        "opened": next(iter(opened), None),
        "paths": paths,
        "posters": posters_of([item, *(result.id for result in similar)], paths),
    }
