"""Which design shows the signal best: `logit P(detect) = level + (1 | witness) + (1 | data)`."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

import numpy as np
from pydantic import BaseModel

from lineuplab.errors import InputError
from lineuplab.inference.mixed import Codes, MixedFit, NotFitted, fit_crossed
from lineuplab.inference.responses import Responses, number_or_nan

if TYPE_CHECKING:
    import pandas as pd

MOST_LEVELS = 50
MOST_CROSSED_GROUPS = 4000
_Z_95 = 1.959963984540054


class Level(BaseModel):
    """`log_odds` is of a detection by a typical witness on typical data; ratios are to the baseline."""

    level: str
    evaluations: int
    detected: int
    log_odds: float | None = None
    se: float | None = None
    log_odds_ratio: float | None = None
    ratio_se: float | None = None
    odds_ratio: float | None = None
    interval: tuple[float, float] | None = None
    p_value: float | None = None


class Comparison(BaseModel):
    """If the model cannot be fitted, `problem` says why and the levels hold only their counts."""

    factor: str
    levels: list[Level] = []
    baseline: str | None = None
    witness_sd: float | None = None
    data_sd: float | None = None
    notes: list[str] = []
    problem: str | None = None


def in_natural_order(levels: Iterable[str]) -> list[str]:
    """Numbers by size, then words by alphabet."""

    def key(level: str) -> tuple[float, str, str]:
        number = number_or_nan(level)
        return math.inf if math.isnan(number) else number, level.casefold(), level

    return sorted(levels, key=key)


def compare(
    responses: Responses,
    factor: str,
    *,
    baseline: str | None = None,
    progress: Callable[[float], None] = lambda share: None,
) -> Comparison:
    """Compare the levels of a column. Any pick of the real panel is a detection."""
    result = Comparison(factor=responses.column(factor))
    answers = _answers(responses, result)
    counts = answers.groupby("level")["detected"].agg(["size", "sum"])
    if len(counts) > MOST_LEVELS:
        result.problem = f"{result.factor} has {len(counts):,} levels; at most {MOST_LEVELS} can be compared."
        return result
    names = in_natural_order(counts.index)
    if baseline is not None and baseline not in names:
        raise InputError(f"{result.factor} has no level {baseline!r}. Its levels are: {', '.join(names)}.")
    result.levels = [
        Level(level=name, evaluations=counts.at[name, "size"], detected=counts.at[name, "sum"])
        for name in names
    ]
    try:
        levels = _estimable(result, baseline)
        codes = {level.level: code for code, level in enumerate(levels)}
        answers = answers[answers["level"].isin(codes)]
        groups = _groups(answers, result.notes)
        level_codes = answers["level"].map(codes).to_numpy(np.intp)
        fit = fit_crossed(answers["detected"].to_numpy(float), level_codes, groups, progress=progress)
    except NotFitted as reason:
        result.problem = str(reason)
        return result
    result.baseline = levels[0].level
    result.witness_sd = None if groups[0] is None else fit.sds[0]
    result.data_sd = None if groups[1] is None else fit.sds[1]
    _fill(levels, fit)
    return result


def _answers(responses: Responses, result: Comparison) -> pd.DataFrame:
    table = responses.table
    # Without a column “data”, a pool is the widest group known to show the same data.
    data = ("data " + table["data"]).where(table["data"] != "", "pool " + table["pool"])
    answers = table[["witness"]].assign(
        level=table[result.factor].astype(str),
        data=data.where(data != "pool ", "lineup " + table["lineup"]),
        detected=responses.detected,
    )[table["true_panel"] > 0]
    unlabelled = answers["level"].isin(["", "NA"])
    if unlabelled.any():
        result.notes.append(f"Answers with no {result.factor} are left out: {unlabelled.sum():,}.")
    return answers[~unlabelled]


def _estimable(result: Comparison, baseline: str | None) -> list[Level]:
    """The levels whose odds are finite, the baseline first."""
    if len(result.levels) < 2:
        raise NotFitted(f"A comparison needs answers at two or more levels of {result.factor}.")
    usable = [level for level in result.levels if 0 < level.detected < level.evaluations]
    separated = [
        f"At {level.level!r} {'every' if level.detected else 'no'} answer found the real panel, "
        f"so its odds are {'infinite' if level.detected else 'zero'} and cannot be compared (separation)."
        for level in result.levels
        if level not in usable
    ]
    if len(usable) < 2:
        raise NotFitted(" ".join(separated))
    result.notes += separated
    return sorted(usable, key=lambda level: level.level != baseline)


def _groups(answers: pd.DataFrame, notes: list[str]) -> tuple[Codes | None, Codes | None]:
    sizes = answers[["witness", "data"]].nunique()
    if sizes.min() > MOST_CROSSED_GROUPS:
        raise NotFitted(
            f"Either the witnesses or the data sets must number {MOST_CROSSED_GROUPS:,} or fewer."
        )
    if sizes["data"] == answers["level"].nunique() == len(answers.drop_duplicates(["data", "level"])):
        raise NotFitted(
            "Each level was shown with one data set of its own, so a difference between the levels cannot "
            "be told from a difference between the data. Show the same data at each level, or several data "
            "sets at each. In a file, a column “data” says which lineups show the same data."
        )

    def codes(column: str, noun: str) -> Codes | None:
        if sizes[column] == 1:
            notes.append(f"There is one {noun}, so the result holds for that {noun} only.")
        elif sizes[column] == len(answers):
            notes.append(f"Each {noun} has one answer, so the model has no {noun} effect.")
        else:
            return np.asarray(answers[column].factorize(sort=True)[0], dtype=np.intp)
        return None

    return codes("witness", "witness"), codes("data", "data set")


def _fill(levels: list[Level], fit: MixedFit) -> None:
    for index, level in enumerate(levels):
        level.log_odds = float(fit.log_odds[index])
        level.se = math.sqrt(fit.covariance[index, index])
        level.log_odds_ratio = ratio = float(fit.log_odds[index] - fit.log_odds[0])
        level.odds_ratio = math.exp(ratio)
        if index:
            se = math.sqrt(fit.covariance[index, index] + fit.covariance[0, 0] - 2 * fit.covariance[0, index])
            level.ratio_se = se
            level.interval = (math.exp(ratio - _Z_95 * se), math.exp(min(ratio + _Z_95 * se, 700)))
            level.p_value = math.erfc(abs(ratio) / se / math.sqrt(2))
