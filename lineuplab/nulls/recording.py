"""How precisely a column was recorded, so that decoys can be recorded in the same way."""

from dataclasses import dataclass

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


def find_grid(values: Floats) -> Grid:
    """The coarsest grid that holds the values, but for a stray few such as an imputed mean."""
    distinct = np.unique(values[np.isfinite(values)])
    if len(distinct) < 2:
        return Grid()
    size = float(np.abs(distinct).max())
    # Stata and some Parquet files hold single precision, in which 0.1 is 0.10000000149.
    single = size < 1e38 and bool((distinct.astype(np.float32) == distinct).all())
    noise = np.abs(distinct) * (1.2e-7 if single else 2e-15) + size * 4e-16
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
