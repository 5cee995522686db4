"""A table in, a finding out."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from lineuplab.aliases import Floats, Progress
from lineuplab.forward.boxcox import BoxCoxTest, transform
from lineuplab.forward.envelopes import Envelopes
from lineuplab.forward.groups import RandomStarts
from lineuplab.forward.outliers import Verdict, judge
from lineuplab.forward.sample import Sample, take_sample
from lineuplab.forward.search import Search, run_search
from lineuplab.wording import plural

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, repr=False)
class Analysis:
    """`sample` holds the values as given, and `search.sample` the same after any transformation."""

    sample: Sample
    search: Search
    verdict: Verdict

    def __repr__(self) -> str:
        return f"<Forward search of {self.sample.n} rows and {self.sample.v} columns: {self.finding}>"

    @property
    def signal_step(self) -> int | None:
        return self.verdict.signal_step

    @property
    def outliers(self) -> list[int]:
        """Row numbers, from 1."""
        return self.sample.row_numbers(self.verdict.is_outlier)

    @property
    def unrounded(self) -> list[str]:
        """The columns whose values were spread within their rounding for the search."""
        sample = self.search.sample
        columns = zip(sample.columns, sample.intervals.widths.T, strict=True)
        return [name for name, widths in columns if sample.is_unrounded and widths.any()]

    @property
    def finding(self) -> str:
        if not self.outliers:
            return "No outliers found"
        masking = ", masked at the end of the search" if self.verdict.masked else ""
        return plural(len(self.outliers), "outlier") + masking

    def units(self) -> pd.DataFrame:
        """A row for each unit, in the order of the table."""
        import pandas as pd

        search, n = self.search, self.sample.n
        clean_size = n - len(self.outliers)
        at_clean, at_end = search.distances([search.steps[search.steps.searchsorted(clean_size)], n])
        table = {
            "row": self.sample.rows,
            "outlier": self.verdict.is_outlier,
            "enters_at": search.entry,
            "distance_from_clean": self.sample.alike(at_clean),
            "distance_from_all": self.sample.alike(at_end),
        }
        return pd.DataFrame(table).sort_values("row", ignore_index=True)

    def to_json(self) -> dict[str, Any]:
        steps = np.arange(self.sample.n + 1)
        return {
            "n": self.sample.n,
            "v": self.sample.v,
            "columns": list(self.sample.columns),
            "dropped": len(self.sample.dropped),
            "dropped_rows": list(self.sample.dropped),
            "unrounded": self.unrounded,
            "m0": self.search.m0,
            "finding": self.finding,
            "signal_step": self.signal_step,
            "resuperimposition_stops_at": self.verdict.stopped_at,
            "masked": self.verdict.masked,
            "outliers": self.outliers,
            "dmin": by_step(steps, self.search.dmin),
            "dmin_scaled": by_step(steps, self.search.dmin_scaled),
        }


def forward_search(
    frame: pd.DataFrame,
    columns: Sequence[str] | None = None,
    *,
    rows: Sequence[int] | None = None,
    m0: int | None = None,
    theta: float | None = None,
    lambdas: Mapping[str, float] | None = None,
    progress: Progress | None = None,
) -> Analysis:
    """Search a table for outliers, including those that mask each other.

    Parameters
    ----------
    frame, columns
        The data, and its columns of numbers to search. By default all of them.
    rows
        Keeps only these rows, which count from 1 by position.
    m0, theta
        The start: its number of rows, or the size of the ellipses that hold it. By default it has two more
        rows than there are columns.
    lambdas
        Box-Cox powers by column, which are applied first.
    progress
        Called now and then with the share done, from 0 to 1.

    Returns
    -------
    Analysis
        Its `finding` is a sentence, `outliers` are row numbers, and `units()` has each row's verdict.

    Examples
    --------
    >>> from lineuplab.forward import forward_search
    >>> from lineuplab.examples import DATASETS
    >>> forward_search(DATASETS["banknotes"].frame(), rows=range(101, 201)).finding
    '15 outliers, masked at the end of the search'
    """
    return analyse(
        take_sample(frame, columns, rows=rows), m0=m0, theta=theta, lambdas=lambdas, progress=progress
    )


def analyse(
    sample: Sample,
    *,
    m0: int | None = None,
    theta: float | None = None,
    lambdas: Mapping[str, float] | None = None,
    progress: Progress | None = None,
) -> Analysis:
    search = run_search(transform(sample, lambdas or {}), m0=m0, theta=theta, progress=progress)
    return Analysis(sample, search, judge(search))


def by_step(steps: np.ndarray, values: Floats) -> dict[str, float]:
    return {
        str(m): float(f"{value:.8g}") for m, value in zip(steps, values, strict=True) if np.isfinite(value)
    }


def envelopes_json(envelopes: Envelopes) -> dict[str, Any]:
    def by_level(bands: Floats) -> dict[str, dict[str, float]]:
        return {
            f"{level:g}": by_step(envelopes.steps, values)
            for level, values in zip(envelopes.levels, bands, strict=True)
        }

    return {
        "simulations": envelopes.simulations,
        "unscaled": by_level(envelopes.unscaled),
        "scaled": by_level(envelopes.scaled),
    }


def groups_json(sample: Sample, starts: RandomStarts) -> list[dict[str, Any]]:
    return [
        {
            "size": group.size,
            "peak": round(group.peak, 6),
            "peak_step": group.peak_step,
            "starts": group.starts,
            "rows": sample.row_numbers(group.members),
        }
        for group in starts.groups
    ]


def fan_json(tests: Mapping[float, BoxCoxTest]) -> dict[str, dict[str, float]]:
    return {f"{power:g}": by_step(test.steps, test.signed_root) for power, test in tests.items()}
