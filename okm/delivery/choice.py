"""Chooses the form in which a content is delivered (Yu 2006, with the rules in rules/bandwidth.ttl).

queries/recommend-contents.rq says the same of whether any form fits, though it cannot see that a file is gone.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

from okm.delivery.ladder import AUDIO, HLS, IMAGE, VIDEO, Adaptation, Ladder, adaptable
from okm.delivery.present_files import PresentFiles
from okm.delivery.transcode_job import fitted_size
from okm.knowledge.base import Knowledge
from okm.knowledge.fields import Values
from okm.media.roots import LOCAL, is_local
from okm.model import Delivery
from okm.rdf.layout import digest_iri, local_name
from okm.rdf.vocabulary import CONTEXT, OKM
from okm.situation.inferred import Situation

SERVED = "okm-media:"
"""Starts the address of a form that okm itself delivers: `okm-media:VARIANT/RECIPE`."""
AS_STORED, REPACKED = "stored", "hls"

_FORMATS, _WIDTH, _HEIGHT = (CONTEXT.iri + key for key in ("formats", "screen_width", "screen_height"))
LIMITS = (CONTEXT.bandwidth_kbps, _FORMATS, _WIDTH, _HEIGHT)
# What MPEG-TS adds to a video's bit rate: a share, and the padding of each frame.
_PACKING_SHARE, _PACKING_KBPS = 1.1, 50
# A copy of a larger film would push much else out of the cache, or not fit in it.
_MOST_REPACKED_BYTES = 10**9
# Pillow reads HEIF and cannot write it, and no photo leaves with its tags.
_REWRITTEN = {"image/heif": "image/jpeg", "image/heic": "image/jpeg"}


class Variant(NamedTuple):
    modality: str
    form: Delivery
    richness: float
    iri: str
    item: int
    url: str
    """As it is stored."""
    seconds: float = 0
    has_sound: bool = False
    fits_hls: bool = False
    size: int = 0

    @property
    def key(self) -> str:
        return local_name(digest_iri("form", self.iri))


def _plain(format: str) -> str:
    return format.partition(";")[0].lower().replace("x-mpegurl", "vnd.apple.mpegurl")


class _Limits:
    def __init__(self, situation: Situation) -> None:
        self.allowed = situation.texts.get(OKM.allows, ())
        self.formats = set(map(_plain, situation.texts.get(_FORMATS, ())))
        numbers = map(situation.number, (CONTEXT.bandwidth_kbps, _WIDTH, _HEIGHT))
        self.kbps, self.width, self.height = (math.inf if number is None else number for number in numbers)
        self._texts = situation.texts

    def plays(self, format: str | None) -> bool:
        if not (self.formats and (type := _plain(format or ""))):
            return True
        return not self.formats.isdisjoint((type, "*/*", ("video" if type == HLS else type.partition("/")[0]) + "/*"))

    def shows(self, width: int, height: int) -> bool:
        """A screen of which both sides are known can be turned."""
        turned = self.width + self.height < math.inf and height <= self.width and width <= self.height
        return turned or (width <= self.width and height <= self.height)

    def fit(self, modality: str, form: Delivery | Adaptation) -> bool:
        return (
            modality in self.allowed
            and (form.kbps or 0) <= self.kbps
            and self.plays(form.format)
            and self.shows(form.width or 0, form.height or 0)
        )

    def fault(self, modality: str, form: Delivery) -> str:
        """Why a form does not fit."""
        name = form.modality
        if modality not in self.allowed:
            if modality not in self._texts.get(CONTEXT.iri + "modalities", (modality,)):
                return f"the device does not present {name}"
            if modality not in self._texts.get(OKM.iri + "bandwidthAllows", (modality,)):
                return f"the bandwidth is too low for {name}"
            return f"a rule blocks {name}"
        if (form.kbps or 0) > self.kbps:
            return f"the {name} needs {form.kbps:,.5g} kbit/s, and there are {self.kbps:,.6g}"
        if not self.plays(form.format):
            return f"the device does not play {form.format}"
        return f"the {name}, at {form.width or '?'}x{form.height or '?'}, is larger than the screen"


class Variants:
    def __init__(self, knowledge: Knowledge) -> None:
        self.by_item: dict[int, list[Variant]] = {}
        """Each item's stored forms, the richest first."""
        self.local: dict[str, Variant] = {}
        """Those that are files on this machine, by key."""
        rows = knowledge.view("variants").rows()
        rows.sort(key=lambda row: (-float(row[2] or 0), -float(row[5] or 0), -float(row[6] or 0), row[3]))
        self._names = knowledge[Values].names if rows else {}
        for item, modality, richness, url, format, kbps, width, height, fps, iri, seconds, sound, hls, size in rows:
            sizes = (kbps and float(kbps), width and int(width), height and int(height), fps and float(fps))
            form = Delivery(self._name(modality), url, format, *sizes)
            variant = Variant(modality, form, float(richness or 0), iri, knowledge.items.add(item), url)
            if is_local(url):
                key = variant.key
                variant = self.local[key] = variant._replace(
                    form=form._replace(url=f"{SERVED}{key}/{AS_STORED}"),
                    seconds=float(seconds or 0),
                    has_sound=sound == "true",
                    fits_hls=hls == "true" and int(size or 0) <= _MOST_REPACKED_BYTES,
                    size=int(size or 0),
                )
            self.by_item.setdefault(variant.item, []).append(variant)
        self.ladder = knowledge[Ladder] if self.local else None
        self.present_files = PresentFiles(knowledge) if self.local else None

    def can_deliver(self, item: int, situation: Situation) -> bool:
        """Also true of an item with no known form."""
        if (variants := self._at_hand(item)) is None:
            return True
        limits = _limits(situation)
        return any(limits.fit(v.modality, v.form) for v in variants) or any(self._makeable(variants, limits))

    def choose(self, item: int, situation: Situation) -> Delivery | None:
        """The richest modality that can be had. Within it, a stored form goes before one that has to be made."""
        if not (variants := self._at_hand(item)):
            return None
        limits = _limits(situation)
        stored = next((variant for variant in variants if limits.fit(variant.modality, variant.form)), None)
        if stored is variants[0]:
            return _packed(stored, limits)
        made = max(self._makeable(variants, limits), key=lambda found: found[0], default=None)
        if made and (stored is None or made[0][0] > stored.richness):
            form = self.adapted(*made[1:])
        elif stored:
            form = _packed(stored, limits)
        else:
            return None
        return form._replace(stepped_down=limits.fault(variants[0].modality, variants[0].form))

    def rungs(self, source: Variant) -> Iterator[Adaptation]:
        """What can be made from it, the richest first."""
        if self.ladder and source.url.startswith(LOCAL) and source.modality in adaptable():
            holds = (source.modality, AUDIO) if source.has_sound else (source.modality,)
            yield from (rung for rung in self.ladder.rungs if not rung.sources.isdisjoint(holds))

    def adapted(self, source: Variant, rung: Adaptation) -> Delivery:
        form, moves = source.form, rung.modality == VIDEO
        seen = rung.modality in (VIDEO, IMAGE) and form.width and form.height
        width, height = (
            fitted_size(form.width or 0, form.height or 0, rung.width, rung.height, even=moves)
            if seen
            else (None, None)
        )
        fps = min(filter(None, (form.fps, rung.fps)), default=None) if moves else None
        url = f"{SERVED}{source.key}/{rung.name}"
        return Delivery(self._name(rung.modality), url, rung.format, rung.kbps, width, height, fps, adapted=True)

    def is_gone(self, variant: Variant) -> bool:
        """Whether it is a local file that is no longer there."""
        return self.present_files is not None and is_local(variant.url) and not self.present_files.exists(variant.url)

    def _at_hand(self, item: int) -> list[Variant] | None:
        variants = self.by_item.get(item)
        return (
            [variant for variant in variants if not self.is_gone(variant)]
            if variants and self.present_files
            else variants
        )

    def _makeable(
        self, variants: list[Variant], limits: _Limits
    ) -> Iterator[tuple[tuple[float, bool], Variant, Adaptation]]:
        """Each source's best, and its rank: a poster makes a better image than a still does."""
        for source in variants if self.ladder else ():
            assert self.ladder
            best = None
            for rung in self.rungs(source):
                if limits.fit(rung.modality, rung) and (
                    not best or (rung.modality == best.modality and _is_ample(rung, source))
                ):
                    best = rung
            if best:
                yield (self.ladder.richness[best.modality], best.modality == source.modality), source, best

    def _name(self, modality: str) -> str:
        return self._names.get(modality) or local_name(modality)


def _limits(situation: Situation) -> _Limits:
    limits: _Limits = situation.memo.get(_Limits) or situation.memo.setdefault(_Limits, _Limits(situation))
    return limits


def _is_ample(rung: Adaptation, source: Variant) -> bool:
    """A higher rung would add bits and nothing else."""
    form = source.form
    if rung.modality != source.modality or rung.kbps < (form.kbps or math.inf):
        return False
    return (form.width or 0) <= (rung.width or math.inf) and (form.height or 0) <= (rung.height or math.inf)


def repacked(variant: Variant) -> Delivery:
    kbps = round((variant.form.kbps or 0) * _PACKING_SHARE + _PACKING_KBPS, 3)
    return variant.form._replace(url=f"{SERVED}{variant.key}/{REPACKED}", format=HLS, kbps=kbps)


def _packed(variant: Variant, limits: _Limits) -> Delivery:
    """A local video goes as HLS where its streams and the device allow, and else as the file that it is."""
    form = variant.form
    if variant.fits_hls and VIDEO in adaptable() and limits.fit(variant.modality, packed := repacked(variant)):
        return packed
    return form._replace(format=_REWRITTEN[form.format]) if form.format in _REWRITTEN and variant.size else form
