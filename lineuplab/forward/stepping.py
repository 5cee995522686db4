"""Many forward searches advanced together, by rank-one updates in place of refits.

With z = (1, y) and M the sum of zz' over a subset of m units, the leverage h = z'M⁻¹z of any unit is
1/m + d²/(m - 1). So leverages order the units as distances do, and a unit entering or leaving changes
them all by one Sherman-Morrison term, with no mean to keep up.
"""

from bisect import bisect_left
from collections.abc import Iterator

import numpy as np

from lineuplab.aliases import Floats, Integers, Mask

# An update that changes the determinant by more than this factor cancels too many digits: refit instead.
_SAFE_FACTOR = 1e4
FLAT = 1e-7
_ALL = slice(None)


def with_intercept(values: Floats) -> Floats:
    return np.concatenate([np.ones((*values.shape[:-1], 1)), values], axis=-1)


def balanced(design: Floats) -> Floats:
    """Rows of length one: the same rank, but a wild row cannot hide the spread of the rest."""
    return np.asarray(design / np.linalg.norm(design, axis=-1, keepdims=True))


def is_regular(design: Floats) -> Mask:
    """Whether it has full rank. Leading axes are designs."""
    spread = np.linalg.svd(balanced(design), compute_uv=False)
    return np.asarray(spread[..., -1] > FLAT * spread[..., 0])


def fit(design: Floats) -> tuple[Floats, Floats]:
    """A root W of M⁻¹ = W'W, and log det M. QR keeps the digits that forming M would lose."""
    triangle = np.linalg.qr(design, mode="r")
    log_det = 2 * np.log(np.abs(np.diagonal(triangle, axis1=-2, axis2=-1))).sum(axis=-1)
    return np.linalg.inv(triangle).swapaxes(-1, -2), log_det


def to_distance(leverage: Floats, m: int | Integers) -> Floats:
    return np.sqrt(np.maximum(leverage - 1 / m, 0) * (m - 1))


class Searches:
    """Searches in step, on one sample (n, v) or on a sample each (searches, n, v), scaled to unit spread.

    Each starts from its units with the smallest `scores`. While a subset is singular it has no distances:
    it grows in the order that it last knew until it can be fitted again.
    """

    def __init__(self, values: Floats, scores: Floats, sizes: Integers) -> None:
        count, self.n = scores.shape
        self.v = values.shape[-1]
        design = with_intercept(values)
        self._design = np.broadcast_to(design, (count, self.n, self.v + 1))
        self._columns = np.ascontiguousarray(design.swapaxes(-1, -2))
        self._each = np.arange(count)
        self._terms = np.empty((count, self.n))
        # The searches are the last axis of the roots, so that small-matrix algebra runs along them.
        self._root = np.zeros((self.v + 1, self.v + 1, count))
        self._log_det = np.zeros(count)
        self._fit_at = np.array(sizes)
        self._fitted = np.zeros(count, dtype=bool)
        self.m = int(sizes.min())

        # Members' leverages are stored negated. Read as unsigned integers, the least is then the nearest
        # unit outside and the greatest is the farthest member, so neither needs a mask or a sort.
        ranks = scores.argsort(axis=1, kind="stable").argsort(axis=1)
        self._sign: Floats = np.where(ranks < self.m, -1.0, 1.0)
        self._signed: Floats = self._sign * (ranks + 1)
        self._keys = self._signed.view(np.uint64)

        self.dmin = np.full((count, self.n + 1), np.nan)
        """The smallest distance outside the subset, indexed by m."""
        self.log_det = np.full((count, self.n + 1), np.nan)
        """log det Σ(m), indexed by m."""

    @property
    def inside(self) -> Mask:
        return self._sign < 0

    def steps(self) -> Iterator[int]:
        """Run to the end, pausing at each subset size."""
        while True:
            m = self.m
            self._refit(np.flatnonzero(self._fit_at == m))
            log_det = self._log_det - np.log(m) - self.v * np.log(m - 1)
            self.log_det[:, m] = np.where(self._fitted, log_det, np.nan)
            yield m
            if m == self.n:
                return
            self._advance()

    def _advance(self) -> None:
        nearest = self._keys.argmin(axis=1)
        self.dmin[:, self.m] = np.where(
            self._fitted, to_distance(self._signed[self._each, nearest], self.m), np.nan
        )
        self._flip(self._each, nearest)
        self.m += 1
        swaps = self._interchange() if self.m < self.n else []
        # Units enter before any leaves, so that no subset on the way is smaller than the last.
        self._update(_ALL, nearest, +1)
        for which, entering, _ in swaps:
            self._update(which, entering, +1)
        for which, _, leaving in swaps:
            self._update(which, leaving, -1)

    def _flip(self, which: Integers, units: Integers) -> None:
        self._signed[which, units] *= -1
        self._sign[which, units] *= -1

    def _interchange(self) -> list[tuple[Integers, Integers, Integers]]:
        """Swap members for nearer outsiders until each subset is the m nearest units."""
        swaps: list[tuple[Integers, Integers, Integers]] = []
        which, keys = self._each, self._keys
        while True:
            entering, leaving = keys.argmin(axis=1), keys.argmax(axis=1)
            # The margin keeps identical rows from trading places on rounding error.
            nearer = self._signed[which, entering] < self._signed[which, leaving] * -(1 - 1e-11)
            which = which[nearer]
            if not which.size:
                return swaps
            entering, leaving = entering[nearer], leaving[nearer]
            self._flip(which, entering)
            self._flip(which, leaving)
            swaps.append((which, entering, leaving))
            keys = self._keys[which]

    def _update(self, which: Integers | slice, units: Integers, direction: int) -> None:
        """Add (+1) or remove (-1) one unit in each of the chosen searches."""
        searches = self._each[which]
        if len(searches) == len(self._each):
            which = _ALL
        root = self._root[:, :, which]
        whitened = np.einsum("ijs,js->is", root, self._design[searches, units].T.copy())
        factor = 1 + direction * np.einsum("is,is->s", whitened, whitened)
        safe = factor < _SAFE_FACTOR if direction > 0 else factor > 1 / _SAFE_FACTOR
        if not safe.all():
            unsafe = searches[~safe]
            self._fit_at[unsafe], self._root[:, :, unsafe] = self.m, 0
            whitened[:, ~safe], factor[~safe] = 0, 1
        scale = np.sqrt(factor)
        gain = np.einsum("ijs,is->js", root, whitened) / scale
        # Potter's update of the root, which stays accurate where one of M⁻¹ itself would not.
        self._root[:, :, which] -= (whitened * (direction / (1 + scale)))[:, None] * gain
        self._log_det[which] += np.log(factor)

        terms = self._terms[: len(searches)]
        if self._columns.ndim == 2:
            np.matmul(gain.T, self._columns, out=terms)
        else:
            np.matmul(gain.T.copy()[:, None], self._columns[which], out=terms[:, None])
        np.square(terms, out=terms)
        terms *= self._sign[which]
        if direction > 0:
            self._signed[which] -= terms
        else:
            self._signed[which] += terms

    def _refit(self, which: Integers) -> None:
        if not which.size:
            return
        members = np.nonzero(self._sign[which] < 0)[1].reshape(len(which), self.m)
        subsets = self._design[which[:, None], members]
        regular = is_regular(subsets)
        self._fitted[which] = regular
        for search in which[~regular]:
            self._fit_at[search] = self._next_regular_size(search)
        which = which[regular]
        root, self._log_det[which] = fit(subsets[regular])
        self._root[:, :, which] = root.transpose(1, 2, 0)
        whitened = root @ (self._columns if self._columns.ndim == 2 else self._columns[which])
        self._signed[which] = np.einsum("sin,sin->sn", whitened, whitened) * self._sign[which]

    def _next_regular_size(self, search: int) -> int:
        order = np.lexsort((np.abs(self._signed[search]), self._sign[search]))
        design = self._design[search, order]
        return bisect_left(range(self.n + 1), True, lo=self.m + 1, key=lambda m: bool(is_regular(design[:m])))


def scale_factors(log_det: Floats, v: int) -> Floats:
    """What turns distances into scaled distances, from log det Σ(m) indexed by m."""
    return np.exp((log_det - log_det[..., -1:]) / (2 * v))
