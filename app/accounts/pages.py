import re
from typing import Annotated

from fastapi import APIRouter, Depends, Form, Request, Response
from sqlalchemy import delete, select

from app import db
from app.accounts import service
from app.accounts.auth import Researcher
from app.accounts.models import Credential, CredentialKind, User
from app.errors import Forbidden
from app.orm import digest
from app.web import csrf
from app.web.responses import page, redirect
from app.web.text import Title
from app.web.throttle import client_address

router = APIRouter()
Field = Annotated[str, Form()]


def _sign_in(request: Request, user: User, path: str = "/", notice: str | None = None) -> Response:
    token = db.write_urgently(lambda session: service.issue_token(session, user, CredentialKind.BROWSER))
    is_ours = re.fullmatch(r"/(?!/)[\w/?=&%.+-]*", path)
    response = redirect(path if is_ours else "/", notice=notice)
    csrf.set_cookie(request, response, csrf.COOKIE, token, seconds=csrf.COOKIE_DAYS * 86400)
    return response


@router.get("/login")
def login_page(request: Request, next: str = "/") -> Response:
    with db.read() as session:
        return page(request, "accounts/login.html", next=next, has_admin=service.has_admin(session))


@router.post("/login", dependencies=[Depends(csrf.check)])
def login(request: Request, email: Field, password: Field, next: Field = "/") -> Response:
    return _sign_in(request, service.check_password(email, password, client_address(request)), next)


@router.post("/logout")
def logout(request: Request, _user: Researcher) -> Response:
    with db.write() as session:
        token_hash = digest(request.cookies.get(csrf.COOKIE, ""))
        session.execute(delete(Credential).where(Credential.token_hash == token_hash))
    return redirect("/login")


@router.get("/welcome/{token}")
def welcome_page(request: Request, token: str) -> Response:
    with db.read() as session:
        invitation = service.find_invitation(session, token)
    return page(request, "accounts/welcome.html", invitation=invitation, token=token)


@router.post("/welcome/{token}", dependencies=[Depends(csrf.check)])
def accept_invitation(request: Request, token: str, password: Field, email: Field = "") -> Response:
    with db.read() as session:
        service.find_invitation(session, token)
    password_hash = service.hash_password(password)
    with db.write() as session:
        user = service.accept_invitation(session, token, email, password_hash)
    return _sign_in(request, user)


@router.get("/account")
def account_page(request: Request, user: Researcher) -> Response:
    return _account(request, user)


def _account(request: Request, user: User, new_token: str | None = None) -> Response:
    with db.read() as session:
        own = select(Credential).where(Credential.user_id == user.id, Credential.kind == CredentialKind.API)
        tokens = session.scalars(own.order_by(Credential.created_at)).all()
    return page(request, "accounts/account.html", tokens=tokens, new_token=new_token)


@router.post("/account/password")
def change_password(request: Request, user: Researcher, current: Field, password: Field) -> Response:
    try:
        service.check_password(user.email, current, client_address(request))
    except Forbidden:
        raise Forbidden("That is not your current password.", field="current") from None
    password_hash = service.hash_password(password)
    with db.write() as session:
        service.set_password(session, user, password_hash)
    return _sign_in(request, user, "/account", "Your password is changed, and other browsers are signed out.")


@router.post("/account/tokens")
def add_token(request: Request, user: Researcher, label: Annotated[Title, Form()]) -> Response:
    with db.write() as session:
        token = service.issue_token(session, user, CredentialKind.API, label)
    return _account(request, user, token)


@router.post("/account/tokens/{token_id}/revoke")
def revoke_token(user: Researcher, token_id: str) -> Response:
    with db.write() as session:
        session.execute(delete(Credential).where(Credential.id == token_id, Credential.user_id == user.id))
    return redirect("/account", notice="The token no longer works.")
