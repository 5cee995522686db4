"""The parametric bootstrap of an ARIMA model."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

import numpy as np
from pydantic import ConfigDict, Field, model_validator

from lineuplab.aliases import Floats
from lineuplab.errors import InputError
from lineuplab.kinds import NUMBER, NUMBER_OR_DATE, Role, Topic, column, option
from lineuplab.nulls.base import FitError, Null, Reference, Rounding, one_by_one, plotted_columns
from lineuplab.nulls.censored import one_mean
from lineuplab.nulls.cleaning import complete_rows, require_rows, with_columns
from lineuplab.nulls.formula.syntax import Call, ColumnName
from lineuplab.nulls.regression import Diagnostics
from lineuplab.nulls.response import Response

if TYPE_CHECKING:
    import pandas as pd

    from lineuplab.plots.base import Plot

MAX_ROWS = 100_000
# The filter's time for each row grows with the square of the longest lag.
MAX_ROWS_BY_LAG = 2_500_000


class Arima(Null):
    """Simulate a series from a fitted ARIMA model, and fit it again to each decoy.

    >>> stocks = DATASETS["stocks"].frame()
    >>> result = lineup(stocks, Arima(column="DAX", time="day", d=1, log=True), Series(x="day", y="DAX"))
    """

    model_config = ConfigDict(title="Simulate from a time-series model (ARIMA)")
    answers = {Topic.SERIES: 1}
    fits_a_model = True
    plots_of_values = ("series",)
    unsaid = dict.fromkeys(("d", "q", "seasonal_p", "seasonal_d", "seasonal_q"), 0) | {
        "time": None, "p": 1, "period": None, "drift": True, "log": False,
    }  # fmt: skip

    kind: Literal["arima"] = "arima"
    column: Annotated[str, column("Series", "The column of values.", NUMBER, Role.VALUE)]
    time: Annotated[
        str | None,
        column(
            "Time",
            "Puts the rows in order; each row is one step. Left empty, the file's order is used.",
            NUMBER_OR_DATE,
            Role.TIME,
            empty="The order of the rows",
        ),
    ] = None
    p: Annotated[int, option("Past values (p)", "The autoregressive order.", usual=True, ge=0, le=12)] = 1
    d: Annotated[int, option("Differences (d)", "1 models the changes.", usual=True, ge=0, le=2)] = 0
    q: Annotated[int, option("Past errors (q)", "The moving-average order.", usual=True, ge=0, le=12)] = 0
    period: int | None = Field(
        default=None, ge=2, le=366, title="Length of a season", description="In rows: 12 for monthly data."
    )
    seasonal_p: int = Field(default=0, ge=0, le=2, title="Seasonal p", description="Past seasons' values.")
    seasonal_d: int = Field(default=0, ge=0, le=1, title="Seasonal d", description="1 models yearly changes.")
    seasonal_q: int = Field(default=0, ge=0, le=2, title="Seasonal q", description="Past seasons' errors.")
    drift: bool = Field(
        default=True, title="Allow a drift", description="After one difference, the changes may have a mean."
    )
    log: bool = Field(default=False, title="Model the logarithm", description="As is usual for prices.")
    rounding: Rounding = True

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.period is None and (self.seasonal_p or self.seasonal_d or self.seasonal_q):
            raise ValueError("a seasonal order needs a period")
        if self.period and max(self.p * bool(self.seasonal_p), self.q * bool(self.seasonal_q)) >= self.period:
            raise ValueError("p and q must be less than the period, or the same lag would be used twice")
        if self.time == self.column:
            raise ValueError("the series and the time must be different columns")
        return self

    def hypothesis(self) -> str:
        model = f"an ARIMA({self.p}, {self.d}, {self.q})"
        if self.seasonal_p or self.seasonal_d or self.seasonal_q:
            model += f"({self.seasonal_p}, {self.seasonal_d}, {self.seasonal_q})[{self.period}]"
        model = "a random walk" if model == "an ARIMA(0, 1, 0)" else f"{model} process"
        subject = f"The logarithm of “{self.column}”" if self.log else f"“{self.column}”"
        return f"{subject} follows {model} with normal errors of constant spread."

    def fit(self, table: pd.DataFrame, plot: Plot) -> Reference:
        from scipy.signal import lfilter, lfiltic

        table, notes = self._in_order(table)
        # A gap stays a gap for the model: closing it would make neighbours of values that are not.
        seen = np.flatnonzero(table[self.column].notna())
        table, dropped = complete_rows(table, [self.column])
        seen -= seen[0]
        self._check_size(len(table))
        node = Call("log", (ColumnName(self.column),)) if self.log else ColumnName(self.column)
        # A series that wanders has no bounds, however often it returns to its lowest value.
        response = Response(
            node, table, candidates=[self.column], shown=[], rounding=self.rounding, bounds=not self._lags()
        )
        differencing = np.ones(1)
        for lag in self._lags():
            differencing = np.convolve(differencing, np.r_[1, np.zeros(lag - 1), -1])
        start = np.interp(np.arange(len(differencing) - 1), seen, response.values)
        shows_fit = bool(set(plotted_columns(plot)) & set(self.model_columns()))

        def panel(recorded: pd.DataFrame, values: Floats) -> tuple[pd.DataFrame, _Arma]:
            changes = np.full(seen[-1] + 1, np.nan)
            changes[seen] = values
            for lag in self._lags():
                changes = changes[lag:] - changes[:-lag]
            model = _Arma(self, changes, float(np.abs(values).max()))
            resid = np.r_[np.full(len(start), np.nan), model.resid][seen]
            fit = Diagnostics(values - resid, resid, np.zeros(len(seen)), model.sd).attach(recorded, plot)
            # The first values have no change before them, and so no residual.
            return (fit[np.isfinite(resid)] if shows_fit else fit), model

        real, model = panel(response.real(), response.values)
        # Differencing spreads each rounding error over several changes.
        shrink = response.unrounded_sd(model.sd, float(differencing @ differencing)) / model.sd
        shift = 0.0
        if response.reaches_bounds:
            level = one_mean(len(seen))
            mean, sd = response.unrecorded(level, level.project(response.values), model.unit)
            shift, shrink = mean[0] - model.centre, sd / model.unit

        def decoy(rng: np.random.Generator) -> pd.DataFrame:
            series = shift + model.simulate(shrink, rng)
            if len(start):
                state = lfiltic([1], differencing, start[::-1])
                series = np.r_[start, lfilter([1], differencing, series, zi=state)[0]]
            own = panel(*response.record(series[seen]))[0]
            if len(start) or not own[".fitted"].std():
                return own
            # A refit adds its noise to the fit's, which would leave the real fitted values the narrowest.
            centre, narrowing = own[".fitted"].mean(), real[".fitted"].std() / own[".fitted"].std()
            return with_columns(own, {".fitted": centre + narrowing * (own[".fitted"] - centre)})

        notes = [*notes, *dropped, *response.notes()]
        return Reference(real, one_by_one(decoy), notes, hypothesis=response.qualified(self.hypothesis()))

    def _lags(self) -> list[int]:
        return [1] * self.d + [self.period or 0] * self.seasonal_d

    def _in_order(self, table: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
        if self.time is None:
            return table, []
        table, notes = complete_rows(table, [self.time])
        times = table[self.time]
        if times.dtype.kind not in "iufMm" and not getattr(times.dtype, "ordered", False):
            raise InputError(f"“{self.time}” must hold numbers or dates to put the rows in order.")
        if (repeated := times.duplicated()).any():
            raise InputError(
                f"“{self.time}” has the value {times[repeated].iloc[0]} more than once. "
                "An ARIMA model takes one series, with one row for each time."
            )
        return table.sort_values(self.time), notes

    def _check_size(self, rows: int) -> None:
        period = self.period or 0
        lag = max(self.p + period * self.seasonal_p, self.q + period * self.seasonal_q)
        require_rows(rows, 8 + sum(self._lags()) + lag + self.p + self.q, "this ARIMA model")
        most = min(MAX_ROWS, MAX_ROWS_BY_LAG // max(lag, 1) ** 2)
        if lag and rows > most:
            raise InputError(
                f"An ARIMA model with lags up to {lag} can be refitted for at most {most:,} rows, and the "
                f"series has {rows:,}. Use a shorter stretch or a simpler model."
            )


class _Arma:
    """The fit to a differenced series, made in standard units so that it does not depend on the data's."""

    def __init__(self, null: Arima, changes: Floats, size: float) -> None:
        known = changes[np.isfinite(changes)]
        if len(known) < 5:
            raise FitError(f"“{null.column}” has too many gaps: only {len(known)} changes can be computed.")
        differences = null.d + null.seasonal_d
        has_mean = differences == 0 or (differences == 1 and null.drift)
        self.centre = float(known.mean()) if has_mean else 0.0
        self.unit = self.sd = float(np.sqrt(np.sum((known - self.centre) ** 2) / (len(known) - has_mean)))
        if self.unit <= 1e-12 * size:
            raise FitError(f"The changes in “{null.column}” are constant, so there is nothing to model.")
        self.resid = changes - self.centre
        self.result: Any = None
        if null.p or null.q or null.seasonal_p or null.seasonal_q:
            self.result = _maximum_likelihood(null, self.resid / self.unit, has_mean=has_mean)
            self.sd = self.unit * float(np.sqrt(self.result.scale))
            # Early errors, and those after a gap, are larger; R's `arima` evens them out in the same way.
            self.resid = np.where(
                np.isnan(changes), np.nan, self.sd * self.result.standardized_forecasts_error[0]
            )

    def simulate(self, shrink: float, rng: np.random.Generator) -> Floats:
        if self.result is None:
            return rng.normal(self.centre, shrink * self.unit, len(self.resid))
        return np.asarray(self.centre + shrink * self.unit * self.result.simulate(len(self.resid), rng=rng))


def _maximum_likelihood(null: Arima, series: Floats, *, has_mean: bool) -> Any:
    from statsmodels.tsa.arima.model import ARIMA

    seasonal = (null.seasonal_p, 0, null.seasonal_q, null.period if null.seasonal_p or null.seasonal_q else 0)
    failure = FitError(
        f"The ARIMA model does not converge for “{null.column}”. Try lower orders, or a difference."
    )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        model = ARIMA(
            series,
            order=(null.p, 0, null.q),
            seasonal_order=seasonal,
            trend="c" if has_mean else "n",
            concentrate_scale=True,
        )
        try:
            result = model.fit(method_kwargs={"maxiter": 300}, cov_type="none")
        except np.linalg.LinAlgError:
            raise failure from None
    # Flag 2 is a line search that stalled at the optimum; 1 is running out of steps.
    if result.mle_retvals["warnflag"] == 1 or not np.isfinite(result.llf) or not result.scale > 1e-12:
        raise failure
    return result
