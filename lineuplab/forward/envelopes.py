"""Where the minimum distance lies when the sample is one normal population."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lineuplab.aliases import Floats, Integers, Progress
from lineuplab.errors import InputError
from lineuplab.forward.start import ellipse_scores, smallest_start, start_sizes
from lineuplab.forward.stepping import Searches, scale_factors

LEVELS = (0.01, 0.05, 0.5, 0.95, 0.99)
SIMULATIONS = 10_000
MIN_SIMULATIONS = 100
MAX_SIMULATIONS = 100_000
# Work is counted as simulations × n² × (v + 10).
_COMFORTABLE_WORK = 1e11
MAX_WORK = 1e13
_MAX_KEPT = 40_000_000
_BATCH_NUMBERS = 700_000


@dataclass(frozen=True)
class Envelopes:
    """Quantiles of dmin: a row for each of `levels` and a column for each of `steps`."""

    steps: Integers
    levels: tuple[float, ...]
    unscaled: Floats
    scaled: Floats
    simulations: int = 0
    """0 for the approximation."""


def band(n: ArrayLike, v: int, m: ArrayLike, level: ArrayLike, *, scaled: bool = False) -> Floats:
    """The order-statistic approximation of Riani, Atkinson and Cerioli (2009). Arguments broadcast."""
    from scipy import special

    n, m = np.asarray(n, dtype=float), np.asarray(m, dtype=float)
    # Both quantiles are taken in the upper tail, where 1 - p would round away.
    tail = special.betaincinv(n - m, m + 1, 1 - np.asarray(level))
    share = special.betaincinv((m - v) / 2, v / 2, tail)
    squared = (m + 1) * (m - 1) / m * (1 - share) / share
    if not scaled:
        squared = squared * (m / n) / special.gammainc(v / 2 + 1, special.gammaincinv(v / 2, m / n))
    return np.asarray(np.sqrt(squared))


def approximate_envelopes(n: int, v: int, *, steps: ArrayLike | None = None) -> Envelopes:
    """Good in the last quarter of the search, and too low in the first half."""
    m = np.arange(smallest_start(v), n) if steps is None else np.asarray(steps)
    column = np.array(LEVELS)[:, None]
    return Envelopes(m, LEVELS, band(n, v, m, column), band(n, v, m, column, scaled=True))


def affordable_simulations(n: int, v: int) -> int:
    """10,000, or as many as take a minute or two. 0 where those are too few for a 99% band."""
    return min(SIMULATIONS, int(_COMFORTABLE_WORK / (n * n * (v + 10))) // 500 * 500)


def check_simulations(n: int, v: int, simulations: int, *, max_work: float = MAX_WORK) -> None:
    most = min(MAX_SIMULATIONS, max(MIN_SIMULATIONS, int(max_work / (n * n * (v + 10)))), _MAX_KEPT // n)
    if not MIN_SIMULATIONS <= simulations <= most:
        raise InputError(
            f"Envelopes for {n:,} rows and {v} columns take from {MIN_SIMULATIONS} to {most:,} "
            f"simulations, not {simulations:,}.",
            field="simulations",
        )


def batch_size(n: int, v: int) -> int:
    """Enough searches to hide numpy's cost per call, and few enough to stay in the processor's cache."""
    return max(1, min(500, _BATCH_NUMBERS // (n * (v + 1))))


def simulate_curves(
    n: int,
    v: int,
    simulations: int,
    *,
    m0: int | None = None,
    theta: float | None = None,
    rng: np.random.Generator | int | None = None,
    workers: int | None = None,
    progress: Progress | None = None,
) -> NDArray[np.float32]:
    """dmin in searches of normal samples, indexed by unscaled or scaled, by m, and by simulation."""
    from threadpoolctl import threadpool_limits

    size = batch_size(n, v)
    firsts = range(0, simulations, size)
    curves = np.empty((2, n + 1, simulations), dtype=np.float32)

    def run(first: int, stream: np.random.Generator) -> None:
        values = stream.standard_normal((min(size, simulations - first), n, v))
        scores = ellipse_scores(values)
        searches = Searches(values, scores, np.minimum(start_sizes(scores, v, m0=m0, theta=theta), n - 1))
        for _ in searches.steps():
            pass
        curves[0, :, first : first + size] = searches.dmin.T
        curves[1, :, first : first + size] = (searches.dmin * scale_factors(searches.log_det, v)).T

    streams = np.random.default_rng(rng).spawn(len(firsts))
    # Threads, because numpy lets go of the interpreter for the arithmetic and a job may not fork.
    with threadpool_limits(1), ThreadPoolExecutor(workers or min(os.cpu_count() or 1, 4)) as pool:
        for done, _ in enumerate(pool.map(run, firsts, streams), 1):
            if progress:
                progress(done / len(firsts))
    return curves


def simulate_envelopes(
    n: int,
    v: int,
    *,
    simulations: int = SIMULATIONS,
    m0: int | None = None,
    theta: float | None = None,
    levels: Sequence[float] = LEVELS,
    rng: np.random.Generator | int | None = None,
    workers: int | None = None,
    progress: Progress | None = None,
) -> Envelopes:
    """Search normal samples, to see where the minimum distance lies when there are no outliers.

    Parameters
    ----------
    n, v
        The rows and columns of the data.
    simulations, rng
        How many samples, and a seed or generator for them.
    m0, theta
        The start that was used on the data.
    levels
        The quantiles wanted.
    workers
        How many searches run at once, which does not change the result.
    progress
        Called now and then with the share done, from 0 to 1.

    Returns
    -------
    Envelopes
        `unscaled` and `scaled` have a row for each level and a column for each of `steps`.

    Examples
    --------
    >>> from lineuplab.forward import simulate_envelopes
    >>> len(simulate_envelopes(50, 2, simulations=200, rng=1).unscaled)
    5
    """
    check_simulations(n, v, simulations)
    curves = simulate_curves(
        n, v, simulations, m0=m0, theta=theta, rng=rng, workers=workers, progress=progress
    )
    # Under θ the samples start at different sizes; a step needs enough of them for its quantiles.
    curves.sort(axis=-1)
    started = np.isfinite(curves[0]).sum(axis=-1)
    steps = np.flatnonzero(started >= simulations / 10)
    unscaled, scaled = np.array(
        [np.quantile(curves[:, m, : started[m]], levels, axis=-1) for m in steps], dtype=float
    ).T
    return Envelopes(steps, tuple(levels), unscaled, scaled, simulations)
