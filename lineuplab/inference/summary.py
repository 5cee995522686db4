"""The JSON that `lineuplab score` prints and the API returns."""

from collections.abc import Mapping
from typing import Self

from pydantic import BaseModel, Field

from lineuplab.inference.alpha import AlphaEstimate, Source
from lineuplab.inference.scoring import Score, Scores


class Numbers(BaseModel):
    evaluations: int
    detections: float | None = Field(description="Null for a Rorschach lineup.")
    alpha: float
    p_value: float | None = Field(description="Beta-binomial. Null with no real panel or no evaluation.")
    p_binomial: float | None
    p_rank: float | None
    p_holm: float | None = Field(description="Null for a pooled lineup, whose pool has it.")
    panels: int
    rate: float | None
    rate_interval: tuple[float, float] | None


# Bases of their own put the names before the numbers in the JSON.
class _Lineup(BaseModel):
    lineup: str


class _Pool(BaseModel):
    pool: str
    lineups: list[str]


class LineupNumbers(Numbers, _Lineup):
    pool: str | None


class PoolNumbers(Numbers, _Pool):
    pass


class Summary(BaseModel):
    lineups: list[LineupNumbers]
    pools: list[PoolNumbers]
    alpha_source: Source
    alpha_estimate: AlphaEstimate | None

    @classmethod
    def of(cls, scores: Scores, lineups: Mapping[str, Score] | None = None) -> Self:
        """`lineups` may add lineups that nobody has answered."""
        pools = {name: pool.name for name, pool in scores.pool_of().items()}
        return cls(
            lineups=[
                LineupNumbers(lineup=name, pool=pools.get(name), **vars(score))
                for name, score in (lineups or scores.lineups).items()
            ],
            pools=[
                PoolNumbers(pool=pool.name, lineups=pool.lineups, **vars(pool.score)) for pool in scores.pools
            ],
            alpha_source=scores.alpha.source,
            alpha_estimate=scores.alpha.estimate,
        )
