"""The encoding ladder: the forms that can be made. Each is an okm:Adaptation in ontology/delivery.ttl."""

from typing import NamedTuple

from okm.knowledge.base import Knowledge
from okm.media.probe import has_pyav
from okm.rdf.layout import local_name, value_iri

HLS = "application/vnd.apple.mpegurl"
VIDEO, AUDIO, IMAGE, TEXT = (value_iri("modality", name) for name in ("video", "audio", "image", "text"))


def adaptable() -> frozenset[str]:
    """The modalities of the sources that this installation can read."""
    return frozenset((VIDEO, AUDIO, IMAGE) if has_pyav() else (IMAGE,))


class Adaptation(NamedTuple):
    """One rung of the ladder. Its measures are upper limits: nothing is scaled up."""

    iri: str
    name: str
    modality: str
    format: str
    kbps: float
    width: int | None
    height: int | None
    fps: float | None
    sources: frozenset[str]


class Ladder:
    def __init__(self, knowledge: Knowledge) -> None:
        found: dict[str, Adaptation] = {}
        self.richness: dict[str, float] = {}
        for iri, source, modality, richness, format, kbps, width, height, fps in knowledge.view("adaptations").rows():
            sources = frozenset([source, *(found[iri].sources if iri in found else ())])
            sizes = float(kbps), width and int(width), height and int(height), fps and float(fps)
            found[iri] = Adaptation(iri, local_name(iri), modality, format, *sizes, sources)
            self.richness[modality] = float(richness)
        self.rungs = sorted(found.values(), key=lambda rung: (-self.richness[rung.modality], -rung.kbps, rung.name))
        """The richest first."""
        self.by_name = {rung.name: rung for rung in self.rungs}
