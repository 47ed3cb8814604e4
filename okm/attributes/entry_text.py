"""Words an item's attribute by its path."""

from okm.attributes.closure import BROADER, DIRECT, MATCH, RELATED
from okm.attributes.expansion import NUMBER, WORD
from okm.attributes.index import Attributes
from okm.attributes.labels import Labels


def attribute_text(attributes: Attributes, labels: Labels, entry: int) -> str:
    """Such as "directed by Hayao Miyazaki" or "creator → movement Impressionism"."""
    attribute, code, _ = attributes.entries.item(entry)
    path, value = attributes.paths[code], attributes.value(attribute)
    if path.step == WORD:
        return f"“{value}” in its {labels.phrase(path.property)}"
    phrase, name = labels.phrase(path.property), labels.name(value)
    if path.step == RELATED:
        return f"{phrase} related to {name}"
    if path.step in (DIRECT, NUMBER, MATCH, BROADER):
        return f"{phrase} {name}"
    return f"{phrase} → {labels.phrase(path.step)} {name}"
