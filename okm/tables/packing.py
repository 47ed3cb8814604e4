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
from typing import BinaryIO

from okm.errors import InputError
from okm.tables.table_limits import MAX_ARCHIVE_FILES, MAX_BYTES, check_size

_CODECS: dict[bytes, Callable[[BinaryIO], io.BufferedIOBase]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY": bz2.open,
    rb"\xfd7zXZ": lzma.open,
}
_CHUNK = 2**24
# Bytes: for a file in an archive's list, on average, and for the records and the comment that end an archive.
_LONGEST_ENTRY, _END_RECORDS = 200, 2**16 + 100
ZIP = b"PK\x03\x04"


def content_of(path: Path) -> bytes:
    """A file's bytes, unpacked if it is gzip, bzip2 or xz."""
    with _opened(path) as file:
        check_size(path.name, size=path.stat().st_size)
        content = _bounded(path.name, file.read)
    for signature, codec in _CODECS.items():
        if re.match(signature, content):
            with _unpacking(path.name), codec(io.BytesIO(content)) as packed:
                return _bounded(path.name, packed.read)
    return content


def start_of(path: Path, size: int, *, unpacked: bool = True) -> bytes:
    """The first bytes of a file, or of what it unpacks to."""
    with _opened(path) as file:
        start = file.read(size)
        for signature, codec in _CODECS.items() if unpacked else ():
            if re.match(signature, start):
                file.seek(0)
                with _unpacking(path.name), codec(file) as packed:
                    return packed.read(size)
    return start


@contextmanager
def _opened(path: Path) -> Iterator[BinaryIO]:
    try:
        with path.open("rb") as file:
            yield file
    except FileNotFoundError:
        raise InputError(f"{path}: no such file; check the path") from None
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}); give a readable file") from None


class Archive:
    """A zip archive. zipfile reads no more of a file than its declared size, so that size can be trusted."""

    def __init__(self, name: str, source: Path | bytes) -> None:
        self._name = name
        too_many = InputError(
            f"{name}: it has more than the limit of {MAX_ARCHIVE_FILES:,} files; unpack what you need"
        )
        if _directory_size(source) > MAX_ARCHIVE_FILES * _LONGEST_ENTRY:
            raise too_many
        with _unpacking(name):
            self._zip = zipfile.ZipFile(io.BytesIO(source) if isinstance(source, bytes) else source)
        if len(self._zip.infolist()) > MAX_ARCHIVE_FILES:
            self.close()
            raise too_many
        self.files = {
            entry.filename: entry
            for entry in self._zip.infolist()
            if not entry.is_dir() and not PurePosixPath(entry.filename).name.startswith(".")
        }

    def read(self, file: str) -> bytes:
        check_size(f"{self._name}[{file}]", size=self.files[file].file_size)
        with _unpacking(self._name), self._zip.open(file) as packed:
            return _bounded(self._name, packed.read)

    def start(self, file: str, size: int) -> bytes:
        with _unpacking(self._name), self._zip.open(file) as packed:
            return packed.read(size)

    def close(self) -> None:
        self._zip.close()


def _directory_size(source: Path | bytes) -> int:
    """The size of an archive's list of files, which zipfile reads whole. APPNOTE.TXT §4.3.14 and §4.3.16."""
    with io.BytesIO(source) if isinstance(source, bytes) else _opened(source) as file:
        file.seek(max(file.seek(0, io.SEEK_END) - _END_RECORDS, 0))
        tail = file.read()
    end = tail.rfind(b"PK\x05\x06")
    # In a large archive, a record of 56 bytes and a locator of 20 come before that one.
    if end >= 76 and tail.startswith(b"PK\x06\x06", end - 76):
        return int.from_bytes(tail[end - 36 : end - 28], "little")
    return int.from_bytes(tail[end + 12 : end + 16], "little") if end >= 0 else 0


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
