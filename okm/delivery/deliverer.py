"""Turns the address of a local form into a file: checks it against the media roots, and transcodes it if need be."""

import logging
import re
import tempfile
import threading
import time
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import NamedTuple

from okm.delivery import signed_links
from okm.delivery.choice import AS_STORED, REPACKED, SERVED, Variant, Variants, repacked
from okm.delivery.form_cache import MediaCache
from okm.delivery.geotags import MP4_FORMATS, geotags
from okm.delivery.ladder import AUDIO, HLS, IMAGE, TEXT, VIDEO, Adaptation
from okm.delivery.transcode_job import PLAYLIST, Job, Operation
from okm.delivery.transcoder import Made, Transcoder, key_of
from okm.errors import NotReadyError, NotServedError, OkmError
from okm.knowledge.base import Knowledge
from okm.knowledge.catalogue import Catalogue
from okm.knowledge.log import Touched
from okm.media.probe import format_of
from okm.media.roots import Roots
from okm.model import Delivery
from okm.rdf.layout import CATALOGUE_LEARNED, STATED
from okm.rdf.terms import Literal, Term, integer, text_of
from okm.rdf.vocabulary import BASE, OKM, RDF, Namespace
from okm.stores.disk import on_disk
from okm.workspace import Workspace

CACHE = "media-cache"
MADE = BASE + "data/made-variant/"

_SEGMENT = re.compile(r"\d{5,9}\.ts")
_OPERATIONS: dict[str, Operation] = {VIDEO: "transcode", AUDIO: "sound", IMAGE: "still", TEXT: "card"}
_POLL_SECONDS = 0.02


class DELIVERY(Namespace, prefix="okm"):
    MadeVariant: str
    madeBy: str
    madeBytes: str
    madeFormat: str
    madeFrom: str
    madeHeight: str
    madeWidth: str


class MediaFile(NamedTuple):
    path: Path
    format: str


class FormRequest(NamedTuple):
    """What an address asks for. If it has no job, the source file is served as it is."""

    source: Variant
    file: MediaFile
    job: Job | None = None
    form: Delivery | None = None
    rung: Adaptation | None = None


_deliverers: dict[Workspace, "Deliverer"] = {}
_deliverers_lock = threading.Lock()


def deliverer(workspace: Workspace) -> "Deliverer":
    with _deliverers_lock:
        if workspace not in _deliverers:
            _deliverers[workspace] = Deliverer(workspace)
        return _deliverers[workspace]


class Deliverer:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._settings = workspace, workspace.settings
        self._lock = threading.Lock()
        self._transcoder: Transcoder | None = None
        self._scratch: tempfile.TemporaryDirectory[str] | None = None
        self._key: str | None = None
        self._warm = False
        # Recording a form may wait for an import, so it has its own thread, and holds up no worker or viewer.
        self._records = ThreadPoolExecutor(1, "okm media records")
        workspace.before_close.append(self._close)

    @property
    def transcoder(self) -> Transcoder:
        with self._lock:
            if self._transcoder is None:
                if (folder := self._workspace.folder) is None:
                    self._scratch = tempfile.TemporaryDirectory(prefix="okm-", ignore_cleanup_errors=True)
                    folder = Path(self._scratch.name)
                with on_disk(folder / CACHE):
                    cache = MediaCache(folder / CACHE, int(self._settings.media_cache_mb * 1e6))
                self._transcoder = Transcoder(cache, self._settings.transcode_seconds)
            return self._transcoder

    def warm_up(self) -> None:
        """Start the worker processes, once, if the workspace has local media."""
        if not self._warm and self._signing_key():
            self._warm = True
            with suppress(OkmError, OSError):  # whoever fetches a form is told
                self.transcoder.warm_up()

    def settle(self) -> None:
        """Wait until every finished form has been recorded in the graph."""
        self._records.submit(lambda: None).result()

    def link(self, address: str) -> str:
        """A signed link to a form. It is valid for media_link_seconds plus the form's running time."""
        self.warm_up()
        form = address.removeprefix(SERVED)
        with self._workspace.turn() as knowledge:
            source = knowledge[Variants].local.get(form.partition("/")[0])
        return signed_links.signed(
            self._signing_key() or "", form, self._settings.media_link_seconds + (source.seconds if source else 0)
        )

    def address_of(self, link: str) -> tuple[str, int]:
        """The address that a signed link names, and the seconds for which the link is still valid."""
        form, seconds_left = signed_links.verified(self._signing_key(), link)
        return SERVED + form, seconds_left

    def request_for(self, address: str) -> FormRequest:
        key, _, recipe = address.removeprefix(SERVED).partition("/")
        with self._workspace.turn() as knowledge:
            variants = knowledge[Variants]
            if not address.startswith(SERVED) or (source := variants.local.get(key)) is None:
                raise NotServedError("okm has no such form; it delivers local files alone, while their variants last")
            rung = next((rung for rung in variants.rungs(source) if rung.name == recipe), None)
            text = _card_text(knowledge, source.item) if rung and rung.modality == TEXT else ""
            roots = Roots(knowledge)
        path = roots.file(source.url)
        if (format := format_of(path)) is None:
            raise NotServedError("its file is not of a kind that okm serves")
        file, status = MediaFile(path, format), path.stat()
        job = partial(Job, source=str(path), version=(status.st_size, status.st_mtime_ns))
        if rung and rung.modality in _OPERATIONS:
            operation = (
                "shrink" if rung.modality == IMAGE and format.startswith("image/") else _OPERATIONS[rung.modality]
            )
            made = job(
                operation, format=rung.format, kbps=rung.kbps, width=rung.width, height=rung.height, fps=rung.fps
            )
            return FormRequest(source, file, made._replace(text=text), variants.adapted(source, rung), rung)
        if recipe == REPACKED and source.fits_hls:
            return FormRequest(source, file, job("repack", format=HLS), repacked(source))
        if recipe != AS_STORED:
            raise NotServedError(f"{recipe!r} cannot be made from this source")
        if format.startswith("image/"):
            return FormRequest(source, file, job("untag", format=format.replace("heif", "jpeg")), source.form)
        if format in MP4_FORMATS and geotags(path):
            return FormRequest(source, file, job("unlocate", format=format), source.form)
        return FormRequest(source, file)

    def start(self, request: FormRequest) -> "Future[None] | None":
        """Start making the form. It returns None if there is nothing to wait for."""
        return request.job and self.transcoder.start(request.job, partial(self._on_made, request))

    def fetch(self, address: str, part: str | None = None, timeout: float | None = None) -> MediaFile:
        """The file of a form, or of one `part` of an HLS stream. It waits for the form to be made.

        With a `timeout`, a playlist or a segment is returned as soon as it exists, while the rest is still being made.
        """
        request = self.request_for(address)
        job = request.job
        streams = job is not None and job.name == PLAYLIST
        if part and not (streams and (part == PLAYLIST or _SEGMENT.fullmatch(part))):
            raise NotServedError("this form has no such part")
        if job is None:
            return request.file
        making, deadline = self.start(request), time.monotonic() + (timeout or 0)
        path = self.transcoder.cache.folder / key_of(job) / (part or job.name)
        early = streams and timeout is not None
        while making and not making.done() and not (early and path.exists()):
            if timeout is not None and time.monotonic() > deadline:
                raise NotReadyError(
                    "this form is still being made; ask again shortly, or run `okm media prepare` ahead"
                )
            wait([making], None if timeout is None else _POLL_SECONDS)
        if making and making.done():
            making.result()
        if not path.exists():
            raise NotServedError("this form has no such part")
        return MediaFile(path, job.format if path.name == job.name else "video/mp2t")

    def forget(self, keys: Iterable[str]) -> None:
        """Take the records of made variants out of the graph."""
        self._publish([MADE + key for key in keys], {})

    def _on_made(self, request: FormRequest, made: Made) -> None:
        self._records.submit(self._record, request, made)

    def _record(self, request: FormRequest, made: Made) -> None:
        assert request.form and request.job
        facts: dict[str, Term | None] = {
            RDF.type: DELIVERY.MadeVariant,
            DELIVERY.madeFrom: request.source.iri,
            DELIVERY.madeBy: request.rung and request.rung.iri,
            DELIVERY.madeFormat: Literal(request.job.format),
            DELIVERY.madeBytes: integer(made.size),
            DELIVERY.madeWidth: integer(request.form.width) if request.form.width else None,
            DELIVERY.madeHeight: integer(request.form.height) if request.form.height else None,
        }
        try:
            self._publish([MADE + key for key in (made.key, *self.transcoder.evicted())], facts)
        except OkmError as error:
            logging.getLogger("okm").warning("a form was made, and is not recorded: %s", error)

    def _publish(self, subjects: list[str], facts: dict[str, Term | None]) -> None:
        """Remove all that is recorded of the subjects, and record `facts` about the first."""
        with self._workspace.turn(writes=True) as knowledge:
            old = set(knowledge.reader.about(subjects, [CATALOGUE_LEARNED]))
            new = {(subjects[0], p, o, CATALOGUE_LEARNED) for p, o in facts.items() if o}
            if old != new:
                self._workspace.gate.publish("record made variants", old - new, new - old, Touched())

    def _signing_key(self) -> str | None:
        if self._key is None:
            with self._workspace.turn() as knowledge:
                self._key = Roots(knowledge).key
        return self._key

    def _close(self) -> None:
        with _deliverers_lock:
            _deliverers.pop(self._workspace, None)
        if self._transcoder:
            self._transcoder.close()
        self._records.shutdown()
        if self._scratch:
            self._scratch.cleanup()


def _card_text(knowledge: Knowledge, item: int) -> str:
    catalogue = knowledge[Catalogue]
    described = knowledge.reader.values_of([knowledge.items.keys[item]], OKM.description, STATED)
    return (
        "\n\n".join([catalogue.titles[item] or catalogue.ids[item], *sorted(text_of(o) for _, o in described)]) + "\n"
    )
