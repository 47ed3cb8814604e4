"""Rows of the variants table that name files on this machine. They are probed, and their folders become media roots."""

import os
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from okm.errors import InputError
from okm.importers.import_batch import ImportBatch
from okm.importers.media.media_files import served_at
from okm.importers.media.works import MEASURES, measure
from okm.media.probe import format_of, has_pyav, probe
from okm.media.roots import holds, is_file_url, path_of
from okm.rdf.terms import Literal, Term, boolean
from okm.rdf.vocabulary import OKM


class Admitted(NamedTuple):
    url: str
    facts: dict[str, tuple[Term, ...]]
    """What probing measured. It replaces the table's values."""


def file_named(folder: Path, url: str) -> Path | None:
    """The local path that a URL names, or None if it is a link. A relative URL is a link if there is no such file."""
    if is_file_url(url):
        return path_of(url)
    if "://" in url:
        return None
    return next((Path(text) for text in (url, unquote(url)) if os.path.lexists(folder / text)), None)


def admitted(batch: ImportBatch, folder: Path, named: Path, place: str) -> Admitted | None:
    """Probe a file, and make its folder a media root. If it cannot be served, add a note and return None."""
    batch.advance(f"probing {named.name}", 0.1)
    try:
        root, file = _located(folder, named)
        found = probe(file)
    except InputError as error:
        batch.report.note(f"{place}: {named} is left out: {error}")
        return None
    format = format_of(file) or ""
    if format.startswith(("video/", "audio/")) and not has_pyav():
        batch.report.note("videos and sounds were not probed; run pip install 'okm[media]', and import them again")
    if found.extras:
        batch.report.note(
            f"{place}: {named} has {' and '.join(found.extras)}, which only the file itself keeps; "
            "a lighter form that okm makes has the picture and the main sound track alone"
        )
    measured = {property: measure(name, getattr(found, name)) for name, property in MEASURES.items()}
    facts = {property: terms for property, terms in measured.items() if terms}
    flags = {"hasSound": found.has_sound, "fitsHls": found.fits_hls}
    facts |= {OKM.iri + name: (boolean(True),) if flag else () for name, flag in flags.items()}
    return Admitted(served_at(batch, root, file), {**facts, OKM.format: (Literal(format),)})


def _located(folder: Path, named: Path) -> tuple[Path, Path]:
    """Return the file's media root and its real path. A relative path must stay within the table's folder."""
    if ".." in named.parts:
        raise InputError("its address climbs out with ..; give its full `file:` URL")
    try:
        root, file = (folder / named).parent.resolve(), (folder / named).resolve()
        if not (named.is_absolute() or root.is_relative_to(folder.resolve())) or not file.is_relative_to(root):
            raise InputError("it is a link out of its folder; name the file itself")
        if not file.is_file():
            raise InputError("there is no such file")
    except (OSError, ValueError, RuntimeError):
        raise InputError("its address cannot be followed") from None
    if not holds(root, file):
        raise InputError("hidden files are not served; rename it")
    return root, file
