"""Random starts. A search caught in one population peaks when that population is used up."""

from dataclasses import dataclass

import numpy as np

from lineuplab.errors import InputError
from lineuplab.forward.envelopes import band
from lineuplab.forward.sample import Sample
from lineuplab.forward.search import Progress, search_from
from lineuplab.forward.start import smallest_start
from lineuplab.forward.stepping import Floats, Mask, Searches

STARTS = 300
MAX_STARTS = 2_000
# Beyond this the starts run on a random sample of the rows, and only their groups are followed in full.
MOST_ROWS = 2_000


@dataclass(frozen=True)
class Group:
    members: Mask
    peak: float
    peak_step: int
    """Where on the curves it peaks: its size, unless the starts ran on a sample of the rows."""
    starts: int
    """How many of the starts found it."""

    @property
    def size(self) -> int:
        return int(self.members.sum())


@dataclass(frozen=True)
class RandomStarts:
    dmin: Floats
    """A curve for each start, indexed by m."""
    groups: list[Group]
    """Largest first. Two share at most a tenth of the smaller's units."""

    @property
    def rows_used(self) -> int:
        return int(self.dmin.shape[1]) - 1


def random_starts(
    sample: Sample,
    *,
    starts: int = STARTS,
    rng: np.random.Generator | int | None = None,
    progress: Progress | None = None,
) -> RandomStarts:
    """Search from `starts` random subsets, and find the groups that their peaks mark."""
    if not 1 <= starts <= MAX_STARTS:
        raise InputError(f"Choose from 1 to {MAX_STARTS:,} random starts, not {starts:,}.", field="starts")
    rng = np.random.default_rng(rng)
    n, v = min(sample.n, MOST_ROWS), sample.v
    used = np.sort(rng.choice(sample.n, n, replace=False))
    searches = Searches(sample.standard[used], rng.random((starts, n)), np.full(starts, smallest_start(v)))
    threshold = _peak_threshold(n, v)

    # Searches soon merge, so the subsets high enough to be a peak are few.
    subsets: dict[tuple[int, bytes], list[int]] = {}
    before = searches.inside
    for m in searches.steps():
        for start in np.flatnonzero(searches.dmin[:, m - 1] > threshold[m - 1]).tolist():
            subsets.setdefault((m - 1, np.packbits(before[start]).tobytes()), []).append(start)
        before = searches.inside
        if progress and m % 50 == 0:
            progress(m / n)

    peaks = []
    for (m, packed), reached in subsets.items():
        curves, reach = searches.dmin[reached], max(5, m // 10)
        highest = np.nanmax(curves[:, max(m - reach, 0) : m + reach + 1], axis=1)
        if (curves[:, m] == highest).any():
            members = np.unpackbits(np.frombuffer(packed, np.uint8), count=n).astype(bool)
            peaks.append(Group(members, float(curves[0, m]), m, len(reached)))
    groups = _separate(peaks)
    if n < sample.n:
        groups = [_follow_in_full(sample, used[group.members], group) for group in groups]
    return RandomStarts(searches.dmin, groups)


def _peak_threshold(n: int, v: int) -> Floats:
    """A peak is beyond the envelopes, and as high as a whole sample of that size would end.

    Small subsets are erratic, and hundreds of starts find their flukes, so they have to go far higher.
    A peak in the last few steps marks outliers, not a group.
    """
    smallest = max(10, 2 * smallest_start(v))
    m = np.arange(smallest, n - max(smallest_start(v), n // 20) + 1)
    level = np.select([m < 2 * smallest, m < 4 * smallest], [1 - 1e-7, 1 - 1e-4], 0.5)
    threshold = np.full(n + 1, np.inf)
    threshold[m] = np.maximum(band(n, v, m, 0.99999), band(m + 1, v, m, level))
    return threshold


def _separate(peaks: list[Group]) -> list[Group]:
    """Keep the highest of the peaks that mark one group, and pass over unions of smaller groups."""

    def shared(one: Group, other: Group) -> int:
        return int((one.members & other.members).sum())

    distinct: list[Group] = []
    for peak in sorted(peaks, key=lambda group: -group.peak):
        if all(shared(peak, other) < 0.8 * max(peak.size, other.size) for other in distinct):
            distinct.append(peak)
    groups: list[Group] = []
    for peak in sorted(distinct, key=lambda group: group.size):
        if all(shared(peak, smaller) <= 0.1 * smaller.size for smaller in groups):
            groups.append(peak)
    return groups[::-1]


def _follow_in_full(sample: Sample, core: np.ndarray, group: Group) -> Group:
    search = search_from(sample, (~np.isin(np.arange(sample.n), core)).astype(float), len(core))
    expected = len(core) * sample.n / MOST_ROWS
    spread = 4 * expected / np.sqrt(len(core))
    low, high = max(int(expected - spread), len(core)), min(int(expected + spread), sample.n - 1)
    excess = search.dmin[low : high + 1] / band(sample.n, sample.v, np.arange(low, high + 1), 0.5)
    size = low + int(np.nan_to_num(excess).argmax())
    return Group(search.inside(size), group.peak, group.peak_step, group.starts)
