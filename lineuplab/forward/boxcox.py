"""Box-Cox transformations, tested along a search so that a few outliers cannot decide the answer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from lineuplab.errors import InputError
from lineuplab.forward.sample import Sample, check_spread, quoted
from lineuplab.forward.search import Progress, Search, run_search, thin
from lineuplab.forward.stepping import Floats, Indices

FAN = (-1.0, -0.5, 0.0, 0.5, 1.0)
FAN_BAND = 2.58
LARGEST_LAMBDA = 3.0


@dataclass(frozen=True)
class BoxCoxTest:
    """The likelihood ratio for a hypothesised transformation, at each of `steps`."""

    steps: Indices
    ratio: Floats
    estimates: Floats
    """λ̂, with a row for each step and a column for each tested column."""
    hypothesis: Floats

    @property
    def signed_root(self) -> Floats:
        """For a test of one column: close to standard normal if the hypothesis holds."""
        return np.asarray(np.sign(self.estimates[:, 0] - self.hypothesis[0]) * np.sqrt(self.ratio))


def positive_columns(sample: Sample) -> list[str]:
    return [name for name, column in zip(sample.columns, sample.values.T, strict=True) if column.min() > 0]


def _centred_logs(sample: Sample, name: str, units: np.ndarray | slice = slice(None)) -> Floats:
    """log(y / G), with G the geometric mean of `units`."""
    if name not in sample.columns:
        raise InputError(
            f"'{name}' is not among the searched columns, which are {quoted(sample.columns)}.",
            field="lambdas",
        )
    column = sample.values[:, sample.columns.index(name)]
    if column.min() <= 0:
        raise InputError(
            f"A Box-Cox transformation needs values above zero, and row {sample.rows[column.argmin()]} has "
            f"{column.min():g} in '{name}'.",
            field="lambdas",
        )
    logs = np.log(column[units])
    return np.asarray(logs - logs.mean())


def _power(logs: Floats, power: float | Floats) -> Floats:
    """The normalised transformation over G, less a constant. Neither changes a distance or a ratio."""
    from scipy.special import exprel

    return np.asarray(logs * exprel(power * logs))


def transform(sample: Sample, lambdas: Mapping[str, float]) -> Sample:
    """The sample with each named column raised to its λ. The units keep their order."""
    values = sample.values.copy()
    for name, power in lambdas.items():
        if not abs(power) <= LARGEST_LAMBDA:
            raise InputError(
                f"λ must be from -{LARGEST_LAMBDA:g} to {LARGEST_LAMBDA:g}, not {power:g} for '{name}'.",
                field="lambdas",
            )
        if power != 1 or name not in sample.columns:
            logs = _centred_logs(sample, name)
            column = sample.columns.index(name)
            # Back in the column's own units, which is how the plots label it.
            middle = np.exp(np.log(values[:, column]).mean())
            values[:, column] = middle * (1 + _power(logs, power))
    transformed = replace(sample, values=values)
    if lambdas:
        check_spread(transformed)
    return transformed


def box_cox_test(
    sample: Sample,
    columns: Sequence[str] | None = None,
    *,
    lambdas: Mapping[str, float] | None = None,
    steps: Sequence[int] | None = None,
    m0: int | None = None,
    theta: float | None = None,
) -> BoxCoxTest:
    """Search under `lambdas` (1 where not given) and test those of `columns`, or of all the columns."""
    lambdas, names = lambdas or {}, list(columns or sample.columns)
    for name in names:
        _centred_logs(sample, name)
    search = run_search(transform(sample, lambdas), m0=m0, theta=theta)
    # A subset needs units to spare before its λ̂ means anything.
    late = search.steps[search.steps >= max(sample.n // 4, sample.v + len(names) + 4)]
    sizes = thin(late, 150 if sample.n <= 2000 else 60) if steps is None else np.array(steps)
    hypothesis = np.array([lambdas.get(name, 1.0) for name in names])
    fits = [_likelihood_ratio(sample, search, m, names, hypothesis) for m in sizes]
    return BoxCoxTest(
        sizes, np.array([fit[0] for fit in fits]), np.array([fit[1] for fit in fits]), hypothesis
    )


def _likelihood_ratio(
    sample: Sample, search: Search, m: int, names: list[str], hypothesis: Floats
) -> tuple[float, Floats]:
    from scipy.optimize import minimize

    members = search.inside(m)
    logs = np.column_stack([_centred_logs(sample, name, members) for name in names])
    held = search.sample.standard[members][:, [name not in names for name in sample.columns]]
    basis = np.linalg.qr(np.column_stack([np.ones(m), held]))[0]
    # In these units the curvature is alike for narrow and for wide columns.
    spread = logs.std(axis=0)

    def log_det(stretched: Floats) -> tuple[float, Floats]:
        powers = stretched / spread
        z, exponent = _power(logs, powers), powers * logs
        small = np.abs(exponent) < 1e-4
        safe = np.where(small, 1, exponent)
        slope = logs**2 * np.where(small, 0.5 + exponent / 3, (np.exp(safe) * (safe - 1) + 1) / safe**2)
        orthogonal, triangle = np.linalg.qr(z - basis @ (basis.T @ z))
        gradient = 2 * np.diagonal(np.linalg.solve(triangle, orthogonal.T @ slope))
        return 2 * np.log(np.abs(np.diagonal(triangle))).sum(), gradient / spread

    start = hypothesis * spread
    reach = np.maximum(20 * spread / np.abs(logs).max(axis=0), np.abs(start))
    bounds = np.column_stack([-reach, reach])
    best = minimize(log_det, start, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-12})
    return m * max(log_det(start)[0] - float(best.fun), 0), best.x / spread


def fan(
    sample: Sample,
    column: str,
    *,
    lambdas: Mapping[str, float] | None = None,
    m0: int | None = None,
    theta: float | None = None,
    progress: Progress | None = None,
) -> dict[float, BoxCoxTest]:
    """A search and a test of `column` for each λ of the fan plot, with the other columns at `lambdas`."""
    tests = {}
    for power in FAN:
        hypothesis = {**(lambdas or {}), column: power}
        tests[power] = box_cox_test(sample, [column], lambdas=hypothesis, m0=m0, theta=theta)
        if progress:
            progress(len(tests) / len(FAN))
    return tests
