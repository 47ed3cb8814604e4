"""The operator's media commands: making forms ahead of time, and managing the roots and the cache."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future
from pathlib import Path

from okm.delivery.choice import Variant, Variants, repacked
from okm.delivery.deliverer import DELIVERY, MADE, deliverer
from okm.delivery.ladder import IMAGE, VIDEO, Adaptation, Ladder, adaptable
from okm.delivery.transcoder import LONG_WORKERS
from okm.errors import InputError, OkmError, nearest
from okm.knowledge.arrays import NONE
from okm.knowledge.catalogue import Catalogue, service_code
from okm.media.probe import has_pyav
from okm.media.roots import Roots
from okm.model import Progress
from okm.rdf.layout import CATALOGUE_LEARNED
from okm.rdf.vocabulary import RDF
from okm.summaries import MediaStatus, PreparedMedia
from okm.workspace import Workspace
from okm.writing.change import Change


def prepare(
    workspace: Workspace, items: Sequence[str], service: str | None, forms: Sequence[str], progress: Progress | None
) -> PreparedMedia:
    """Make the chosen forms. One that fails is named in the report, and the others are still made."""
    wanted, notes = _wanted(workspace, items, service, forms)
    delivering = deliverer(workspace)
    report: PreparedMedia = {"made": 0, "known": 0, "failed": [], "notes": notes}
    waiting: deque[tuple[str, str, Future[None]]] = deque()
    held = set(delivering.transcoder.cache.sizes)

    def fail(item: str, address: str, error: OkmError) -> None:
        report["failed"].append({"item": item, "form": address.rpartition("/")[2], "cause": str(error)})

    def settle(left: int) -> None:
        while len(waiting) > left:
            item, address, making = waiting.popleft()
            if progress:
                done = report["made"] + report["known"] + len(report["failed"])
                progress(f"{item} as {address.rpartition('/')[2]}", done / len(wanted))
            try:
                making.result()
                report["made"] += 1
            except OkmError as error:
                fail(item, address, error)

    for item, address in wanted:
        # Half the workers stay free for whoever asks meanwhile.
        settle(LONG_WORKERS // 2 - 1)
        try:
            if making := delivering.start(delivering.request_for(address)):
                waiting.append((item, address, making))
            else:
                report["known"] += 1
        except OkmError as error:
            fail(item, address, error)
    settle(0)
    if (gone := len(held) + report["made"] - len(delivering.transcoder.cache.sizes)) > 0:
        notes.append(f"the cache is full, and {gone:,} forms have left it; raise media_cache_mb in okm.toml")
    _drop_stale_records(workspace)
    return report


def _wanted(
    workspace: Workspace, items: Sequence[str], service: str | None, forms: Sequence[str]
) -> tuple[list[tuple[str, str]], list[str]]:
    with workspace.turn() as knowledge:
        catalogue, variants, rungs = knowledge[Catalogue], knowledge[Variants], knowledge[Ladder].by_name
        for id in set(items) - catalogue.by_id.keys():
            raise InputError(f"there is no item {id!r}; {nearest(id, catalogue.by_id)}")
        for name in set(forms) - rungs.keys():
            raise InputError(f"{name!r} is not a form that can be made; {nearest(name, rungs)}")
        within, named = service_code(knowledge, service), {catalogue.by_id[id] for id in items}
        sources = [
            source
            for source in variants.local.values()
            if (not named or source.item in named) and within in (NONE, catalogue.service[source.item])
        ]
        wanted = {
            (catalogue.ids[source.item], name): address
            # Of an item's sources, the last to offer a form makes it: the richest, but a poster before a film.
            for source in sorted(sources, key=lambda source: source.richness)[::-1]
            for name, address in _forms(variants, source, forms)
        }
    notes = [] if sources else ["no local file is among their variants; import a variants table, photos or audio"]
    if any(source.modality not in adaptable() and source.modality != IMAGE for source in sources) and not has_pyav():
        notes.append("videos and sounds need an extra; run: pip install 'okm[media]'")
    return [(item, address) for (item, _), address in sorted(wanted.items())], notes


def _forms(variants: Variants, source: Variant, named: Sequence[str]) -> Iterator[tuple[str, str]]:
    for rung in variants.rungs(source):
        if rung.name in named if named else _is_step_down(rung, source):
            yield rung.name, variants.adapted(source, rung).url
    if not named and source.modality == IMAGE:
        yield source.key, source.form.url
    if not named and source.fits_hls and VIDEO in adaptable():
        yield source.key, repacked(source).url


def _is_step_down(rung: Adaptation, source: Variant) -> bool:
    form = source.form
    smaller = rung.width and rung.height and ((form.width or 0) > rung.width or (form.height or 0) > rung.height)
    return rung.modality != source.modality or bool(smaller) or rung.kbps < (form.kbps or 0)


def _drop_stale_records(workspace: Workspace) -> None:
    """Remove the records of forms that are not in the cache, as after it was deleted or after a restore."""
    delivering = deliverer(workspace)
    delivering.settle()
    with workspace.turn() as knowledge:
        found = knowledge.reader.subjects_with(RDF.type, [DELIVERY.MadeVariant], [CATALOGUE_LEARNED])
        recorded = {subject.removeprefix(MADE) for subject, _ in found}
    if stale := recorded - set(delivering.transcoder.cache.sizes):
        delivering.forget(stale)


def status(workspace: Workspace) -> MediaStatus:
    with workspace.turn() as knowledge:
        sources, rungs = len(knowledge[Variants].local), knowledge[Ladder].rungs
    sizes = list(deliverer(workspace).transcoder.cache.sizes.values()) if sources else []
    return {
        "local_variants": sources,
        "made_variants": len(sizes),
        "cache_mb": round(sum(sizes) / 1e6, 3),
        "media_cache_mb": workspace.settings.media_cache_mb,
        "pyav": has_pyav(),
        "forms": [rung.name for rung in rungs],
    }


def roots(workspace: Workspace) -> list[Path]:
    with workspace.turn() as knowledge:
        return sorted(Roots(knowledge).paths)


def forget_root(workspace: Workspace, folder: Path) -> None:
    if (root := folder.expanduser().resolve()) not in roots(workspace):
        raise InputError(f"{root} is not a media root; `okm media roots` lists them")
    with workspace.turn(writes=True) as knowledge:
        workspace.gate.write(Change("forget a media root", system_remove=Roots(knowledge).facts_of([root])))
