from datetime import datetime
from enum import StrEnum, auto

from sqlalchemy import CheckConstraint, ForeignKey, Index, UniqueConstraint
from sqlalchemy.orm import Mapped, mapped_column, relationship

from app.orm import Base, CreatedAt, EnumText, new_id, now
from app.studies.endings import EndingKind


class ExcludedBy(StrEnum):
    RULE = auto()
    UNFINISHED = auto()
    RESEARCHER = auto()


class TrialKind(StrEnum):
    MAIN = auto()
    PRACTICE = auto()
    EASY = auto()
    CHECK = auto()


class Witness(Base):
    __tablename__ = "witnesses"
    __table_args__ = (
        UniqueConstraint("study_id", "external_hash", name="uq_witnesses_one_for_each_recruiter_id"),
        UniqueConstraint("study_id", "label"),
        CheckConstraint("excluded_by IN ('rule', 'unfinished', 'researcher')", name="excluded_by"),
        CheckConstraint("(excluded_by IS NULL) = (excluded_reason IS NULL)", name="exclusion_has_a_reason"),
        Index("ix_witnesses_reservations", "study_id", "holding", "last_seen_at"),
        {"sqlite_autoincrement": True},
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    study_id: Mapped[str] = mapped_column(ForeignKey("studies.id", ondelete="CASCADE"))
    # The pseudonym on pages and in exports.
    label: Mapped[str] = mapped_column(insert_default=new_id)
    token_hash: Mapped[str | None] = mapped_column(unique=True)
    external_id: Mapped[str | None]
    # Outlives a withdrawal or an erasure, so that the id still cannot take part twice.
    external_hash: Mapped[str | None]
    resume_hash: Mapped[str | None]
    nickname: Mapped[str | None]
    # Kept only so that the teacher can undo its removal.
    removed_nickname: Mapped[str | None]
    preview: Mapped[bool] = mapped_column(default=False)
    # None until the background questions are answered.
    background: Mapped[dict[str, str] | None]
    # The `practice_try` and the `sequence` of the trial to answer next. Unused in a class.
    practice_try: Mapped[int] = mapped_column(default=0, server_default="0")
    cursor: Mapped[int] = mapped_column(default=1)
    # The study's version when they were last told their next step, which their next answer is given under.
    study_version: Mapped[int] = mapped_column(default=1, server_default="1")
    # Whether the unanswered trials are reserved.
    holding: Mapped[bool] = mapped_column(default=False)
    ending: Mapped[EndingKind | None] = mapped_column(EnumText(EndingKind))
    excluded_by: Mapped[ExcludedBy | None] = mapped_column(EnumText(ExcludedBy))
    excluded_reason: Mapped[str | None]
    # A researcher undid an exclusion, so the rules leave this witness alone.
    reinstated: Mapped[bool] = mapped_column(default=False)
    created_at: Mapped[CreatedAt]
    last_seen_at: Mapped[datetime] = mapped_column(insert_default=now)
    ended_at: Mapped[datetime | None]

    def reason_shown(self, *, identified: bool) -> str | None:
        """A researcher's own words may say who this is, so they go only to those who may know."""
        return self.excluded_reason if identified or self.excluded_by != ExcludedBy.RESEARCHER else None


class Trial(Base):
    __tablename__ = "trials"
    __table_args__ = (
        UniqueConstraint("witness_id", "sequence", "practice_try"),
        UniqueConstraint("witness_id", "data_key", name="uq_trials_nobody_meets_the_same_data_twice"),
        CheckConstraint("kind IN ('main', 'practice', 'easy', 'check')", name="kind"),
        CheckConstraint("(kind = 'check') = (instructed_panel IS NOT NULL)", name="check_has_an_instruction"),
        CheckConstraint("(kind = 'practice') = (practice_try > 0)", name="practice_has_a_try"),
        Index(None, "study_id", "lineup_id"),
        # A browser that holds an old trial's image must never meet its id again.
        {"sqlite_autoincrement": True},
    )

    id: Mapped[int] = mapped_column(primary_key=True)
    study_id: Mapped[str] = mapped_column(ForeignKey("studies.id", ondelete="CASCADE"))
    witness_id: Mapped[int] = mapped_column(ForeignKey("witnesses.id", ondelete="CASCADE"))
    # Cascades only to previews: a lineup cannot be deleted while it is in a study.
    lineup_id: Mapped[str] = mapped_column(ForeignKey("lineups.id", ondelete="CASCADE"), index=True)
    kind: Mapped[TrialKind] = mapped_column(EnumText(TrialKind), default=TrialKind.MAIN)
    # Which try at the practice it is part of, from 1. The study itself is 0.
    practice_try: Mapped[int] = mapped_column(default=0, server_default="0")
    # The order on screen, from 1 in each try and in the study itself.
    sequence: Mapped[int]
    # None where the design repeats data on purpose.
    data_key: Mapped[str | None]
    # The underlying panel at each place on screen. None if not shuffled.
    panel_order: Mapped[list[int] | None]
    instructed_panel: Mapped[int | None]
    # Whether it is included in its lineup's `coverage`.
    covers: Mapped[bool] = mapped_column(default=False)

    answer: Mapped["Answer | None"] = relationship(cascade="all, delete-orphan", passive_deletes=True)


class Answer(Base):
    """Keyed by its trial, so the database keeps the first answer and no other."""

    __tablename__ = "answers"

    trial_id: Mapped[int] = mapped_column(ForeignKey("trials.id", ondelete="CASCADE"), primary_key=True)
    # Underlying panels, and the same picks as numbered on screen. Empty is "cannot tell".
    picks: Mapped[list[int]]
    screen_picks: Mapped[list[int]]
    reasons: Mapped[list[str] | None]
    comment: Mapped[str | None]
    # A place on the design's scale, from 1.
    confidence: Mapped[int | None]
    seconds: Mapped[float | None]
    hidden_seconds: Mapped[float | None]
    viewport_width: Mapped[int | None]
    viewport_height: Mapped[int | None]
    study_version: Mapped[int] = mapped_column(default=1, server_default="1")
    created_at: Mapped[CreatedAt]


# With Trial joined to Witness: the trials whose answers enter the analysis.
COUNTS = (Trial.kind == TrialKind.MAIN) & ~Witness.preview & Witness.excluded_by.is_(None)
