from datetime import datetime
from enum import StrEnum, auto

from sqlalchemy import CheckConstraint, ForeignKey
from sqlalchemy.orm import Mapped, mapped_column

from app.orm import Base, CreatedAt, EnumText, PublicId


class CredentialKind(StrEnum):
    BROWSER = auto()
    API = auto()


class InvitationKind(StrEnum):
    OWNER = auto()
    INVITE = auto()
    RESET = auto()


class User(Base):
    __tablename__ = "users"

    id: Mapped[PublicId]
    email: Mapped[str] = mapped_column(unique=True)
    password_hash: Mapped[str]
    is_admin: Mapped[bool] = mapped_column(default=False)
    disabled: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[CreatedAt]


class Credential(Base):
    """A signed-in browser or an API token."""

    __tablename__ = "credentials"
    __table_args__ = (CheckConstraint("kind IN ('browser', 'api')", name="kind"),)

    id: Mapped[PublicId]
    user_id: Mapped[str] = mapped_column(ForeignKey("users.id", ondelete="CASCADE"), index=True)
    kind: Mapped[CredentialKind] = mapped_column(EnumText(CredentialKind))
    token_hash: Mapped[str] = mapped_column(unique=True)
    label: Mapped[str] = mapped_column(default="")
    created_at: Mapped[CreatedAt]
    expires_at: Mapped[datetime | None]


class Invitation(Base):
    """A one-time link that sets a password: for the owner, a new colleague, or after a reset."""

    __tablename__ = "invitations"
    __table_args__ = (CheckConstraint("kind IN ('owner', 'invite', 'reset')", name="kind"),)

    token_hash: Mapped[str] = mapped_column(primary_key=True)
    kind: Mapped[InvitationKind] = mapped_column(EnumText(InvitationKind))
    email: Mapped[str | None]
    is_admin: Mapped[bool]
    expires_at: Mapped[datetime]


class AuditEvent(Base):
    """Has no key to the study, so that the record outlives it."""

    __tablename__ = "audit_events"

    id: Mapped[int] = mapped_column(primary_key=True)
    user_id: Mapped[str | None] = mapped_column(ForeignKey("users.id"))
    study_id: Mapped[str | None] = mapped_column(index=True)
    action: Mapped[str]
    detail: Mapped[str]
    # A researcher's words about a person: only for the study's editors, and erased with that person.
    private_note: Mapped[str | None]
    created_at: Mapped[CreatedAt]
