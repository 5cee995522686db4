"""A study's settings. `fields` says which of them can still change once it is open."""

from functools import lru_cache
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator

from app.studies.recruiters import Recruiter
from app.studies.texts import DEFAULT_TEXTS, check_replacements
from app.web.text import Line, Prose, Title

MAX_TRIALS_PER_WITNESS = 500


def _distinct(options: list[str]) -> list[str]:
    if repeated := [option for option in options if options.count(option) > 1]:
        raise ValueError(f"“{repeated[0]}” is listed twice")
    return options


def _as_set(ids: list[str]) -> list[str]:
    return sorted(set(ids))


Options = Annotated[list[Title], Field(max_length=30), AfterValidator(_distinct)]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Question(_Part):
    """A background question. Without options, it takes free text."""

    label: Title
    options: Options = []
    required: bool = True
    screen_out: Options = Field([], description="Options that end the study for this witness.")

    @model_validator(mode="after")
    def _screens_on_its_options(self) -> Self:
        if unknown := [option for option in self.screen_out if option not in self.options]:
            raise ValueError(f"“{unknown[0]}” is not among the options of “{self.label}”")
        return self


class ExclusionRules(_Part):
    """Who is left out of the analysis. None of these changes a witness's ending, or their pay."""

    failed_checks: int | None = Field(1, ge=1, le=20, description="Failing this many attention checks.")
    missed_easy: int | None = Field(None, ge=1, le=50, description="Missing this many easy lineups.")
    median_seconds: float | None = Field(None, gt=0, le=600, description="A median time below this.")
    unfinished: bool = Field(False, description="Leaving before the end.")


class Design(_Part):
    lineups_per_witness: int | None = Field(None, ge=1, le=MAX_TRIALS_PER_WITNESS)
    target_evaluations: int | None = Field(None, ge=1, le=100_000)
    shuffle_panels: bool = True
    allow_repeats: bool = Field(False, description="A witness may meet the same data more than once.")
    reservation_minutes: int = Field(30, ge=1, le=10_080)

    min_width: int = Field(0, ge=0, le=4000)
    min_height: int = Field(0, ge=0, le=4000)
    consent: Prose = ""
    instructions: Prose = ""
    names: Literal["off", "optional", "required"] = "off"
    questions: list[Question] = Field([], max_length=30)
    practice_pass_mark: int = Field(0, ge=0, le=50, description="Practice lineups to get right.")
    practice_tries: int = Field(2, ge=2, le=10)
    attention_checks: int = Field(0, ge=0, le=20)
    minutes: int = Field(10, ge=1, le=600, description="How long the study takes.")
    debrief: Prose = ""

    max_picks: int = Field(1, ge=1, le=99)
    allow_cannot_tell: bool = False
    reasons: Options = []
    ask_comment: bool = False
    confidence: Options = Field([], description="The words of the scale, from least sure to most.")
    feedback: bool = Field(False, description="Show the real panel after each answer, as for homework.")

    exclusion: ExclusionRules = ExclusionRules()
    recruiter: Recruiter = Recruiter()
    earlier_studies: Annotated[list[Title], AfterValidator(_as_set)] = Field(
        [], max_length=100, description="Ids of studies whose witnesses are turned away, by recruiter id."
    )
    language: str = Field("en", pattern=r"^[A-Za-z]{2,3}(-[A-Za-z0-9]{2,8}){0,3}$")
    texts: Annotated[dict[str, Line], AfterValidator(check_replacements)] = {}

    leaderboard: bool = False
    timer_seconds: int | None = Field(None, ge=5, le=3600)
    teacher_notes: Prose = ""

    @model_validator(mode="after")
    def _questions_differ(self) -> Self:
        _distinct([question.label for question in self.questions])
        return self

    def max_picks_among(self, panels: int) -> int:
        return min(self.max_picks, panels - 1)

    @property
    def all_texts(self) -> dict[str, str]:
        return DEFAULT_TEXTS | self.texts

    @property
    def failed_checks_to_end(self) -> int:
        """Prolific's rule for rejection."""
        return 1 if self.minutes < 5 else 2

    @property
    def failed_checks_to_exclude(self) -> int:
        """Whoever is sent away is excluded too, whatever the study's own rule."""
        return min(self.exclusion.failed_checks or self.failed_checks_to_end, self.failed_checks_to_end)


@lru_cache(maxsize=256)
def parse_design(stored: str) -> Design:
    """Cached, since every request from a witness needs it."""
    return Design.model_validate_json(stored)
