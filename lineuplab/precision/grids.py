"""The values that an instrument can give, and how a true value becomes one of them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from lineuplab.aliases import Floats, Integers, Mask


@dataclass(frozen=True)
class Grid:
    """`origin` plus whole steps from `low` to `high`, in at most `digits` significant digits.

    With a step of 0, every value between the bounds is possible.
    """

    step: float = 0.0
    origin: float = 0.0
    decimals: int | None = None
    digits: int | None = None
    low: float = -np.inf
    high: float = np.inf

    @property
    def is_bounded(self) -> bool:
        return self.low > -np.inf or self.high < np.inf

    @property
    def alters_values(self) -> bool:
        return bool(self.step) or self.is_bounded

    def snap(self, values: Floats) -> Floats:
        nearest = self._nearest(values) if self.step else values
        return np.clip(nearest, self.low, self.high) if self.is_bounded else nearest

    def steps(self, values: Floats) -> Floats:
        """The distance between neighbouring grid points at each value."""
        if self.digits is None:
            return np.full_like(values, self.step)
        return np.maximum(self.step, last_digit(values, self.digits))

    def interval(self, values: Floats) -> tuple[Floats, Floats]:
        """The true values that each recorded one stands for. A bound stands for all beyond it."""
        lower, upper = self._edges(values)
        at_low, at_high = self._at_each_bound(values)
        return np.where(at_low, -np.inf, lower), np.where(at_high, np.inf, upper)

    def at_bounds(self, values: Floats) -> int:
        return int(np.sum(self._at_each_bound(values)))

    def span(self) -> str:
        """The bounds in words."""
        if self.low == -np.inf:
            return f"at most {self.high:.6g}"
        return (
            f"at least {self.low:.6g}" if self.high == np.inf else f"from {self.low:.6g} to {self.high:.6g}"
        )

    def qualified(self, hypothesis: str, name: str, values: Floats) -> str:
        """The hypothesis, which at a bound is about the values before they were recorded."""
        if not self.at_bounds(values):
            return hypothesis
        return f"{hypothesis.removesuffix('.')}, except that “{name}” is always {self.span()}."

    def notes(self, name: str) -> list[str]:
        how = [self._rounding()] * bool(self.step) + [self.span()] * self.is_bounded
        return [f"Decoys' values of “{name}” are {' and '.join(how)}, as the data are."] if how else []

    def _rounding(self) -> str:
        return "rounded to " + (
            f"{self.digits} significant digits" if self.digits else f"steps of {self.step:.6g}"
        )

    def _nearest(self, values: Floats) -> Floats:
        steps = self.steps(values)
        snapped = self.origin + np.round((values - self.origin) / steps) * steps
        # Adding zero turns -0.0 into 0.0.
        return (snapped if self.decimals is None else np.round(snapped, self.decimals)) + 0.0

    def _edges(self, values: Floats) -> tuple[Floats, Floats]:
        half = self.steps(values) / 2
        return values - half, values + half

    def _at_each_bound(self, values: Floats) -> tuple[Mask, ...]:
        # Single precision misses a bound such as 0.1 by a hair.
        slack = 1e-3 * self.steps(values)
        return values <= self.low + slack, values >= self.high - slack


@dataclass(frozen=True)
class Transform:
    plural: str
    apply: Callable[[Floats], Floats]
    undo: Callable[[Floats], Floats]
    least_count: int


@dataclass(frozen=True, kw_only=True)
class TransformedGrid(Grid):
    """Whole `unit`s, transformed and then saved on the grid `saved`. `step` is a typical gap."""

    transform: Transform
    unit: float
    saved: Grid

    def counts(self, values: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return np.clip(
                np.round(self.transform.undo(values) / self.unit), self.transform.least_count, 1e200
            )

    def steps(self, values: Floats) -> Floats:
        lower, upper = self._edges(values)
        return upper - lower

    def _edges(self, values: Floats) -> tuple[Floats, Floats]:
        counts, apply = self.counts(values), self.transform.apply
        lower, upper = apply(np.maximum(counts - 0.5, 0) * self.unit), apply((counts + 0.5) * self.unit)
        is_finer, half = upper - lower < self.saved.step, self.saved.step / 2
        return np.where(is_finer, values - half, lower), np.where(is_finer, values + half, upper)

    def _rounding(self) -> str:
        return f"{self.transform.plural} of multiples of {self.unit:.6g}"

    def _nearest(self, values: Floats) -> Floats:
        return self.saved.snap(self.transform.apply(self.counts(values) * self.unit))


@dataclass(frozen=True, kw_only=True)
class ConvertedGrid(Grid):
    """Whole steps that were rounded again to the grid `saved`, as inches are to whole centimetres."""

    saved: Grid
    seen: Floats
    """The data's values, in order. They settle which way a half was rounded."""

    def _rounding(self) -> str:
        return f"steps of {self.step:.4g}, rounded again to {self.saved.step:.6g}"

    def _nearest(self, values: Floats) -> Floats:
        index, known = self._index(values), self._index(self.seen)
        place = np.searchsorted(known, index).clip(max=len(known) - 1)
        return np.where(
            known[place] == index, self.seen[place], self.saved.snap(self.origin + index * self.step)
        )

    def _edges(self, values: Floats) -> tuple[Floats, Floats]:
        return super()._edges(self.origin + self._index(values) * self.step)

    def _index(self, values: Floats) -> Floats:
        return np.round((values - self.origin) / self.step)


@dataclass(frozen=True, kw_only=True)
class ListedGrid(Grid):
    """A scale with uneven steps, such as titres or grade points. `step` is a typical gap."""

    levels: Floats
    edges: Floats
    """One more than the levels, each of which takes the values between two of these."""

    def steps(self, values: Floats) -> Floats:
        lower, upper = self._edges(values)
        return upper - lower

    def _rounding(self) -> str:
        return "on a scale with uneven steps"

    def _nearest(self, values: Floats) -> Floats:
        return np.where(np.isnan(values), np.nan, self.levels[self._index(values)])

    def _edges(self, values: Floats) -> tuple[Floats, Floats]:
        index = self._index(values)
        return self.edges[index], self.edges[index + 1]

    def _index(self, values: Floats) -> Integers:
        return np.searchsorted(self.edges[1:-1], values)


def last_digit(values: Floats, digits: int) -> Floats:
    magnitude = np.floor(np.log10(np.maximum(np.abs(values), 1e-200)) + 1e-12)
    return np.asarray(10.0 ** (magnitude - digits + 1))
