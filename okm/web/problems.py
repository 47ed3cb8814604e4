"""Every refusal as RFC 9457 problem details."""

import json
import logging
from http import HTTPStatus
from typing import Any

from flask import Response
from werkzeug.exceptions import HTTPException

from okm.errors import InputError, OkmError, QueryError, WorkspaceError

PROBLEM = "application/problem+json"

log = logging.getLogger("okm.server")

_STATUS = ((InputError, 400), (QueryError, 400), (WorkspaceError, 503), (OkmError, 422))


def problem(status: int, detail: str, **members: Any) -> Response:
    body = {"type": "about:blank", "title": HTTPStatus(status).phrase, "status": status, "detail": detail, **members}
    return Response(json.dumps(body), status, content_type=PROBLEM)


def problem_of(error: Exception) -> Response:
    if isinstance(error, HTTPException):
        response = problem(error.code or 500, error.description or error.name)
        response.headers.extend([header for header in error.get_headers() if header[0] != "Content-Type"])
        return response
    for kind, status in _STATUS:
        if isinstance(error, kind):
            return problem(status, str(error))
    log.error("a request failed", exc_info=error)
    return problem(500, "okm failed unexpectedly; the server's log says where")
