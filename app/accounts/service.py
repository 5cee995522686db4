"""Accounts, passwords, tokens and invitations."""

import re
import secrets
import threading
from datetime import timedelta
from functools import cache

from pwdlib import PasswordHash
from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from app import db
from app.accounts import audit
from app.accounts.models import Credential, CredentialKind, Invitation, InvitationKind, User
from app.errors import Conflict, Forbidden, NotFound, TooMany
from app.orm import digest, now
from app.web.csrf import COOKIE_DAYS
from app.web.throttle import Throttle
from lineuplab.errors import InputError

MIN_PASSWORD_LENGTH = 8
INVITATION_DAYS = 7

passwords = PasswordHash.recommended()
# Each Argon2 hash takes 64 MB, so a burst of log-ins takes turns.
_hashing = threading.Semaphore(2)
_tries_from_address = Throttle("login-pair", "5 per 5 minutes")
_tries_at_account = Throttle("login-account", "50 per hour")
_failures_from_address = Throttle("login-address", "100 per 15 minutes")


def clean_email(email: str) -> str:
    email = email.strip().lower()
    if len(email) > 254 or not email.isprintable() or not re.fullmatch(r"[^@\s]+@[^@\s]+", email):
        raise InputError(f"{email[:80]!r} is not an email address.", field="email")
    return email


def hash_password(password: str) -> str:
    """Slow: call it outside a transaction."""
    if not MIN_PASSWORD_LENGTH <= len(password) <= 1000:
        raise InputError(f"A password needs {MIN_PASSWORD_LENGTH} to 1,000 characters.", field="password")
    with _hashing:
        return passwords.hash(password)


def find_user(session: Session, email: str) -> User | None:
    return session.scalar(select(User).where(User.email == clean_email(email)))


def require_user(session: Session, email: str) -> User:
    user = find_user(session, email)
    if user is None:
        raise NotFound(f"There is no account for {email}. An admin can invite them.", field="email")
    return user


def has_admin(session: Session) -> bool:
    return session.scalar(select(User.id).where(User.is_admin).limit(1)) is not None


def add_user(session: Session, email: str, password_hash: str, *, admin: bool = False) -> User:
    if find_user(session, email):
        raise Conflict(f"There is already an account for {email}.", field="email")
    user = User(email=clean_email(email), password_hash=password_hash, is_admin=admin)
    session.add(user)
    session.flush()
    return user


@cache
def _hash_of_nothing() -> str:
    return passwords.hash(secrets.token_urlsafe())


def check_password(email: str, password: str, address: str) -> User:
    email = clean_email(email)
    # Counted before the check, so that parallel guesses cannot slip past the limit.
    if (
        _failures_from_address.is_spent(address)
        or not _tries_from_address.spend(email, address)
        or not _tries_at_account.spend(email)
    ):
        raise TooMany("Too many wrong passwords. Wait a few minutes, then try again.", field="password")
    with db.read() as session:
        user = find_user(session, email)
    with _hashing:
        # An unknown address takes as long as a wrong password.
        matches = passwords.verify(password, user.password_hash if user else _hash_of_nothing())
    if user is None or not matches:
        _failures_from_address.spend(address)
        raise Forbidden("The email address or the password is wrong.", field="password")
    if user.disabled:
        raise Forbidden("This account is disabled. Ask an admin.", field="email")
    _tries_from_address.forget(email, address)
    _tries_at_account.forget(email)
    return user


def issue_token(session: Session, user: User, kind: CredentialKind, label: str = "") -> str:
    session.execute(delete(Credential).where(Credential.expires_at < now()))
    token = "llab_" + secrets.token_urlsafe(32)
    expires_at = now() + timedelta(days=COOKIE_DAYS) if kind == CredentialKind.BROWSER else None
    session.add(
        Credential(user_id=user.id, kind=kind, token_hash=digest(token), label=label, expires_at=expires_at)
    )
    return token


def user_with_token(token: str, kind: CredentialKind) -> User | None:
    with db.read() as session:
        return session.scalar(
            select(User)
            .join(Credential)
            .where(Credential.token_hash == digest(token), Credential.kind == kind, ~User.disabled)
            .where(Credential.expires_at.is_(None) | (Credential.expires_at > now()))
        )


def set_password(session: Session, user: User, password_hash: str) -> None:
    """Signs every browser out."""
    session.get_one(User, user.id).password_hash = password_hash
    session.execute(
        delete(Credential).where(Credential.user_id == user.id, Credential.kind == CredentialKind.BROWSER)
    )


def invite(session: Session, kind: InvitationKind, email: str | None = None, *, admin: bool = False) -> str:
    """A one-time link's path. It replaces any earlier link for the same person."""
    if email is not None:
        email = clean_email(email)
        if kind == InvitationKind.INVITE and find_user(session, email):
            raise Conflict(f"There is already an account for {email}.", field="email")
        session.execute(delete(Invitation).where(Invitation.email == email))
    token = secrets.token_urlsafe(24)
    expires_at = now() + timedelta(days=INVITATION_DAYS)
    session.add(
        Invitation(token_hash=digest(token), kind=kind, email=email, is_admin=admin, expires_at=expires_at)
    )
    return f"/welcome/{token}"


def revoke_link(session: Session, admin: User, email: str) -> None:
    """An invitation, or a link that resets a password."""
    unused = delete(Invitation).where(Invitation.email == clean_email(email))
    if session.scalar(unused.returning(Invitation.kind)) is None:
        raise Conflict(f"The link for {email} has been used or revoked already.")
    audit.record(session, admin, "revoke link", email)


def find_invitation(session: Session, token: str) -> Invitation:
    invitation = session.get(Invitation, digest(token), with_for_update=True)
    if (
        invitation is None
        or invitation.expires_at < now()
        or (invitation.kind == InvitationKind.OWNER and has_admin(session))
    ):
        raise NotFound("This link has been used or has expired. Sign in, or ask an admin for a new one.")
    return invitation


def accept_invitation(session: Session, token: str, email: str, password_hash: str) -> User:
    invitation = find_invitation(session, token)
    email = invitation.email or email
    if invitation.kind == InvitationKind.RESET:
        user = require_user(session, email)
        set_password(session, user, password_hash)
        # Whoever made the reset necessary may have made tokens too.
        session.execute(delete(Credential).where(Credential.user_id == user.id))
    else:
        user = add_user(session, email, password_hash, admin=invitation.is_admin)
    session.delete(invitation)
    return user


def set_disabled(session: Session, admin: User, user: User, disabled: bool) -> None:
    if user.id == admin.id:
        raise Conflict("You cannot disable your own account.")
    user.disabled = disabled
    audit.record(session, admin, "disable" if disabled else "enable", user.email)
