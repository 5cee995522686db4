import random
import secrets
from datetime import datetime
from typing import Any, Literal

from sqlalchemy import CheckConstraint, Dialect, ForeignKey, Index, Text, TypeDecorator
from sqlalchemy.orm import Mapped, mapped_column, relationship

from app.lineups.models import Lineup
from app.orm import Base, CreatedAt, PublicId, new_id
from app.studies.design import Design, parse_design

# No two of these look alike on a projector, and they spell no words.
CODE_ALPHABET = "CDFHJKMNPRTWXY3479"
CODE_LENGTH = 6

Role = Literal["main", "practice", "easy"]


def new_code() -> str:
    return "".join(secrets.choice(CODE_ALPHABET) for _ in range(CODE_LENGTH))


class DesignJson(TypeDecorator[Design]):
    impl = Text
    cache_ok = True

    def process_bind_param(self, value: Design | None, dialect: Dialect) -> str | None:
        return None if value is None else value.model_dump_json()

    def process_result_value(self, value: Any, dialect: Dialect) -> Design | None:
        return None if value is None else parse_design(value)


class Study(Base):
    __tablename__ = "studies"
    __table_args__ = (
        CheckConstraint("status IN ('draft', 'open', 'paused', 'closed')", name="status"),
        CheckConstraint("stage IN ('lobby', 'voting', 'votes', 'revealed', 'finished')", name="stage"),
        CheckConstraint("alpha > 0", name="alpha"),
    )

    id: Mapped[PublicId]
    owner_id: Mapped[str] = mapped_column(ForeignKey("users.id"), index=True)
    title: Mapped[str]
    code: Mapped[str] = mapped_column(unique=True, insert_default=new_code)
    # In the link and the QR code: too long to guess, so whoever has it is never throttled.
    link_key: Mapped[str] = mapped_column(insert_default=new_id)
    status: Mapped[str] = mapped_column(default="draft")
    design: Mapped[Design] = mapped_column(DesignJson, default=Design())
    # Set by the researcher in place of the default rule. Part of the analysis, so never frozen.
    alpha: Mapped[float | None]
    # Its answers were collected elsewhere.
    uploaded: Mapped[bool] = mapped_column(default=False)
    live: Mapped[bool] = mapped_column(default=False)
    stage: Mapped[str] = mapped_column(default="lobby")
    # The `sequence` of the lineup that a class is on.
    stage_sequence: Mapped[int] = mapped_column(default=1)
    stage_version: Mapped[int] = mapped_column(default=0)
    voting_ends_at: Mapped[datetime | None]
    created_at: Mapped[CreatedAt]
    opened_at: Mapped[datetime | None]
    closed_at: Mapped[datetime | None]


class StudyLineup(Base):
    __tablename__ = "study_lineups"
    __table_args__ = (
        CheckConstraint("role IN ('main', 'practice', 'easy')", name="role"),
        CheckConstraint("coverage >= 0", name="coverage"),
        Index("ix_study_lineups_least_covered", "study_id", "role", "coverage", "lot"),
    )

    study_id: Mapped[str] = mapped_column(ForeignKey("studies.id", ondelete="CASCADE"), primary_key=True)
    lineup_id: Mapped[str] = mapped_column(ForeignKey("lineups.id"), primary_key=True, index=True)
    role: Mapped[str] = mapped_column(default="main")
    # From 1, without gaps: the order of a class.
    sequence: Mapped[int]
    # Trials that count towards the target: answered, or reserved. Not kept for a class.
    coverage: Mapped[int] = mapped_column(default=0)
    # Breaks ties in coverage at random, and is drawn again whenever the lineup is given out.
    lot: Mapped[float] = mapped_column(insert_default=random.random)

    lineup: Mapped[Lineup] = relationship(lazy="joined", innerjoin=True)


class Colleague(Base):
    __tablename__ = "colleagues"
    __table_args__ = (CheckConstraint("access IN ('viewer', 'editor')", name="access"),)

    study_id: Mapped[str] = mapped_column(ForeignKey("studies.id", ondelete="CASCADE"), primary_key=True)
    user_id: Mapped[str] = mapped_column(ForeignKey("users.id"), primary_key=True, index=True)
    access: Mapped[str]
