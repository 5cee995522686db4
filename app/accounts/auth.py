"""Who is asking. A route that takes `Researcher` is closed to strangers and checked for CSRF."""

from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from starlette.concurrency import run_in_threadpool

from app.accounts.models import CredentialKind, User
from app.accounts.service import user_with_token
from app.errors import Forbidden, NotSignedIn
from app.web import csrf

_Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


async def visitor(request: Request, bearer: _Bearer) -> User | None:
    user = None
    if bearer:
        user = await run_in_threadpool(user_with_token, bearer.credentials, CredentialKind.API)
    elif cookie := request.cookies.get(csrf.COOKIE):
        user = request.state.user = await run_in_threadpool(user_with_token, cookie, CredentialKind.BROWSER)
        if user:
            await csrf.check(request)
    request.state.user = user
    return user


Visitor = Annotated[User | None, Depends(visitor)]


async def researcher(user: Visitor) -> User:
    if user is None:
        raise NotSignedIn("Sign in, or send a valid API token as “Authorization: Bearer TOKEN”.")
    return user


Researcher = Annotated[User, Depends(researcher)]


async def admin(user: Researcher) -> User:
    if not user.is_admin:
        raise Forbidden("Only an admin can do this.")
    return user


Admin = Annotated[User, Depends(admin)]
