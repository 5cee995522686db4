"""How often each test cries wolf, on lineups known to hold no signal."""

from collections.abc import Iterable, Sequence

from lineuplab.inference import pvalues
from lineuplab.inference.tally import Tally


def false_alarm_rates(
    tallies: Iterable[Tally],
    *,
    alphas: Sequence[float] = (1.0, pvalues.DEFAULT_ALPHA),
    levels: Sequence[float] = (0.05, 0.01, 0.001),
) -> dict[str, list[float]]:
    """For each test, the share significant at each level, with each panel in turn taken as the real one."""
    found: dict[str, list[float]] = {}
    for tally in tallies:
        for panel, count in enumerate(tally.counts, 1):
            tests = {"binomial": pvalues.p_binomial(count, tally.evaluations, panels=tally.panels)}
            for alpha in alphas:
                tests[f"α = {alpha:g}"] = pvalues.p_beta_binomial(
                    count, tally.evaluations, panels=tally.panels, alpha=alpha
                )
            tests["rank"] = pvalues.p_rank(tally.counts, panel)
            for test, p_value in tests.items():
                found.setdefault(test, []).append(p_value)
    return {
        test: [sum(pvalues.significant(p, level) for p in p_values) / len(p_values) for level in levels]
        for test, p_values in found.items()
    }
