"""Every error becomes one message that names the cause: JSON for programs, a page for people."""

import logging

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from pydantic import BaseModel, ValidationError
from sqlalchemy import exc
from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import MAX_BODY_SIZE_SCOPE_KEY
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app import disk
from app.errors import NotSignedIn, Refusal
from app.web.middleware import DEFAULT_HEADERS
from app.web.responses import page, redirect
from app.web.urls import url
from lineuplab.errors import InputError, explain

_UNITS = {"GB": 2**30, "MB": 2**20, "KB": 2**10, "bytes": 1}

_log = logging.getLogger(__name__)


class Problem(BaseModel):
    detail: str
    field: str | None = None


def _answer(
    request: Request, status: int, detail: str, field: str | None = None, **extra: object
) -> Response:
    if _wants_page(request):
        return page(request, "error.html", status=status, code=status, detail=detail)
    headers = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "60"}, 503: {"Retry-After": "2"}}
    return JSONResponse({"detail": detail, "field": field, **extra}, status, headers.get(status))


def _wants_page(request: Request) -> bool:
    return not request.scope["path"].startswith(url("/api/")) and "x-form" not in request.headers


def _invalid_request(error: RequestValidationError) -> InputError:
    problem = error.errors()[0]
    if problem["type"] == "json_invalid":
        return InputError("The body is not valid JSON.")
    if "Expected UploadFile" in problem["msg"]:
        problem = problem | {"msg": "Choose a file."}
    return explain([problem | {"loc": problem["loc"][1:]}])


async def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, RequestValidationError):
        error = _invalid_request(error)
    elif isinstance(error, ValidationError):
        # A form shows one fault at a time, beside its field.
        error = explain(error.errors()[:1] if "x-form" in request.headers else error)
    match error:
        case NotSignedIn() if _wants_page(request):
            here = request.scope["path"].removeprefix(url("")) + "?" + request.url.query
            return redirect("/login", next=here.rstrip("?") if request.method == "GET" else None)
        case Refusal():
            return _answer(request, error.status, str(error), error.field, **error.extra)
        case InputError():
            return _answer(request, 422, str(error), error.field)
        case _ if disk.is_to_blame(error):
            _log.error("The disk is full: %s", getattr(error, "orig", error))
            return _answer(request, 503, disk.FULL)
        case HTTPException():
            detail = "There is nothing at this address." if error.status_code == 404 else error.detail
            response = _answer(request, error.status_code, detail)
            response.headers.update(error.headers or {})
            return response
        case exc.DataError() | OverflowError() | UnicodeEncodeError():
            return _answer(request, 422, "The request holds a character or a number that cannot be stored.")
        case exc.IntegrityError():
            return _answer(request, 409, "That clashes with a change made a moment ago. Nothing was saved.")
        case _:
            _log.error("The database is unavailable: %s", getattr(error, "orig", error))
            return _answer(request, 503, "The database is unavailable. Try again in a moment.")


async def _apologise(request: Request, error: Exception) -> Response:
    if disk.is_to_blame(error):
        return _answer_outside(request, 503, disk.FULL)
    return _answer_outside(request, 500, "The server failed at this request. Its log has the details.")


def _answer_outside(request: Request, status: int, detail: str, **extra: object) -> Response:
    """For where no middleware of ours will see the response."""
    response = _answer(request, status, detail, None, **extra)
    response.raw_headers.extend(DEFAULT_HEADERS.items())
    return response


def _too_large(scope: Scope) -> Response:
    limit = scope[MAX_BODY_SIZE_SCOPE_KEY]
    unit, size = next((unit, size) for unit, size in _UNITS.items() if limit >= size)
    detail = f"The request is too large: the limit here is {limit // size:,} {unit}."
    return _answer_outside(Request(scope), 413, detail, limit_bytes=limit)


def naming_limits(app: ASGIApp) -> ASGIApp:
    """Starlette refuses an oversized body in plain text, outside every handler and middleware."""

    async def wrapped(scope: Scope, receive: Receive, send: Send) -> None:
        is_refused = False

        async def send_or_refuse(message: Message) -> None:
            nonlocal is_refused
            if message.get("status") == 413:
                is_refused = True
                await _too_large(scope)(scope, receive, send)
            elif not is_refused:
                await send(message)

        await app(scope, receive, send_or_refuse)

    return wrapped


def install(app: FastAPI) -> None:
    for kind in (
        InputError,
        ValidationError,
        RequestValidationError,
        HTTPException,
        OverflowError,
        UnicodeEncodeError,
        exc.DataError,
        exc.IntegrityError,
        exc.OperationalError,
        exc.InterfaceError,
        exc.TimeoutError,
    ):
        app.add_exception_handler(kind, _refuse)
    app.add_exception_handler(Exception, _apologise)
