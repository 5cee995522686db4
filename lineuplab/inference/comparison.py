"""Which design shows the signal best.

The model is `logit P(detect) = level + (1 | witness) + (1 | data) + (1 | lineup)`.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING

import numpy as np
from pydantic import BaseModel

from lineuplab.aliases import Integers, Progress
from lineuplab.errors import InputError
from lineuplab.inference.contrasts import Contrast, contrasts
from lineuplab.inference.mixed import MixedFit, NotFitted, fit_mixed
from lineuplab.inference.pvalues import holm, significant
from lineuplab.inference.responses import Responses, plain_header
from lineuplab.natural_order import natural_order

if TYPE_CHECKING:
    import pandas as pd

MAX_LEVELS = 50
MAX_CROSSED_GROUPS = 5000
# What five data sets give two designs. With less, further sets of decoys count as replicates.
_DF_TO_GENERALISE = 4
_NOUNS = {"data": "data set", "lineup": "lineup", "witness": "witness"}
_TOO_FEW = {
    "lineup": "There are too few lineups to tell a design from its decoys: some decoys hide the real panel "
    "better than others, whatever the design. Show each design with five or more data sets, or with several "
    "sets of decoys.",
    "witness": "There are too few witnesses to tell a level from the people who saw it. "
    "Show each level to several witnesses.",
}


class Level(BaseModel):
    """`log_odds` is of a detection by a typical witness on a typical lineup; ratios are to the baseline.

    `se` and `ratio_se` are lme4's. The interval and the p-value allow for few lineups, on `df` degrees of
    freedom, and `p_holm` also for the number of levels.
    """

    level: str
    evaluations: int
    detected: int
    lineups: int
    log_odds: float | None = None
    se: float | None = None
    log_odds_ratio: float | None = None
    ratio_se: float | None = None
    odds_ratio: float | None = None
    interval: tuple[float, float] | None = None
    df: float | None = None
    p_value: float | None = None
    p_holm: float | None = None


class Comparison(BaseModel):
    """If no level can be tested, `problem` says why, and there is no standard error, interval or p-value."""

    factor: str
    levels: list[Level] = []
    baseline: str | None = None
    witness_sd: float | None = None
    data_sd: float | None = None
    lineup_sd: float | None = None
    notes: list[str] = []
    problem: str | None = None

    @property
    def tested(self) -> list[Level]:
        return [level for level in self.levels if level.p_value is not None]

    @property
    def meaning(self) -> str:
        """The result in one plain sentence."""
        if self.problem:
            return f"No p-value. {self.problem}"
        clear: dict[str, list[str]] = {}
        for level in self.tested:
            if level.p_holm is not None and significant(level.p_holm):
                way = "easier" if (level.log_odds_ratio or 0) > 0 else "harder"
                clear.setdefault(way, []).append(f"“{level.level}”")
        if not clear:
            others = f"“{self.tested[0].level}”" if len(self.tested) == 1 else "any level"
            return f"There is no clear evidence that {others} differs from “{self.baseline}”."
        found = ", and ".join(f"{way} to find at {', '.join(names)}" for way, names in clear.items())
        return f"Compared with “{self.baseline}”, the real panel was {found}."


def compare(
    responses: Responses,
    factor: str,
    *,
    baseline: str | None = None,
    progress: Progress = lambda share: None,
) -> Comparison:
    """Ask whether the real panel is easier to find under one design, or other factor, than under another.

    Parameters
    ----------
    responses
        From `load_responses`. Any pick of the real panel counts as a detection.
    factor
        The column whose levels are compared.
    baseline
        The level that the others are compared with. By default the first.
    progress
        Called now and then with the share done, from 0 to 1.

    Returns
    -------
    Comparison
        `levels` has an odds ratio, an interval and a p-value for each, or `problem` says why not.

    Examples
    --------
    >>> from lineuplab.inference import compare, load_responses
    >>> text = b"lineup,witness,picks,true_panel,panels,design\\na,w1,7,7,20,box\\nb,w2,1,7,20,violin"
    >>> [level.detected for level in compare(load_responses(text, name="a.csv"), "design").levels]
    [1, 0]
    """
    result = Comparison(factor=responses.column(factor))
    answers = _answers(responses, result)
    counts = answers.groupby("level").agg(
        evaluations=("detected", "size"), detected=("detected", "sum"), lineups=("lineup", "nunique")
    )
    if len(counts) > MAX_LEVELS:
        result.problem = f"{result.factor} has {len(counts):,} levels; at most {MAX_LEVELS} can be compared."
        return result
    names = sorted(counts.index, key=natural_order)
    if baseline is not None and baseline not in names:
        raise InputError(f"{result.factor} has no level {baseline!r}. Its levels are: {', '.join(names)}.")
    result.levels = [Level(level=name, **counts.loc[name]) for name in names]
    qualifiers: list[str] = []
    try:
        levels = _estimable(result, baseline)
        codes = {level.level: code for code, level in enumerate(levels)}
        answers = answers[answers["level"].isin(codes)]
        groups = _groups(answers, qualifiers)
        level_codes = answers["level"].map(codes).to_numpy(np.intp)
        fit = fit_mixed(answers["detected"].to_numpy(float), level_codes, groups, progress=progress)
    except NotFitted as reason:
        result.problem = str(reason)
        return result
    qualifiers += [
        f"Nearly every {_NOUNS[name]} has only detections or only misses, so the odds ratios average over "
        "that effect. The intervals still allow for it."
        for name in groups
        if name not in fit.sds
    ]
    result.baseline = levels[0].level
    for level, log_odds in zip(levels, fit.log_odds.tolist(), strict=True):
        level.log_odds, level.log_odds_ratio = log_odds, log_odds - float(fit.log_odds[0])
        level.odds_ratio = math.exp(level.log_odds_ratio)
    _test(result, levels, fit, _contrasts(answers, fit, level_codes, groups, qualifiers))
    if result.tested:
        result.notes += qualifiers
    return result


def _answers(responses: Responses, result: Comparison) -> pd.DataFrame:
    table = responses.table
    sets = next((column for column in table if plain_header(column) == "decoy_set"), None)
    answers = table[["witness", "lineup"]].assign(
        level=table[result.factor].astype(str),
        data=responses.data_sets,
        decoys=table[sets] if sets and sets != result.factor else "",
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


def _codes(answers: pd.DataFrame, *columns: str) -> Integers:
    return np.asarray(answers.groupby(list(columns)).ngroup(), dtype=np.intp)


def _same_groups(first: Integers, second: Integers) -> bool:
    return bool(first.max() == second.max() == len(np.unique(first * (second.max() + 1) + second)) - 1)


def _groups(answers: pd.DataFrame, notes: list[str]) -> dict[str, Integers]:
    """The random effects that the answers can show."""
    found = {column: _codes(answers, column) for column in _NOUNS}
    if _same_groups(found["data"], _codes(answers, "level")):
        raise NotFitted(
            "Each level was shown with one data set of its own, which is too few lineups to tell a design "
            "from its data and decoys. Show the same data sets at each level, or several data sets at each. "
            "In a file, a column “data” says which lineups show the same data."
        )
    groups: dict[str, Integers] = {}
    for column, codes in found.items():
        noun = _NOUNS[column]
        twin = next((name for name in groups if _same_groups(groups[name], codes)), None)
        if codes.max() == 0:
            notes.append(f"There is one {noun}, so the result holds for that {noun} only.")
        elif codes.max() + 1 == len(answers):
            notes.append(f"Each {noun} has one answer, so the model has no {noun} effect.")
        elif twin:
            notes.append(f"Each {_NOUNS[twin]} has one {noun} of its own, so one effect stands for both.")
        else:
            groups[column] = codes
    if sum(sorted(codes.max() + 1 for codes in groups.values())[:-1]) > MAX_CROSSED_GROUPS:
        raise NotFitted(
            "Of the witnesses, the data sets and the lineups, the two smaller numbers must add up to "
            f"{MAX_CROSSED_GROUPS:,} or less."
        )
    return groups


def _contrasts(
    answers: pd.DataFrame, fit: MixedFit, level: Integers, groups: dict[str, Integers], notes: list[str]
) -> list[Contrast]:
    """Judged by how the difference varies between data sets, or failing that between sets of decoys.

    A design may suit one data set and not another, and more sets of decoys do not average that away.
    """

    def and_by(*groupings: tuple[str, ...]) -> dict[str, Integers]:
        wider = dict(groups)
        for columns in groupings:
            codes = _codes(answers, *columns)
            if 0 < codes.max() < len(codes) - 1 and not any(_same_groups(codes, c) for c in wider.values()):
                wider[" by ".join(columns)] = codes
        return wider

    by_data = and_by(("data", "level"))
    data_sets = answers["data"].nunique()
    further_cells = len(answers.drop_duplicates(["data", "level"])) - data_sets
    if len(by_data) == len(groups) or further_cells - level.max() >= _DF_TO_GENERALISE:
        return contrasts(fit, level, by_data)
    if data_sets > 1:
        notes.append(
            "Too few data sets were shown at several levels to speak for others, so the result holds for "
            f"these {data_sets:,} only."
        )
    # Designs that share their decoys share their luck, which then cancels.
    paired = [("data", "decoys"), ("data", "decoys", "level")] * (answers["decoys"].nunique() > 1)
    return contrasts(fit, level, and_by(*paired))


def _test(result: Comparison, levels: list[Level], fit: MixedFit, found: list[Contrast]) -> None:
    pairs = list(zip(levels[1:], found, strict=True))
    tested = [(level, contrast) for level, contrast in pairs if contrast.df]
    untested = {level.level: contrast.weakest for level, contrast in pairs if not contrast.df}
    reason = _TOO_FEW["witness" if "witness" in untested.values() else "lineup"]
    if not tested:
        result.problem = reason
        return
    if untested:
        result.notes.append(f"No p-value at {', '.join(map(repr, untested))}. {reason}")
    result.witness_sd, result.data_sd, result.lineup_sd = map(fit.sds.get, ("witness", "data", "lineup"))
    for level, variance in zip(levels, fit.covariance.diagonal(), strict=True):
        level.se = None if level.level in untested else math.sqrt(variance)
    for (level, contrast), adjusted in zip(tested, holm([each.p_value for _, each in tested]), strict=True):
        low, high = contrast.estimate - contrast.margin, contrast.estimate + contrast.margin
        level.interval = (math.exp(max(low, -700)), math.exp(min(high, 700)))
        level.ratio_se, level.p_value, level.p_holm = contrast.wald_se, contrast.p_value, adjusted
        level.df = contrast.df if math.isfinite(contrast.df) else None
