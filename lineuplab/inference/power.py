"""Detection rates by group, and power against effect size."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from lineuplab.aliases import Floats
from lineuplab.errors import InputError
from lineuplab.inference.pvalues import rate_interval
from lineuplab.inference.responses import Responses
from lineuplab.inference.scoring import Scores
from lineuplab.natural_order import natural_order

if TYPE_CHECKING:
    import pandas as pd

MAX_POINTS = 10
MAX_CURVES = 6


@dataclass(frozen=True)
class Rate:
    """Trials that share a lineup or a data set tell only as much as `worth` independent ones."""

    successes: float
    trials: int
    worth: float | None = None

    @property
    def value(self) -> float:
        return self.successes / self.trials

    @property
    def interval(self) -> tuple[float, float]:
        share = min(1, (self.worth or self.trials) / self.trials)
        return rate_interval(self.successes * share, self.trials * share)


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
    """The share of answers with a pick of the real panel, in each group. A missing group is left out.

    A group that met other lineups than the rest also had easier or harder ones, so its interval is wider.
    """
    table = responses.table
    answers = (
        table[["lineup"]].assign(group=groups, found=responses.detected)[table["true_panel"] > 0].dropna()
    )
    lineups = answers.groupby("lineup")["found"].agg(["sum", "size"])
    agreement = _agreement(lineups["sum"].to_numpy(float), lineups["size"].to_numpy(float))
    counts = answers.groupby("group")["found"].agg(["sum", "size"])

    # The squared distance from each group's mix of lineups to the whole study's.
    usual = lineups["size"] / len(answers)
    cells = answers.groupby(["group", "lineup"]).size()
    own = cells.div(counts["size"], level="group")
    apart = (own * own.sub(2 * usual, level="lineup")).groupby(level="group").sum() + (usual**2).sum()
    counts["worth"] = 1 / (1 / counts["size"] + agreement * apart)
    return {group: Rate(int(found), int(size), worth) for group, found, size, worth in counts.itertuples()}


def _agreement(found: Floats, sizes: Floats) -> float:
    """The correlation between two answers to one lineup, by the analysis of variance."""
    total, lineups = sizes.sum(), len(sizes)
    if not (1 < lineups < total and 0 < found.sum() < total):
        return 0.0
    between = sizes @ (found / sizes - found.sum() / total) ** 2 / (lineups - 1)
    within = found @ (1 - found / sizes) / (total - lineups)
    typical = (total - sizes @ sizes / total) / (lineups - 1)
    return max(0.0, float((between - within) / (between + (typical - 1) * within)))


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
    data_sets = responses.data_sets[first_rows.index].set_axis(first_rows["lineup"])
    about = first_rows.set_index("lineup", drop=False).loc[list(tests)]
    lineups = pd.DataFrame(
        {
            "effect": about[effect],
            "curve": about[responses.column(by)].astype(str) if by else "",
            "data": data_sets[about.index],
            "significant": [test.significant for test in tests.values()],
            "detections": [test.detections for test in tests.values()],
            "evaluations": [test.evaluations for test in tests.values()],
            "conventional": pd.Series(conventional or {}, dtype=float).reindex(about.index),
        }
    ).dropna(subset="effect")
    if lineups["effect"].nunique() < 2:
        raise InputError(f"A power curve needs answered lineups with two or more numeric values of {effect}.")
    if (curves := lineups["curve"].nunique()) > MAX_CURVES:
        raise InputError(f"{by} has {curves:,} levels; at most {MAX_CURVES} curves can be drawn together.")
    return {
        level: _curve(lineups[lineups["curve"] == level])
        for level in sorted(set(lineups["curve"]), key=natural_order)
    }


def _curve(lineups: pd.DataFrame) -> list[PowerPoint]:
    effects = lineups["effect"]
    bins = effects
    if effects.nunique() > MAX_POINTS:
        # No effect keeps a point of its own: there the "power" is the false-alarm rate.
        edges = np.quantile(effects[effects != 0], np.arange(1, MAX_POINTS - 1) / (MAX_POINTS - 1))
        bins = np.where(effects == 0, -1, np.searchsorted(edges, effects))
    points = [
        PowerPoint(
            effect=float(part["effect"].median()),
            lowest=float(part["effect"].min()),
            highest=float(part["effect"].max()),
            # Data that stand out in one plot tend to in another, so they count as one trial.
            visual=Rate(int(part["significant"].sum()), len(part), _worth(part["data"])),
            detection=Rate(float(part["detections"].sum()), int(part["evaluations"].sum())),
            conventional=float(part["conventional"].mean()) if part["conventional"].notna().all() else None,
        )
        for _, part in lineups.groupby(bins)
    ]
    return sorted(points, key=lambda point: point.effect)


def _worth(clusters: pd.Series) -> float:
    """Kish's effective number of trials, if those of one cluster always agree."""
    return float(len(clusters) ** 2 / (clusters.value_counts() ** 2).sum())
