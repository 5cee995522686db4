"""A lineup as the API describes it."""

from datetime import datetime

from pydantic import BaseModel, ConfigDict, Field

from app.lineups.models import Lineup, LineupStatus


class LineupState(BaseModel):
    """Holds nothing that depends on the real panel's position."""

    model_config = ConfigDict(from_attributes=True)

    id: str
    status: LineupStatus
    progress: float = 1
    error: str | None = None
    title: str
    question: str
    hypothesis: str
    notes: list[str]
    credit: str
    simulated: bool
    factors: dict[str, str]
    panels: int
    rorschach: bool
    columns: int | None = Field(description="Tiles across the image.")
    regions: list[list[float]] | None = Field(description="For an uncut image: left, top, width and height.")
    dataset_id: str | None
    batch_id: str | None
    data_key: str = Field(description="Equal for lineups of the same data.")
    pool_key: str | None = Field(description="Equal for lineups with the same real panel.")
    created_at: datetime


def state_of(lineup: Lineup) -> LineupState:
    state = LineupState.model_validate(lineup)
    if not lineup.ready and lineup.job:
        state.progress, state.error = lineup.job.progress, lineup.job.error
    return state
