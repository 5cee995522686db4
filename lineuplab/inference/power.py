"""Detection rates by group, and power against effect size."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from lineuplab.errors import InputError
from lineuplab.inference.comparison import in_natural_order
from lineuplab.inference.pvalues import rate_interval
from lineuplab.inference.responses import Responses
from lineuplab.inference.scoring import Scores

if TYPE_CHECKING:
    import pandas as pd

MOST_POINTS = 10
MOST_CURVES = 6


@dataclass(frozen=True)
class Rate:
    successes: float
    trials: int

    @property
    def value(self) -> float:
        return self.successes / self.trials

    @property
    def interval(self) -> tuple[float, float]:
        return rate_interval(self.successes, self.trials)


@dataclass(frozen=True)
class PowerPoint:
    """Lineups with effects from `lowest` to `highest`, drawn at their median, `effect`."""

    effect: float
    lowest: float
    highest: float
    visual: Rate  # lineups with p ≤ 0.05
    detection: Rate  # answers that found the real panel
    conventional: float | None


def detection_by(responses: Responses, groups: pd.Series) -> dict[object, Rate]:
    """The share of answers with a pick of the real panel, in each group. A missing group is left out."""
    real = responses.table["true_panel"] > 0
    counts = responses.detected[real].groupby(groups[real]).agg(["sum", "size"])
    return {group: Rate(int(found), int(size)) for group, found, size in counts.itertuples()}


def power_curves(
    responses: Responses,
    scores: Scores,
    effect: str,
    *,
    by: str | None = None,
    conventional: Mapping[str, float] | None = None,
) -> dict[str, list[PowerPoint]]:
    """The share of real panels found significant at each effect size, for each level of `by`.

    `conventional` gives the conventional test's power for each lineup, where it is known.
    """
    import pandas as pd

    effect = responses.column(effect)
    tests = scores.tests()
    first_rows = responses.table.assign(**{effect: responses.numbers(effect)}).drop_duplicates("lineup")
    about = first_rows.set_index("lineup", drop=False).loc[list(tests)]
    lineups = pd.DataFrame(
        {
            "effect": about[effect],
            "curve": about[responses.column(by)].astype(str) if by else "",
            "significant": [test.significant for test in tests.values()],
            "detections": [test.detections for test in tests.values()],
            "evaluations": [test.evaluations for test in tests.values()],
            "conventional": pd.Series(conventional or {}, dtype=float).reindex(about.index),
        }
    ).dropna(subset="effect")
    if lineups["effect"].nunique() < 2:
        raise InputError(f"A power curve needs answered lineups with two or more numeric values of {effect}.")
    if (curves := lineups["curve"].nunique()) > MOST_CURVES:
        raise InputError(f"{by} has {curves:,} levels; at most {MOST_CURVES} curves can be drawn together.")
    return {
        level: _curve(lineups[lineups["curve"] == level]) for level in in_natural_order(set(lineups["curve"]))
    }


def _curve(lineups: pd.DataFrame) -> list[PowerPoint]:
    effects = lineups["effect"]
    bins = effects
    if effects.nunique() > MOST_POINTS:
        # No effect keeps a point of its own: there the "power" is the false-alarm rate.
        edges = np.quantile(effects[effects != 0], np.arange(1, MOST_POINTS - 1) / (MOST_POINTS - 1))
        bins = np.where(effects == 0, -1, np.searchsorted(edges, effects))
    points = [
        PowerPoint(
            effect=float(part["effect"].median()),
            lowest=float(part["effect"].min()),
            highest=float(part["effect"].max()),
            visual=Rate(int(part["significant"].sum()), len(part)),
            detection=Rate(float(part["detections"].sum()), int(part["evaluations"].sum())),
            conventional=float(part["conventional"].mean()) if part["conventional"].notna().all() else None,
        )
        for _, part in lineups.groupby(bins)
    ]
    return sorted(points, key=lambda point: point.effect)
