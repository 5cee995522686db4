"""How precisely a column was recorded, so that decoys can be recorded in the same way."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from lineuplab.nulls.cleaning import Floats

MOST_DIGITS = 10


@dataclass(frozen=True)
class Grid:
    """`origin` plus whole steps, with at most `digits` significant digits. A step of 0 is no grid."""

    step: float = 0.0
    origin: float = 0.0
    decimals: int | None = None
    digits: int | None = None

    def snap(self, values: Floats) -> Floats:
        if not self.step:
            return values
        steps = self.steps(values)
        snapped = self.origin + np.round((values - self.origin) / steps) * steps
        # Adding zero turns -0.0 into 0.0.
        return (snapped if self.decimals is None else np.round(snapped, self.decimals)) + 0.0

    def steps(self, values: Floats) -> Floats:
        """The distance between neighbouring grid points at each value."""
        if self.digits is None:
            return np.full_like(values, self.step)
        return np.maximum(self.step, _last_digit(values, self.digits))

    def added_variance(self, values: Floats) -> float:
        """Sheppard's correction. A fit to rounded data includes it, and rounding a decoy adds it again."""
        return float(np.mean(self.steps(values) ** 2) / 12)

    def notes(self, name: str) -> list[str]:
        if not self.step:
            return []
        how = f"{self.digits} significant digits" if self.digits else f"steps of {self.step:.6g}"
        return [f"Decoys' values of “{name}” are rounded to {how}, as the data were recorded."]


@dataclass(frozen=True)
class Transform:
    plural: str
    apply: Callable[[Floats], Floats]
    undo: Callable[[Floats], Floats]
    least_count: int


TRANSFORMS = (
    Transform("logarithms", np.log, np.exp, 1),
    Transform("base-10 logarithms", np.log10, lambda values: 10**values, 1),
    Transform("base-2 logarithms", np.log2, np.exp2, 1),
    Transform("square roots", np.sqrt, lambda values: values * np.abs(values), 0),
)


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

    def snap(self, values: Floats) -> Floats:
        return self.saved.snap(self.transform.apply(self.counts(values) * self.unit))

    def steps(self, values: Floats) -> Floats:
        counts, apply = self.counts(values), self.transform.apply
        gaps = apply((counts + 0.5) * self.unit) - apply(np.maximum(counts - 0.5, 0) * self.unit)
        return np.maximum(gaps, self.saved.step)

    def notes(self, name: str) -> list[str]:
        how = f"{self.transform.plural} of multiples of {self.unit:.6g}"
        return [f"Decoys' values of “{name}” are {how}, as the data are."]


def find_grid(values: Floats) -> Grid:
    """The coarsest grid that holds the values, but for a stray few such as an imputed mean."""
    values = values[np.isfinite(values)]
    distinct = np.unique(values)
    if len(distinct) < 2:
        return Grid()
    size = float(np.abs(distinct).max())
    # Stata and some Parquet files hold single precision, in which 0.1 is 0.10000000149.
    single = size < 1e38 and bool((distinct.astype(np.float32) == distinct).all())
    saved = _saved_grid(distinct, np.abs(distinct) * (1.2e-7 if single else 2e-15) + size * 4e-16)
    # Without ties, a grid behind a transform is too fine to see.
    return (len(distinct) < len(values) and _transformed_grid(distinct, saved)) or saved


def _transformed_grid(distinct: Floats, saved: Grid) -> Grid | None:
    """The grid of a column that was worked out from a rounded one, such as the logarithm of a count."""
    lowest = distinct[:200]
    tolerance = saved.steps(lowest) / 2 + 2e-7 * (1 + np.abs(lowest))
    for unit, transform in product(10.0 ** np.arange(4, -4, -1), TRANSFORMS):
        grid = TransformedGrid(transform=transform, unit=unit, saved=Grid())
        nearest = grid.snap(lowest)
        if (np.abs(nearest - lowest) > tolerance).any() or not np.diff(nearest).all():
            continue
        # The chance that values with no such grid would all lie this close to it must be under 1e-6.
        if np.log10(np.maximum(grid.steps(lowest) / (2 * tolerance), 1)).sum() >= 6:
            multiple = int(np.gcd.reduce(np.minimum(grid.counts(lowest), 2**53).astype(np.int64)))
            grid = replace(grid, unit=unit * multiple, saved=saved)
            return replace(grid, step=float(np.median(grid.steps(distinct))))
    return None


def _saved_grid(distinct: Floats, noise: Floats) -> Grid:
    size = float(np.abs(distinct).max())
    strays = max(1, len(distinct) // 20) if len(distinct) >= 6 else 0
    top = int(np.floor(np.log10(size)))
    span_digits = max(0, top - int(np.floor(np.log10(np.ptp(distinct)))))
    for decimals in range(span_digits - top - 1, -top + min(MOST_DIGITS + span_digits, 14)):
        unit = 10.0**-decimals
        counts = np.round(distinct / unit)
        on_grid = np.abs(distinct - counts * unit) <= noise
        if (~on_grid).sum() <= strays and np.ptp(counts[on_grid]):
            return _decimal_grid(counts[on_grid].astype(np.int64), decimals)
    return _even_grid(distinct, float(noise.max()) * 100) or Grid()


def _decimal_grid(counts: np.typing.NDArray[np.int64], decimals: int) -> Grid:
    unit = 10.0**-decimals
    multiple = int(np.gcd.reduce(np.diff(counts))) or 1
    values = counts.astype(np.float64) * unit
    # Means of three ratings, saved as 1.33, 1.67 and 2.00, lie on a grid that no power of ten shows.
    even = _even_grid(values, unit) if len(values) >= 6 and np.diff(counts).min() >= 10 * multiple else None
    if even:
        return Grid(even.step, even.origin, decimals)
    step = multiple * unit
    return Grid(step, int(counts[0]) % multiple * unit, decimals, _significant_digits(values, step))


def _even_grid(distinct: Floats, tolerance: float) -> Grid | None:
    """A grid whose step is the smallest gap, as after a change of units."""
    gaps = np.diff(distinct)
    gaps = gaps[gaps > tolerance]
    if len(gaps) < 3 or gaps.min() < 8 * tolerance:
        return None
    step = float(np.ptp(distinct) / np.round(gaps / gaps[gaps < 1.5 * gaps.min()].mean()).sum())
    grid = Grid(step, float(distinct[0]))
    return grid if np.abs(grid.snap(distinct) - distinct).max() <= tolerance else None


def _significant_digits(values: Floats, step: float) -> int | None:
    """The number of digits kept, if large values are too often coarser than the grid for it to be chance."""
    for digits in range(1, 7):
        last = _last_digit(values, digits)
        if np.abs(values - np.round(values / last) * last).max() < step / 100:
            return digits if np.log10(np.maximum(last / step, 1)).sum() >= 5 else None
    return None


def _last_digit(values: Floats, digits: int) -> Floats:
    magnitude = np.floor(np.log10(np.maximum(np.abs(values), 1e-200)) + 1e-12)
    return np.asarray(10.0 ** (magnitude - digits + 1))
