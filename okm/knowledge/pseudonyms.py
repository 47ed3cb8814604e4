"""Users' ids as they are stored: as given, or as keyed hashes."""

import hmac
import re
from collections.abc import Iterator, MutableMapping
from dataclasses import dataclass, field
from typing import TypeVar

T = TypeVar("T")

_PREFIX = "anon-"
_PSEUDONYM = re.compile(_PREFIX + "[0-9a-f]{32}")


@dataclass(frozen=True)
class Pseudonyms:
    key: bytes | None = field(default=None, repr=False)

    def __call__(self, id: str) -> str:
        """The id as it is stored. A pseudonym is returned unchanged, so callers may send back an id that okm showed."""
        if self.key is None or not isinstance(id, str) or not id or _PSEUDONYM.fullmatch(id):
            return id
        return _PREFIX + hmac.digest(self.key, id.encode(errors="surrogatepass"), "sha256")[:16].hex()

    @property
    def fingerprint(self) -> str | None:
        """Identifies the key without revealing it. No id contains a NUL, so this is no user's pseudonym."""
        return None if self.key is None else self("\0").removeprefix(_PREFIX)

    def directory(self) -> MutableMapping[str, T]:
        """An empty mapping whose keys are stored as pseudonyms, and can be looked up by the real ids."""
        return {} if self.key is None else _Directory(self)


class _Directory(MutableMapping[str, T]):
    def __init__(self, pseudonym: Pseudonyms) -> None:
        self._pseudonym = pseudonym
        self._held: dict[str, T] = {}

    def __getitem__(self, id: str) -> T:
        return self._held[self._pseudonym(id)]

    def __setitem__(self, id: str, value: T) -> None:
        self._held[self._pseudonym(id)] = value

    def __delitem__(self, id: str) -> None:
        del self._held[self._pseudonym(id)]

    def __iter__(self) -> Iterator[str]:
        return iter(self._held)

    def __len__(self) -> int:
        return len(self._held)
