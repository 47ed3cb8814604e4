"""okm: for this person, now, which service; then which content, in what form; and why.

>>> import okm
>>> with okm.open(None) as engine:
...     _ = engine.feedback("42", service="TV", context={"place": "home"})
...     engine.recommend_services("42", context={"place": "home"}).results[0].id
'TV'
"""

import os
from typing import TYPE_CHECKING

from okm.errors import InputError, OkmError, QueryError, ReasoningError, ValidationError, WorkspaceError
from okm.model import Airing, Answer, Delivery, Reason, Result

if TYPE_CHECKING:
    import rdflib

    from okm.engine import Engine

__all__ = [
    "Airing",
    "Answer",
    "Delivery",
    "InputError",
    "OkmError",
    "QueryError",
    "Reason",
    "ReasoningError",
    "Result",
    "ValidationError",
    "WorkspaceError",
    "open",
]


def open(data: "str | os.PathLike[str] | None" = "", *, store: "rdflib.Dataset | None" = None) -> "Engine":
    """Open a workspace: by default the folder that OKM_DATA names, or else ./okm-data.

    The folder is made at the first write. With None, everything is held in memory. With `store`, the knowledge is
    kept in that Dataset, and a folder, if one is named, gives only settings, rules and queries.
    """
    from okm.engine import Engine
    from okm.settings import default_folder
    from okm.workspace import Workspace

    if not isinstance(data, str | os.PathLike | None):
        raise InputError(f"a workspace is a folder's path, not a {type(data).__name__}; pass a Dataset as store=")
    folder = None if data is None or (data == "" and store is not None) else data or default_folder()
    return Engine(Workspace(folder, store))
