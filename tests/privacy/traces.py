"""Searches a workspace's files as someone would who had the disk."""

import shutil
import tempfile
from pathlib import Path

import polars as pl
import pyoxigraph as ox


def places_with(folder, *texts):
    """The files that hold one of the texts, as they are or decompressed."""
    wanted = [text.casefold().encode() for text in texts]
    found = []
    for path in (path for path in folder.rglob("*") if path.is_file()):
        content = path.read_bytes()
        if path.suffix == ".parquet":
            content += pl.read_parquet(path).write_csv().encode()
        if any(text in content.lower() for text in wanted):
            found.append(str(path.relative_to(folder)))
    for marker in folder.rglob("CURRENT"):
        with tempfile.TemporaryDirectory() as name:
            copy = shutil.copytree(marker.parent, Path(name, "copy"))
            if any(text in ox.Store(copy).dump(format=ox.RdfFormat.N_QUADS).lower() for text in wanted):
                found.append(f"the facts in {marker.parent.relative_to(folder)}")
    return found
