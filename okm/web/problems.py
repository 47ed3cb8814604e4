"""Every refusal as RFC 9457 problem details."""

import errno
import json
import logging
import re
from http import HTTPStatus
from typing import Any

from flask import Response, g, request
from werkzeug.exceptions import HTTPException, NotFound, RequestEntityTooLarge

from okm.errors import InputError, OkmError, QueryError, StoreAwayError, StoreRefusalError, WorkspaceError
from okm.model import Role
from okm.stores import DiskFullError

PROBLEM = "application/problem+json"

log = logging.getLogger("okm.server")

_STATUS = (
    *((InputError, 400), (QueryError, 400), (StoreRefusalError, 403)),
    *((DiskFullError, 507), (WorkspaceError, 503), (OkmError, 422)),
)
# How the engine names one of a caller's rows. Where there is only one, it gives no index.
_ROW = re.compile(r"(?:events|users|items|preferences|variants|requests|the body: (?=\[))(?:\[(\d+)\])?: (.*)")
_OTHER_USERS = re.compile(r"(there is no user .*?); (did you mean|known:) .*")


def problem(status: int, detail: str, **members: Any) -> Response:
    body = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "detail": detail, **members}
    return Response(json.dumps(body), status, content_type=PROBLEM)


def problem_of(error: Exception) -> Response:
    if isinstance(error, HTTPException):
        response = problem(error.code or 500, _detail(error))
        response.headers.extend([header for header in error.get_headers() if header[0] != "Content-Type"])
        return response
    for kind, status in _STATUS:
        if isinstance(error, kind):
            lines = map(_without_users, getattr(error, "faults", None) or str(error).splitlines())
            rows = filter(None, map(_ROW.match, lines))
            errors = [{"index": int(row[1] or 0), "detail": row[2]} for row in rows]
            response = problem(status, _without_users(str(error)), **({"errors": errors} if errors else {}))
            if isinstance(error, StoreAwayError):
                response.headers["Retry-After"] = "1"
            return response
    log.error("a request failed", exc_info=error)
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return problem(507, "the server's disk is full; free some space, and send the request again")
    return problem(500, "okm failed unexpectedly; the server's log says where")


def _without_users(message: str) -> str:
    """Remove the engine's suggestions of similar user ids, unless the caller is the admin, who may list users."""
    is_admin = g and "caller" in g and g.caller.role == Role.ADMIN
    return message if is_admin else _OTHER_USERS.sub(r"\1", message)


def _detail(error: HTTPException) -> str:
    """Replace Werkzeug's standard messages with ones that say what to do."""
    if error.description == NotFound.description:
        return "there is no such route; /docs lists them"
    if error.description == RequestEntityTooLarge.description:
        return (
            f"the body is over {request.max_content_length:,} bytes; send less at once, "
            "or raise body_bytes (for a file, upload_bytes) in okm.toml"
        )
    return error.description or error.name
