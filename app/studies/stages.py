"""The stages of a class, and their order. Only `transitions` takes a class from one to another."""

from datetime import datetime
from enum import StrEnum, auto
from typing import NamedTuple

from app.orm import now


class Move(StrEnum):
    """What a teacher can ask for."""

    VOTES = auto()
    REVEALED = auto()
    NEXT = auto()


class Stage(StrEnum):
    LOBBY = auto()
    VOTING = auto()
    VOTES = auto()
    REVEALED = auto()
    FINISHED = auto()

    @property
    def shows_lineup(self) -> bool:
        return self in (Stage.VOTING, Stage.VOTES, Stage.REVEALED)

    @property
    def shows_votes(self) -> bool:
        return self in (Stage.VOTES, Stage.REVEALED)

    @property
    def shows_answer(self) -> bool:
        return self == Stage.REVEALED

    @property
    def next_move(self) -> Move | None:
        moves = {Stage.VOTING: Move.VOTES, Stage.VOTES: Move.REVEALED, Stage.FINISHED: None}
        return moves.get(self, Move.NEXT)


class Moment(NamedTuple):
    """Where a class is. `number` is the lineup that it is on, and each change raises `version`."""

    version: int
    stage: Stage
    number: int
    voting_ends_at: datetime | None = None

    @property
    def is_voting(self) -> bool:
        return self.stage == Stage.VOTING and (self.voting_ends_at is None or now() < self.voting_ends_at)

    @property
    def is_overdue(self) -> bool:
        return self.stage == Stage.VOTING and not self.is_voting

    @property
    def seconds_left(self) -> float | None:
        """A duration, since a phone's clock may be wrong."""
        if self.stage != Stage.VOTING or self.voting_ends_at is None:
            return None
        return round(max((self.voting_ends_at - now()).total_seconds(), 0), 2)

    def has_shown(self, number: int) -> bool:
        return self.stage != Stage.LOBBY and number <= self.number

    def following(self) -> "Moment":
        """The next one, unless the class ends instead."""
        stage = {Stage.VOTING: Stage.VOTES, Stage.VOTES: Stage.REVEALED}.get(self.stage, Stage.VOTING)
        number = self.number + 1 if self.stage == Stage.REVEALED else self.number
        return Moment(self.version + 1, stage, number)
