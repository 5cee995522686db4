"""False alarms and power of the forward search on simulated data that are rounded, bounded or rated."""

import argparse
import sys
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy import stats

from lineuplab.errors import InputError
from lineuplab.forward import box_cox_test, forward_search, random_starts, take_sample
from lineuplab.forward.boxcox import FAN_BAND

Recorder = Callable[[np.ndarray, np.random.Generator], np.ndarray]
"""From true values with unit variances to the table that someone would write down."""

# The published rule gives 0.9 to 1.4% on exact values.
FALSE_ALARMS = 0.015
# The long tail of a lopsided rating is at times just what outliers look like.
LOPSIDED_ALARMS = 0.03
MIN_POWER = 0.9
# A rate fails if one within the promise would come out this badly less often than this.
CHANCE = 0.001
STARTS = 60
SHIFT = 7
SHAPES = ((30, 2), (100, 1), (100, 5), (300, 3), (400, 2), (1000, 1), (60, 3), (1000, 4))
SEVERAL = ((40, 2), (150, 4), (400, 2), (1000, 3))


def rating(z: np.ndarray, mean: float, spread: float, low: int, high: int) -> np.ndarray:
    return np.clip(np.round(mean + spread * z), low, high)


def steps(size: float) -> Recorder:
    return lambda z, rng: np.round(z / size + rng.random(z.shape[1])) * size


def first_column(record: Recorder) -> Recorder:
    return lambda z, rng: np.column_stack([record(z[:, :1], rng), z[:, 1:]])


def inches(z: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.round(67 + 3 * z)


def inches_as_cm(z: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return np.round(2.54 * inches(z, rng))


def mean_of_three(mean: float, spread: float) -> Recorder:
    def record(z: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        items = 0.8 * z + 0.6 * rng.normal(size=(3, *z.shape))
        return rating(items, mean, spread, 1, 5).mean(axis=0).round(2)

    return record


def uneven(*shares: float, low: float = 1) -> Recorder:
    """A rating whose answers are chosen this often, whatever a normal curve would give."""
    return lambda z, rng: low + np.searchsorted(stats.norm.ppf(np.cumsum(shares)[:-1]), z)


def heaped(z: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Four people in ten give their weight to the nearest five."""
    unit = np.where(rng.random(z.shape) < 0.4, 5, 1)
    return np.round((75 + 12 * z) / unit) * unit


def incomplete(record: Recorder) -> Recorder:
    return lambda z, rng: np.where(rng.random(z.shape) < 0.05, np.nan, record(z, rng))


@dataclass(frozen=True)
class Kind:
    name: str
    record: Recorder
    shapes: tuple[tuple[int, int], ...] = SHAPES
    """Rows and columns, which the runs take in turn."""
    correlation: float = 0.5

    def true_values(self, run: int, rng: np.random.Generator) -> np.ndarray:
        n, v = self.shapes[run % len(self.shapes)]
        shared, own = rng.normal(size=(n, 1)), rng.normal(size=(n, v))
        return np.asarray(np.sqrt(self.correlation) * shared + np.sqrt(1 - self.correlation) * own)

    def table(self, z: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
        return pd.DataFrame(self.record(z, rng)).add_prefix("x")


def scale(mean: float, spread: float, low: int, high: int) -> Recorder:
    return lambda z, rng: rating(z, mean, spread, low, high)


ZERO_TO_TEN = (0.02, 0.01, 0.02, 0.03, 0.03, 0.12, 0.1, 0.18, 0.24, 0.12, 0.13)
ROUNDED = (
    Kind("not rounded", lambda z, rng: z),
    Kind("whole inches", inches),
    Kind("whole inches beside exact columns", first_column(inches), SEVERAL),
    Kind("inches as whole cm", inches_as_cm),
    Kind("steps of 0.05 sd", steps(0.05)),
    Kind("steps of 0.15 sd beside exact columns", first_column(steps(0.15)), SEVERAL),
    Kind("steps of 1 sd", steps(1)),
    Kind("steps of 2 sd", steps(2)),
    Kind("steps of 0.3 sd, correlation 0.98", steps(0.3), SEVERAL, 0.98),
    Kind("heaped at fives", heaped),
    Kind("two significant digits", lambda z, rng: np.vectorize("{:.2g}".format)(100 + 15 * z).astype(float)),
    Kind("1 to 5", scale(3.2, 1, 1, 5)),
    Kind("1 to 5, ceiling", scale(4.4, 1, 1, 5)),
    Kind("1 to 5, 70% at the ceiling", scale(5.1, 1.2, 1, 5), SHAPES[1:]),
    Kind("1 to 7, incomplete rows", incomplete(scale(5.3, 1.4, 1, 7))),
    Kind("0 to 10, floor", scale(2, 2.5, 0, 10)),
    Kind("yes or no beside exact columns", first_column(uneven(0.8, 0.2)), SEVERAL),
    Kind("mean of three ratings", mean_of_three(3.2, 1)),
    Kind("mean of three ratings, ceiling", mean_of_three(4.2, 1)),
    Kind("marks out of 15 as percentages", lambda z, rng: np.round(rating(z, 11, 3, 0, 15) / 0.15)),
    Kind("whole percentages, ceiling", scale(85, 12, 0, 100)),
    Kind("4,000 rows of whole inches", inches, ((4000, 1), (4000, 2))),
    Kind("4,000 rows from 1 to 7", scale(5.3, 1.4, 1, 7), ((4000, 1), (4000, 4))),
)
LOPSIDED = (
    Kind("1 to 5, uneven", uneven(0.05, 0.1, 0.15, 0.45, 0.25)),
    Kind("1 to 5, J-shaped", uneven(0.12, 0.05, 0.08, 0.2, 0.55)),
    Kind("1 to 5, long tail", uneven(0.01, 0.025, 0.07, 0.3, 0.595)),
    Kind("1 to 7, uneven", uneven(0.02, 0.04, 0.06, 0.2, 0.18, 0.35, 0.15)),
    Kind("0 to 10, uneven", uneven(*ZERO_TO_TEN, low=0)),
    Kind("mean of three ratings that mostly agree", mean_of_three(3.5, 0.6)),
    Kind("binomial percentages", lambda z, rng: 5 * stats.binom.ppf(stats.norm.cdf(z), 20, 0.85)),
)
PLANTED = (
    Kind("not rounded", lambda z, rng: z, ((200, 3), (500, 2)), 0.2),
    Kind("whole inches", inches, ((1000, 1), (200, 3), (500, 2)), 0.2),
    Kind("inches as whole cm", inches_as_cm, ((200, 3), (500, 2)), 0.2),
    Kind("steps of 1 sd", steps(1), ((200, 3), (500, 2)), 0.2),
    Kind("1 to 7, ceiling", scale(6, 0.7, 1, 7), ((200, 3), (500, 4)), 0.2),
    Kind("0 to 10, ceiling", scale(8.5, 1.1, 0, 10), ((200, 3), (500, 2)), 0.2),
    Kind("whole percentages, ceiling", scale(88, 10, 0, 100), ((200, 3), (500, 2)), 0.2),
)


@dataclass(frozen=True)
class Rate:
    """How often something that should be rare happened."""

    name: str
    events: int
    runs: int
    promised: float

    @property
    def is_too_high(self) -> bool:
        return bool(stats.binom.sf(self.events - 1, self.runs, self.promised) < CHANCE)

    def __str__(self) -> str:
        return f"{self.name} {self.events:>3}/{self.runs:<4}{'TOO HIGH' * self.is_too_high}"


def samples(kind: Kind, runs: int) -> Iterator[tuple[np.ndarray, np.random.Generator]]:
    for run in range(runs if kind.shapes[0][0] < 2000 else max(runs // 8, 2)):
        rng = np.random.default_rng([run, zlib.crc32(kind.name.encode())])
        yield kind.true_values(run, rng), rng


def false_alarms(kind: Kind, runs: int, promised: float) -> list[Rate]:
    """Random starts are slow, so one run in five has them."""
    outliers, groups, refused = [], [], 0
    for run, (z, rng) in enumerate(samples(kind, runs)):
        try:
            found = forward_search(kind.table(z, rng))
        except InputError:
            refused += 1
            continue
        outliers.append(bool(found.outliers))
        if run % 5 == 0:
            groups.append(bool(random_starts(found.sample, starts=STARTS, rng=rng).groups))
    return [
        Rate("outliers", sum(outliers), len(outliers), promised),
        Rate("groups", sum(groups), len(groups), FALSE_ALARMS),
        Rate("refused", refused, len(outliers) + refused, 0),
    ]


def misses(kind: Kind, runs: int) -> list[Rate]:
    """Five rows, or else two in every five, are moved down by SHIFT standard deviations in each column."""
    outliers, groups = [], []
    for z, rng in samples(kind, runs):
        rows = np.arange(1, len(z) + 1)
        found = set(forward_search(kind.table(z - SHIFT * (rows <= 5)[:, None], rng)).outliers)
        outliers.append(len(found ^ {1, 2, 3, 4, 5}) > 2)
        moved = rows % 5 < 2
        sample = take_sample(kind.table(z - SHIFT * moved[:, None], rng))
        members = [group.members for group in random_starts(sample, starts=STARTS, rng=rng).groups]
        wrong = [np.mean(one != (moved[sample.rows - 1] == side)) for side, one in enumerate(members)]
        groups.append(len(wrong) != 2 or max(wrong) > 0.05)
    return [
        Rate("outliers missed", sum(outliers), len(outliers), 1 - MIN_POWER),
        Rate("groups missed", sum(groups), len(groups), 1 - MIN_POWER),
    ]


def box_cox(runs: int) -> list[Rate]:
    """Lognormal values near 5, as whole numbers: the test should keep λ = 0 and reject λ = 1."""
    kind = Kind("lognormal", lambda z, rng: np.round(np.exp(1.5 + 0.5 * z)).clip(1), ((150, 1), (600, 2)))
    rejected = []
    for z, rng in samples(kind, runs):
        sample = take_sample(kind.table(z, rng))
        logged = dict.fromkeys(sample.columns, 0.0)
        tests = [box_cox_test(sample, ["x0"], lambdas=logged | {"x0": at}, steps=[len(z)]) for at in (0, 1)]
        rejected.append([abs(test.signed_root[0]) > FAN_BAND for test in tests])
    right, wrong = np.sum(rejected, axis=0)
    return [
        Rate("right λ rejected", right, runs, FALSE_ALARMS),
        Rate("wrong λ kept", runs - wrong, runs, 1 - MIN_POWER),
    ]


def report(title: str, kinds: Sequence[Kind], measure: Callable[[Kind], list[Rate]]) -> list[Rate]:
    print(f"\n{title}")
    table = []
    for kind in kinds:
        table.append(measure(kind))
        print(f"  {kind.name:42}", *table[-1], flush=True)
    totals = [
        replace(rates[0], events=sum(rate.events for rate in rates), runs=sum(rate.runs for rate in rates))
        for rates in zip(*table, strict=True)
    ]
    print(f"  {'all of these':42}", *totals)
    return [*(rate for rates in table for rate in rates), *totals]


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=32, help="simulated tables of each kind")
    runs = parser.parse_args(arguments).runs
    rates = [
        *report("One normal population", ROUNDED, lambda kind: false_alarms(kind, runs, FALSE_ALARMS)),
        *report("One population, lopsided", LOPSIDED, lambda kind: false_alarms(kind, runs, LOPSIDED_ALARMS)),
        *report("Planted outliers, and two groups", PLANTED, lambda kind: misses(kind, max(runs // 4, 1))),
    ]
    print("\nBox-Cox on whole numbers\n ", *(powers := box_cox(runs)))
    return int(any(rate.is_too_high for rate in [*rates, *powers]))


if __name__ == "__main__":
    sys.exit(main())
