"""Permutation: the exact null for independence, with the marginal distributions held fixed."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Annotated, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import ConfigDict, Field, model_validator

from lineuplab.errors import InputError
from lineuplab.nulls.base import Null, Reference, one_by_one, plotted_columns
from lineuplab.nulls.cleaning import complete_rows, with_columns
from lineuplab.nulls.wording import listed

if TYPE_CHECKING:
    import pandas as pd

    from lineuplab.plots.base import Plot

Rows = NDArray[np.intp]


class Permute(Null):
    """Shuffle columns, so that they have nothing to do with the rest of the table."""

    model_config = ConfigDict(title="Shuffle (permutation)")

    kind: Literal["permute"] = "permute"
    columns: list[str] = Field(
        default=[], title="Columns to shuffle", description="Each is shuffled on its own."
    )
    blocks: list[Annotated[list[str], Field(min_length=1)]] = Field(
        default=[],
        title="Blocks of columns to shuffle",
        description="The columns of a block move together, and so keep their relation to each other.",
    )
    within: list[str] = Field(
        default=[],
        title="Shuffle only within",
        description="Values move only between rows that agree in these columns (strata).",
    )
    subject: str | None = Field(
        default=None,
        title="Shuffle between whole subjects",
        description="The column that names each subject. All of a subject's rows get the same new label.",
    )

    @model_validator(mode="after")
    def _each_column_has_one_role(self) -> Self:
        if not self.columns and not self.blocks:
            raise ValueError("name at least one column to shuffle")
        seen = set()
        for name in self.used_columns(()):
            if name in seen:
                raise ValueError(f"“{name}” is named twice; a column is shuffled, a stratum or the subject")
            seen.add(name)
        return self

    def _blocks(self) -> list[list[str]]:
        return [*([name] for name in self.columns), *self.blocks]

    def _fixed(self) -> list[str]:
        return [*self.within, *([] if self.subject is None else [self.subject])]

    def hypothesis(self) -> str:
        blocks = self._blocks()
        if len(blocks) == 1:
            claim = f"{listed(blocks[0])} {'has' if len(blocks[0]) == 1 else 'have'} nothing to do with"
        elif not self.blocks:
            claim = f"{listed(self.columns)} have nothing to do with each other or with"
        else:
            names = " and ".join(f"({listed(block)})" for block in blocks)
            claim = f"{names} have nothing to do with each other or with"
        if self.subject is not None:
            claim = f"from one “{self.subject}” to another, {claim}"
        if self.within:
            claim = f"among rows with the same {listed(self.within)}, {claim}"
        return f"{claim[0].upper()}{claim[1:]} the rest of the data."

    def changed_columns(self, available: Sequence[str]) -> list[str]:
        return [name for block in self._blocks() for name in block]

    def used_columns(self, available: Sequence[str]) -> list[str]:
        return [*self.changed_columns(available), *self._fixed()]

    def check_plot(self, plot: Plot, available: Sequence[str]) -> None:
        super().check_plot(plot, available)
        shown = [name for name in plotted_columns(plot) if name not in self.within]
        if not plot.uses_row_order() and any(set(shown) <= set(block) for block in self._blocks()):
            strata = f" within {listed(self.within)}" if self.within else ""
            raise InputError(
                f"Shuffling {listed(shown)}{strata} only reorders the values that the plot shows, so every "
                "panel would look the same. Plot another column too, or test against a distribution.",
                field="null",
            )

    def fit(self, table: pd.DataFrame, plot: Plot) -> Reference:
        # Missing values in a shuffled column are data, and move with it.
        table, notes = complete_rows(table, self._fixed())
        for block in self._blocks():
            if all(table[name].nunique(dropna=False) < 2 for name in block):
                raise InputError(f"{listed(block)} is constant, so shuffling it changes nothing.")
        shuffle = self._shuffler(table)

        def decoy(rng: np.random.Generator) -> pd.DataFrame:
            moved: dict[str, object] = {}
            for block in self._blocks():
                rows = shuffle(rng)
                moved |= {name: table[name].array.take(rows) for name in block}
            return with_columns(table, moved)

        return Reference(table, one_by_one(decoy), notes)

    def _shuffler(self, table: pd.DataFrame) -> Callable[[np.random.Generator], Rows]:
        """A function that gives, for each row, the row that its new value comes from."""
        if not self._fixed():
            return lambda rng: rng.permutation(len(table))
        unit = np.arange(len(table)) if self.subject is None else _codes(table, [self.subject])
        first = np.unique(unit, return_index=True)[1]
        if self.subject is not None:
            for name in [*self.changed_columns(()), *self.within]:
                label = _codes(table, [name])
                if (mixed := label != label[first][unit]).any():
                    raise InputError(
                        f"“{name}” must have one value for each “{self.subject}” to be shuffled between "
                        f"subjects, but it varies within “{table[self.subject][mixed].iloc[0]}”."
                    )
        stratum = _codes(table, self.within)[first] if self.within else np.zeros(len(first), np.intp)
        if np.bincount(stratum).max() < 2:
            raise InputError(f"No two rows share their {listed(self._fixed())}, so nothing can be shuffled.")
        places = np.argsort(stratum, kind="stable")

        def shuffle(rng: np.random.Generator) -> Rows:
            mixed = rng.permutation(len(first))
            source = np.empty_like(first)
            source[places] = mixed[np.argsort(stratum[mixed], kind="stable")]
            return first[source][unit]

        return shuffle


def _codes(table: pd.DataFrame, columns: list[str]) -> Rows:
    codes: Rows = table.groupby(columns, sort=False, dropna=False, observed=True).ngroup().to_numpy()
    return codes
