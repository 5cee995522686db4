"""The browser's cookie, and the token that proves a form came from one of our pages."""

import secrets

from starlette.requests import Request
from starlette.responses import Response

from app.errors import Forbidden
from app.orm import digest
from app.settings import settings
from app.web.urls import url

COOKIE = "lineuplab_session"
COOKIE_DAYS = 14


def set_cookie(request: Request, response: Response, name: str, value: str, *, seconds: int) -> None:
    secure = (settings().public_url or request.url.scheme).startswith("https")
    response.set_cookie(name, value, seconds, path=url("/"), secure=secure, httponly=True, samesite="lax")


def token_for(cookie: str) -> str:
    return digest(f"csrf:{cookie}")


async def check(request: Request) -> None:
    if request.method in ("GET", "HEAD"):
        return
    sent = request.headers.get("x-csrf-token") or (await request.form()).get("csrf")
    cookie = request.cookies.get(COOKIE)
    if not (
        cookie and isinstance(sent, str) and secrets.compare_digest(sent.encode(), token_for(cookie).encode())
    ):
        raise Forbidden("This form has expired, or came from another site. Reload the page and try again.")
