"""Files that arrive as a request's body. No request can name a file on the server."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from flask import current_app, request
from msgspec import Meta

from okm.errors import InputError, OkmError

FileSuffix = Annotated[
    str,
    Meta(pattern=r"^[a-z0-9]{1,10}(\.[a-z0-9]{1,4})?$", description="The body's file suffix, such as csv or ttl."),
]


@contextmanager
def private_folder() -> Iterator[Path]:
    """A temporary folder whose path is removed from error messages."""
    with tempfile.TemporaryDirectory(prefix="okm-") as name:
        try:
            yield Path(name)
        except OkmError as error:
            error.args = (str(error).replace(name + os.sep, ""),)
            raise


@contextmanager
def uploaded(format: str) -> Iterator[Path]:
    """Save the request's body to a file. It is alone in its folder, so that an owl:imports finds nothing beside it."""
    if request.mimetype.startswith("multipart/"):
        raise InputError("send the file itself as the body, as curl does with --data-binary @FILE")
    request.max_content_length = current_app.config["UPLOAD_BYTES"]
    with private_folder() as folder:
        path = folder / f"body.{format.strip()}"
        with path.open("wb") as file:
            shutil.copyfileobj(request.stream, file)
        yield path
