"""Chooses the form in which a content is delivered (Yu 2006, with the rules in rules/bandwidth.ttl)."""

from okm.knowledge.base import Knowledge
from okm.knowledge.fields import Values
from okm.layout import local_name
from okm.model import Delivery
from okm.recommend.situation import Situation
from okm.vocabulary import CONTEXT, OKM


class Variants:
    def __init__(self, knowledge: Knowledge) -> None:
        self.by_item: dict[int, list[tuple[str, Delivery]]] = {}
        """Each item's forms, the richest first, with the modality's IRI."""
        rows = knowledge.view("variants").rows()
        rows.sort(key=lambda row: (-float(row[2] or 0), -float(row[5] or 0), -float(row[6] or 0), row[3]))
        names = knowledge[Values].names if rows else {}
        for item, modality, _, url, format, kbps, width, height, fps in rows:
            sizes = (kbps and float(kbps), width and int(width), height and int(height), fps and float(fps))
            form = Delivery(names.get(modality) or local_name(modality), url, format, *sizes)
            self.by_item.setdefault(knowledge.items.add(item), []).append((modality, form))

    def choose(self, item: int, situation: Situation) -> Delivery | None:
        """The richest form that is allowed and fits the bandwidth."""
        if item not in self.by_item:
            return None
        allowed, bandwidth = situation.texts.get(OKM.allows, ()), situation.number(CONTEXT.bandwidth_kbps)
        for modality, form in self.by_item[item]:
            if modality in allowed and (bandwidth is None or (form.kbps or 0) <= bandwidth):
                return form
        return None
