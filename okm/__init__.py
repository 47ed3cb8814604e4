"""okm: for this person, now, which service; then which content, in what form; and why.

>>> import okm
>>> with okm.open(None) as engine:
...     _ = engine.feedback("42", service="TV", context={"place": "home"})
...     engine.recommend_services("42", context={"place": "home"}).results[0].id
'TV'
"""

import os
from typing import TYPE_CHECKING

from okm.errors import (
    AccessError,
    InputError,
    OkmError,
    QueryError,
    ReasoningError,
    StoreAwayError,
    UnavailableError,
    ValidationError,
    WorkspaceError,
)
from okm.model import Airing, Answer, Delivery, Home, HomeRow, Reason, Result

if TYPE_CHECKING:
    import rdflib

    from okm.engine import Engine
    from okm.remote.client import Client

__all__ = [
    "AccessError",
    "Airing",
    "Answer",
    "Delivery",
    "Home",
    "HomeRow",
    "InputError",
    "OkmError",
    "QueryError",
    "Reason",
    "ReasoningError",
    "Result",
    "StoreAwayError",
    "UnavailableError",
    "ValidationError",
    "WorkspaceError",
    "connect",
    "open",
]


def open(data: "str | os.PathLike[str] | None" = "", *, store: "str | rdflib.Dataset | None" = None) -> "Engine":
    """Open a workspace: by default the folder that OKM_DATA names, or else ./okm-data.

    The folder is made at the first write. With None, everything is held in memory.

    `store` is a SPARQL server's dataset, by its URL (for a folder, OKM_STORE by default), or an rdflib Dataset.
    The knowledge is then kept there, and the folder gives only settings, rules, queries and room for caches.
    `""` is the embedded store, whatever OKM_STORE says.
    """
    from pathlib import Path

    from okm.engine import Engine
    from okm.settings import default_folder
    from okm.stores.address import address_of, store_named
    from okm.workspace import Workspace

    if not isinstance(data, str | os.PathLike | None):
        raise InputError(f"a workspace is a folder's path, not a {type(data).__name__}; pass a Dataset as store=")
    if not isinstance(store, str | None):
        return Engine(Workspace(data or None, store))
    folder = None if data is None else Path(data or default_folder()).expanduser().absolute()
    if (url := store_named(store, folder)) is None:
        return Engine(Workspace(folder))
    from okm.operations.refreshing import refresh
    from okm.workspace.shared import SharedWorkspace

    return Engine(SharedWorkspace(folder, address_of(url, folder), refresh))


def connect(
    url: str, token: str, *, timeout: float = 30, retries: int = 2, ca_file: "str | os.PathLike[str] | None" = None
) -> "Client":
    """A client of the okm server at `url`, with the engine's serving methods. Nothing is sent until the first call.

    Each attempt waits up to `timeout` seconds, and a call that is safe to repeat is tried `retries` more times.
    `ca_file` names the certificates to trust, in place of the system's.
    """
    from okm.remote.client import Client
    from okm.remote.transport import Transport

    return Client(Transport(url, token, timeout, retries, ca_file))
