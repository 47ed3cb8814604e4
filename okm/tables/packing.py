"""The bytes of a file, of a compressed file, or of a file in a zip archive, up to the limit."""

import bz2
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath

from okm.errors import InputError
from okm.tables.table_limits import MAX_BYTES, check_size

_CODECS: dict[bytes, Callable[[io.BytesIO], io.BufferedIOBase]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
_CHUNK = 2**24
ZIP = b"PK\x03\x04"


def content_of(path: Path) -> bytes:
    """A file's bytes, unpacked if it is gzip, bzip2 or xz."""
    try:
        check_size(path.name, size=path.stat().st_size)
        with path.open("rb") as file:
            content = _bounded(path.name, file.read)
    except FileNotFoundError:
        raise InputError(f"{path}: no such file; check the path") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}); give a readable file") from None
    for signature, codec in _CODECS.items():
        if re.match(signature, content):
            with _unpacking(path.name), codec(io.BytesIO(content)) as packed:
                return _bounded(path.name, packed.read)
    return content


class Archive:
    """A zip archive. zipfile reads no more of a file than its declared size, so that size can be trusted."""

    def __init__(self, name: str, source: Path | bytes) -> None:
        self._name = name
        with _unpacking(name):
            self._zip = zipfile.ZipFile(io.BytesIO(source) if isinstance(source, bytes) else source)
        self.files = {
            entry.filename: entry
            for entry in self._zip.infolist()
            if not entry.is_dir() and not PurePosixPath(entry.filename).name.startswith(".")
        }

    def read(self, file: str) -> bytes:
        check_size(f"{self._name}[{file}]", size=self.files[file].file_size)
        with _unpacking(self._name), self._zip.open(file) as packed:
            return _bounded(self._name, packed.read)

    def close(self) -> None:
        self._zip.close()


def _bounded(name: str, read: Callable[[int], bytes]) -> bytes:
    content = io.BytesIO()
    while content.tell() <= MAX_BYTES and (chunk := read(_CHUNK)):
        content.write(chunk)
    check_size(name, size=content.tell())
    return content.getvalue()


@contextmanager
def _unpacking(name: str) -> Iterator[None]:
    try:
        yield
    # zipfile raises RuntimeError for a password, and its subclass for a method that it lacks.
    except (OSError, EOFError, ValueError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        cause = "it has a password" if "password" in str(error) else "it is damaged or cut short"
        raise InputError(f"{name}: it cannot be unpacked, as {cause}; save or download it again") from None
