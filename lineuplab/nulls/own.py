"""Decoys from models that we do not fit: a long table, replicated responses, or a function."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from pydantic import ConfigDict, Field

from lineuplab.errors import InputError
from lineuplab.nulls.base import Null, Reference, Rounding, plotted_columns
from lineuplab.nulls.cleaning import Floats, complete_rows, numbers, require_rows, with_columns
from lineuplab.nulls.evening import even_out, is_coarser
from lineuplab.nulls.recording import Grid, find_grid
from lineuplab.nulls.regression import Diagnostics
from lineuplab.nulls.wording import counted, listed

if TYPE_CHECKING:
    import pandas as pd

    from lineuplab.plots.base import Plot

# What broom and nullabor call a model's columns.
R_NAMES = {".std_resid": (".std.resid", ".stdresid"), ".leverage": (".hat",)}


class Samples(Null):
    """Take the panels from a long table in nullabor's layout. The real one moves to a new secret position."""

    model_config = ConfigDict(title="Own decoys: a table with every panel's rows")

    kind: Literal["samples"] = "samples"
    position: int = Field(
        ge=0, repr=False, title="Real panel", description="The number that the real data have in the table."
    )
    sample: str = Field(
        default=".sample", title="Panel column", description="The number of each row's panel."
    )
    rounding: Rounding = True

    def hypothesis(self) -> str:
        return "The data come from the same model as the decoys that were supplied with them."

    def _renamed(self, available: Sequence[str]) -> dict[str, str]:
        return {
            ours: theirs
            for ours, names in R_NAMES.items()
            for theirs in names
            if theirs in available and ours not in available
        }

    def used_columns(self, available: Sequence[str]) -> list[str]:
        return [self.sample, *self._renamed(available).values()]

    def changed_columns(self, available: Sequence[str]) -> list[str]:
        return [name for name in available if name != self.sample]

    def model_columns(self, available: Sequence[str] = ()) -> list[str]:
        return list(self._renamed(available))

    def check_plot(self, plot: Plot, available: Sequence[str]) -> None:
        if self.sample in plot.columns():
            raise InputError(
                f"The plot shows “{self.sample}”, which would give the real panel away.", field="plot"
            )

    def fit(self, table: pd.DataFrame, plot: Plot) -> Reference:
        import pandas as pd

        labels = pd.to_numeric(table[self.sample].astype("str"), errors="coerce")
        if labels.isna().any():
            raise InputError(f"“{self.sample}” must give a panel's number in every row.", field="null.sample")
        renamed = {ours: table[theirs] for ours, theirs in self._renamed(list(table.columns)).items()}
        panels = dict(iter(with_columns(table, renamed)[plotted_columns(plot)].groupby(labels)))
        if self.position not in panels:
            raise InputError(
                f"There is no panel {self.position}: “{self.sample}” runs from "
                f"{min(panels):g} to {max(panels):g}.",
                field="null.position",
            )
        real, others = panels.pop(self.position), list(panels.values())

        def decoys(count: int, rng: np.random.Generator) -> list[pd.DataFrame]:
            return [others[index] for index in _choose(len(others), count, rng)]

        return Reference(real, decoys, even_out=partial(even_out, rounding=self.rounding))


class Replicates(Null):
    """Take each decoy's response from a column of replicated values, such as a posterior predictive draw."""

    model_config = ConfigDict(title="Own decoys: replicated responses")

    kind: Literal["replicates"] = "replicates"
    response: str = Field(title="Response", description="The column of observed values.")
    prefix: str = Field(
        default="y_rep",
        min_length=1,
        title="Replicates' names start with",
        description="Each column whose name starts like this is one draw of the whole response.",
    )
    rounding: Rounding = True

    def hypothesis(self) -> str:
        return f"“{self.response}” comes from the model that made its replicates."

    def used_columns(self, available: Sequence[str]) -> list[str]:
        draws = [name for name in available if name.startswith(self.prefix) and name != self.response]
        if available and not draws:
            raise InputError(
                f"No column's name starts with “{self.prefix}”. "
                f"The columns are {listed(available, most=50)}.",
                field="null.prefix",
            )
        return [self.response, *draws]

    def changed_columns(self, available: Sequence[str]) -> list[str]:
        return [self.response]

    def model_columns(self, available: Sequence[str] = ()) -> list[str]:
        return [".fitted", ".resid", ".std_resid"]

    def fit(self, table: pd.DataFrame, plot: Plot) -> Reference:
        names = self.used_columns(list(table.columns))
        table, notes = complete_rows(table, names)
        require_rows(len(table), 2, "a lineup")
        values = np.array([numbers(table, name) for name in names])
        grid = find_grid(values[0]) if self.rounding and is_coarser(values[0], values[1]) else Grid()
        values[1:] = grid.snap(values[1:])
        table = table[[name for name in table.columns if name not in names[1:] or name in plot.columns()]]
        # The real response counts as one more draw, so that no panel is closer to the mean by construction.
        mean, sd = values.mean(axis=0), values.std(axis=0, ddof=1)

        def panel(response: Floats) -> pd.DataFrame:
            fit = Diagnostics(mean, response - mean, np.zeros(len(mean)), np.where(sd > 0, sd, np.nan))
            return fit.attach(with_columns(table, {self.response: response}), plot)

        def decoys(count: int, rng: np.random.Generator) -> list[pd.DataFrame]:
            return [panel(values[1 + index]) for index in _choose(len(values) - 1, count, rng)]

        return Reference(panel(values[0]), decoys, [*notes, *grid.notes(self.response)])


class Function(Null):
    """Any function from a table to a table. `lineup` wraps a bare function in this."""

    function: Callable[..., Any]
    rounding: Rounding = True

    def hypothesis(self) -> str:
        return (
            f"The data are like the tables that {getattr(self.function, '__name__', 'the function')} makes."
        )

    def used_columns(self, available: Sequence[str]) -> list[str]:
        return []

    def changed_columns(self, available: Sequence[str]) -> list[str]:
        return list(available)

    def reads_every_column(self) -> bool:
        return True

    def fit(self, table: pd.DataFrame, plot: Plot) -> Reference:
        import pandas as pd

        shown = plotted_columns(plot)
        takes_rng = "rng" in inspect.signature(self.function).parameters

        def decoys(count: int, rng: np.random.Generator) -> Iterator[pd.DataFrame]:
            for _ in range(count):
                # A copy, because functions often change their argument and return it.
                decoy = self.function(table.copy(), **({"rng": rng} if takes_rng else {}))
                if not isinstance(decoy, pd.DataFrame):
                    raise InputError(
                        f"The null's function must return a DataFrame, not {type(decoy).__name__}."
                    )
                if lacking := [name for name in shown if name not in decoy.columns]:
                    raise InputError(f"The null's function returned a table without {listed(lacking)}.")
                yield decoy[shown].reset_index(drop=True).copy()

        return Reference(table[shown], decoys, even_out=partial(even_out, rounding=self.rounding))


def _choose(supplied: int, count: int, rng: np.random.Generator) -> list[int]:
    if count > supplied:
        raise InputError(
            f"The lineup needs {counted(count, 'decoy')}, and only {supplied:,} came with the data. "
            f"Supply more, or ask for {supplied + 1} panels.",
            field="panels",
        )
    return list(rng.choice(supplied, count, replace=False))
