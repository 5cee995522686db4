"""The automatic test of Riani, Atkinson and Cerioli (2009): a signal, then resuperimposition.

Both read an unscaled dmin curve indexed by m, so the sample size is its length less one.
"""

import math
from bisect import bisect_left
from functools import lru_cache

import numpy as np

from lineuplab.aliases import Floats
from lineuplab.forward.envelopes import band


def monitored_from(n: int) -> int:
    return 3 * n // 5


@lru_cache(maxsize=8)
def _bands(n: int, v: int) -> Floats:
    levels = np.array([0.01, 0.99, 0.999, 0.9999, 0.99999])[:, None]
    bands = np.full((len(levels), n + 1), np.nan)
    bands[:, monitored_from(n) : n] = band(n, v, np.arange(monitored_from(n), n), levels)
    return bands


def find_signal(dmin: Floats, v: int) -> int | None:
    """The first subset size at which the curve says that an outlier is next."""
    n = len(dmin) - 1
    first, final_part = monitored_from(n), n - math.floor(13 * math.sqrt(n / 200))
    bands = _bands(n, v)
    below_1 = dmin < bands[0]
    above_99, above_999, above_9999, above_99999 = dmin > bands[1:]
    huge = dmin > bands[1, n - 1]
    many_extreme = above_9999.sum() >= 10

    for m in (np.flatnonzero((huge | above_99)[first + 2 :]) + first + 2).tolist():
        around = slice(m - 1, m + 2)
        if huge[m]:
            return int(m)
        if m == n - 2:
            signal = above_999[m]
        elif m >= final_part:
            run = above_999[m] and above_99[around].all() and above_999[around].sum() >= 2
            signal = run or above_99999[m]
        else:
            signal = (above_9999[around].all() or above_99999[m]) and (
                above_99999[around].all()
                or many_extreme
                or below_1[m + 1 : m + 32].sum() >= 2
                or dmin[m] >= band(m + 1, v, m, 0.01)
            )
        if signal:
            return int(m)
    return None


def first_exceedance(dmin: Floats, v: int, signal: int, size: int) -> int | None:
    """The first m at which the curve leaves the envelopes drawn for a sample of `size`."""
    steps = np.arange(signal - 1, size)
    above = dmin[steps] > band(size, v, steps, np.where(steps >= size - 3, 0.99, 0.999))
    return int(steps[above][0]) if above.any() else None


def resuperimpose(dmin: Floats, v: int, signal: int) -> tuple[int, int] | None:
    """The first sample size whose envelopes the curve leaves, and the size of the clean subset."""
    n = len(dmin) - 1

    def above_999(size: int) -> bool:
        steps = np.arange(signal - 1, size)
        return bool((dmin[steps] > band(size, v, steps, 0.999)).any())

    # A band falls as the sample grows, so bisection finds where the 99.9% one is first crossed. The
    # 99% band applies to the last three steps only, and is tried at every size up to there.
    stop = bisect_left(range(n + 1), True, lo=signal, key=above_999)
    sizes = np.arange(signal, min(stop, n) + 1)[:, None]
    last_three = np.maximum(sizes - [1, 2, 3], signal - 1)
    crossed = (dmin[last_three] > band(sizes, v, last_three, 0.99)).any(axis=1)
    stop = int(sizes[crossed.argmax(), 0]) if crossed.any() else stop
    exceedance = first_exceedance(dmin, v, signal, stop) if stop <= n else None
    if exceedance is None:
        return None
    later = np.arange(max(exceedance, signal) + 1, stop)
    drops = later[dmin[later] < band(stop, v, later, 0.01)]
    if drops.size:
        return stop, signal + int(np.nanargmax(dmin[signal : drops[0]]))
    return stop, stop - 1
