"""Imports photos: where, when and during what activity each was taken. Only headers are read."""

import mmap
import re
import warnings
from collections.abc import Iterable
from pathlib import Path

from PIL import Image, ImageFile, UnidentifiedImageError

from okm.errors import InputError
from okm.importers import Importer
from okm.importers.import_batch import ImportBatch
from okm.importers.media import works
from okm.importers.media.media_files import memory_mapped, work_at
from okm.importers.media.photo_tags import PhotoTags
from okm.knowledge.base import Knowledge
from okm.media.pictures import MAX_PIXELS, readable_formats
from okm.media.probe import download_kbps
from okm.rdf.terms import text_of
from okm.rdf.vocabulary import OKM

_HEIF = (".heic", ".heif")
_SUFFIXES = (".jpg", ".jpeg", ".jpe", ".png", ".webp", ".tif", ".tiff", ".gif", ".avif", *_HEIF)
_JPEG_END = b"\xff\xd9"
_CLEARS = (OKM.description, OKM.created, OKM.latitude, OKM.longitude, OKM.madeDuring)


def read(batch: ImportBatch, path: Path) -> None:
    # Pillow warns of large images and odd tags, which are dealt with here.
    with memory_mapped(path) as content, warnings.catch_warnings(action="ignore"), _opened(path) as image:
        tags = PhotoTags(image, path)
        written = tags.taken(offset_from_gps=not batch.options.timezone)
        work, url = work_at(batch, path, content, written and written.value.isoformat())
        width, height = tags.upright_size()
        # A JPEG with a depth map or a preview after it is still a JPEG to whoever receives it.
        format = "image/jpeg" if image.format == "MPO" else image.get_format_mimetype()
        work.forms = [works.Form("image", url, format, download_kbps(len(content)), width, height, size=len(content))]
    keywords, title = tags.keywords(), tags.title()
    work.description, work.point = tags.caption(), tags.point()
    work.created = written and works.local_moment(batch, written)
    work.activities = _activities(batch, keywords) or _activities(batch, [title or "", work.description or ""])
    work.descriptors = {"keyword": keywords, "artist": tags.photographers(), "location": tags.places()}
    work.title, work.default_service = title or work.title, "Photos"
    if tags.unreadable:
        work.descriptors = {key: values for key, values in work.descriptors.items() if values}
    else:
        work.clears = _CLEARS
    for fault in tags.unreadable:
        batch.report.note(f"{work.place}: {fault}; the photo goes in without it")
    works.add(batch, work)


def _opened(path: Path) -> ImageFile.ImageFile:
    too_large = InputError(f"{path}: it has more than {MAX_PIXELS:,} pixels, which is the limit; scale it down")
    try:
        with Image.open(path, formats=readable_formats()) as image:
            if image.width * image.height > MAX_PIXELS:
                raise too_large
            _check_whole(image)
        return Image.open(path, formats=readable_formats())
    except Image.DecompressionBombError:
        raise too_large from None
    except UnidentifiedImageError:
        if path.suffix.lower() in _HEIF and "HEIF" not in readable_formats():
            raise InputError(f"{path}: reading HEIF needs an extra; run: pip install 'okm[heif]'") from None
        raise InputError(f"{path}: it is damaged, or not an image in any of {', '.join(readable_formats())}") from None
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError) as error:
        raise InputError(f"{path}: the image is damaged ({error}); copy it again from its source") from error


def _check_whole(image: ImageFile.ImageFile) -> None:
    if image.format in ("JPEG", "MPO") and image.fp:
        # Opening stops where the compressed pixels start, past the end mark of any thumbnail.
        with mmap.mmap(image.fp.fileno(), 0, access=mmap.ACCESS_READ) as content:
            if content.rfind(_JPEG_END, image.fp.tell()) < 0:
                raise EOFError("it is cut short")
    image.verify()


def _words(text: str) -> str:
    return " " + " ".join(re.findall(r"[^\W_]+", text.casefold())) + " "


def _activity_labels(knowledge: Knowledge) -> list[tuple[str, str]]:
    return [(_words(text_of(label)), activity) for activity, label in knowledge.reader.select("activity-labels")]


def _activities(batch: ImportBatch, texts: Iterable[str]) -> list[str]:
    """The activities whose label occurs in one of the texts as whole words."""
    words = "|".join(map(_words, texts))
    return sorted({activity for label, activity in batch.kept(_activity_labels) if label.strip() and label in words})


IMPORTER = Importer(read, _SUFFIXES, works.store, recursive=True, lenient=True, unit="photos")
