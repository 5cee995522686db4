"""From answers to p-values, for each lineup and for each pool of lineups that share a real panel."""

from __future__ import annotations

import math
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from lineuplab.errors import InputError
from lineuplab.inference import pvalues
from lineuplab.inference.alpha import Alpha, choose_alpha
from lineuplab.inference.formats import count_text
from lineuplab.inference.tally import Picks, Tally

if TYPE_CHECKING:
    from lineuplab.inference.responses import Responses

SUSPICIOUS_LEVEL = 0.01


@dataclass(frozen=True, kw_only=True)
class Score:
    """The test of one real panel. With no real panel or no evaluation there is no test, and no p-value."""

    panels: int
    evaluations: int
    detections: float | None
    alpha: float
    shared: int = 0  # answers with several picks, or none
    p_value: float | None = None
    p_binomial: float | None = None
    p_rank: float | None = None
    p_holm: float | None = None
    rate: float | None = None
    rate_interval: tuple[float, float] | None = None

    @property
    def significant(self) -> bool:
        return self.p_value is not None and pvalues.significant(self.p_value)

    @property
    def significant_after_holm(self) -> bool:
        return self.p_holm is not None and pvalues.significant(self.p_holm)

    @property
    def meaning(self) -> str:
        """The p-value in plain words."""
        if self.detections is None:
            return "Every panel is a decoy, so there is nothing to detect and no p-value."
        if self.p_value is None:
            return "Nobody has answered yet, so there is no p-value."
        verdict = f"{'evidence' if self.significant else 'no clear evidence'} that it stands out."
        if not self.shared:
            return (
                "If the data were just another decoy, it would be picked at least this often "
                f"{_often(self.p_value)}: {verdict}"
            )
        # The test's distribution is that of one pick each, so its chances are not those of shared answers.
        below, above = math.floor(self.detections), math.ceil(self.detections)
        chances = [
            f"{count:,} or more "
            + _often(pvalues.p_beta_binomial(count, self.evaluations, panels=self.panels, alpha=self.alpha))
            for count in sorted({below, above})
        ]
        return (
            "An answer with several picks, or “cannot tell”, is shared among the panels, so the real panel "
            f"scores {count_text(self.detections)} of {self.evaluations:,}. With one pick each, a decoy "
            f"would score {', and '.join(chances)}{'. The p-value lies between' * (below < above)}: {verdict}"
        )


def _often(chance: float) -> str:
    if chance < 0.0001:
        return "less than once in 10,000 lineups"
    if chance < 0.1:
        return f"in about 1 lineup in {float(f'{1 / chance:.2g}'):,.0f}"
    return "in every lineup" if chance == 1 else f"in about {chance:.0%} of lineups"


@dataclass(frozen=True)
class Pool:
    """Sets of decoys around one real panel, tested once."""

    name: str
    lineups: list[str]
    score: Score


@dataclass(frozen=True)
class SuspiciousDecoy:
    lineup: str
    panel: int
    picks: float
    evaluations: int
    p_value: float


@dataclass(frozen=True)
class Scores:
    alpha: Alpha
    tallies: dict[str, Tally]
    lineups: dict[str, Score]
    pools: list[Pool]

    def pool_of(self) -> dict[str, Pool]:
        return {lineup: pool for pool in self.pools for lineup in pool.lineups}

    def tests(self) -> dict[str, Score]:
        """One score for each real panel, under the name of its first lineup: Holm's family."""
        pooled = self.pool_of()
        alone = {name: score for name, score in self.lineups.items() if name not in pooled}
        both = alone | {pool.lineups[0]: pool.score for pool in self.pools}
        return {name: score for name, score in both.items() if score.p_value is not None}

    def suspicious_decoys(self) -> list[SuspiciousDecoy]:
        """Decoys that would have had p ≤ 0.01 had they been the real panel, the most striking first."""
        found = []
        for name, tally in self.tallies.items():
            decoys = [(count, n) for n, count in enumerate(tally.counts, 1) if n != tally.true_panel]
            for count, panel in sorted(decoys, reverse=True):
                p_value = pvalues.p_beta_binomial(
                    count, tally.evaluations, panels=tally.panels, alpha=self.lineups[name].alpha
                )
                if p_value > SUSPICIOUS_LEVEL:
                    break
                found.append(SuspiciousDecoy(name, panel, count, tally.evaluations, p_value))
        return sorted(found, key=lambda decoy: decoy.p_value)


def score_count(
    detections: float | None, evaluations: int, *, panels: int, alpha: float, shared: int = 0
) -> Score:
    untested = Score(
        panels=panels, evaluations=evaluations, detections=detections, alpha=alpha, shared=shared
    )
    if detections is None or not evaluations:
        return untested
    return replace(
        untested,
        p_value=pvalues.p_beta_binomial(detections, evaluations, panels=panels, alpha=alpha),
        p_binomial=pvalues.p_binomial(detections, evaluations, panels=panels),
        rate=detections / evaluations,
        rate_interval=pvalues.rate_interval(detections, evaluations),
    )


def score_tally(tally: Tally, alpha: float) -> Score:
    result = score_count(
        tally.detections, tally.evaluations, panels=tally.panels, alpha=alpha, shared=tally.shared
    )
    if tally.true_panel is None or not tally.evaluations:
        return result
    return replace(result, p_rank=pvalues.p_rank(tally.counts, tally.true_panel))


def score(responses: Responses, *, alpha: float | None = None) -> Scores:
    """Test every lineup in a table of answers.

    Parameters
    ----------
    responses
        From `load_responses`.
    alpha
        The α of `p_beta_binomial`, in place of both the usual rule and a `fixed_alpha` column.

    Returns
    -------
    Scores
        `lineups` maps each name to its counts and p-values, and `alpha` says which α was used and why.

    Examples
    --------
    >>> from lineuplab.inference import load_responses, score
    >>> text = b"lineup,witness,picks,true_panel,panels\\na,w1,7,7,20\\na,w2,7,7,20\\na,w3,2,7,20"
    >>> round(score(load_responses(text, name="answers.csv")).lineups["a"].p_value, 3)
    0.027
    """
    answers: dict[str, list[Picks]] = defaultdict(list)
    table, about = responses.table, responses.lineups
    for name, picks in zip(table["lineup"].tolist(), table["picks"].tolist(), strict=True):
        answers[name].append(picks)
    tallies = {
        name: Tally.of(answers[name], panels=panels, true_panel=real or None)
        for name, panels, real in zip(about.index, about["panels"], about["true_panel"], strict=True)
    }

    fixed = {name: value if alpha is None else alpha for name, value in about["fixed_alpha"].items()}
    throughout = set(fixed.values())
    if len(throughout) == 1 and "" not in throughout:
        alpha = throughout.pop()
    chosen = choose_alpha(tallies.values(), alpha)
    if alpha is None and throughout - {""}:
        chosen = replace(chosen, source="set by lineup")
    lineups = {name: score_tally(tally, fixed[name] or chosen.value) for name, tally in tallies.items()}
    return _with_holm(Scores(chosen, tallies, lineups, _pools(responses, lineups)))


def _pools(responses: Responses, lineups: dict[str, Score]) -> list[Pool]:
    """Counts are added and tested as one lineup's, since a real panel that is odd is odd to everyone.

    Chance differs with the number of panels, so only lineups of one size are pooled.
    """
    table = responses.table.assign(turn=responses.numbers("order"))
    table = table[(table["pool"] != "") & (table["true_panel"] > 0)]
    # Whoever meets a real panel again can know it as the one that came back: their first look counts.
    again = table.sort_values("turn", kind="stable").duplicated(["pool", "panels", "witness"])
    columns = table[["pool", "panels", "lineup", "true_panel", "picks"]].assign(again=again)

    members: dict[tuple[str, int], dict[str, None]] = defaultdict(dict)
    answers: dict[tuple[str, int], list[Picks]] = defaultdict(list)
    for pool, panels, lineup, real, picks, repeat in columns.itertuples(index=False):
        members[pool, panels][lineup] = None
        if not repeat:
            # Renumbered so that the real panel is the first in every set.
            answers[pool, panels].append(tuple((pick - real) % panels + 1 for pick in picks))

    pools = []
    for (name, panels), names in members.items():
        if len(names) > 1:
            alpha, *others = {lineups[lineup].alpha for lineup in names}
            if others:
                raise InputError(f"The lineups of pool {name!r} are tested as one, so they need the same α.")
            tally = Tally.of(answers[name, panels], panels=panels, true_panel=1)
            pools.append(Pool(name, list(names), replace(score_tally(tally, alpha), p_rank=None)))
    return pools


def _with_holm(scores: Scores) -> Scores:
    family = {name: test.p_value for name, test in scores.tests().items() if test.p_value is not None}
    adjusted = dict(zip(family, pvalues.holm(list(family.values())), strict=True))
    pooled = scores.pool_of()
    lineups = {
        name: own if name in pooled else replace(own, p_holm=adjusted.get(name))
        for name, own in scores.lineups.items()
    }
    pools = [
        replace(pool, score=replace(pool.score, p_holm=adjusted[pool.lineups[0]])) for pool in scores.pools
    ]
    return replace(scores, lineups=lineups, pools=pools)
