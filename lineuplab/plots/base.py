"""What every kind of plot provides."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from pydantic import BaseModel, ConfigDict

from lineuplab.aliases import Progress
from lineuplab.plots.fields import RESIDUALS

if TYPE_CHECKING:
    import pandas as pd

    from lineuplab.sheet import Sheet


class Drawing(Protocol):
    """All the panels of a lineup, summarised on shared scales and ready to draw."""

    def sheet(self, panel_px: int, *, context: bool = False, progress: Progress | None = None) -> Sheet:
        """Square tiles, with tick values and axis labels only if `context` is set."""

    def explained_png(self, panel: int) -> bytes:
        """One panel as an ordinary figure, with axes and a legend."""


class Layout(NamedTuple):
    """The columns through which a plot shows how a study was laid out, and which a shuffle must respect."""

    value: str | None = None
    """What was measured."""
    subject: str | None = None
    """Has a line for each of its values."""
    colour: str | None = None
    time: str | None = None
    joined: bool = False
    """Whether rows are joined in order of time."""
    lagged: bool = False
    """Whether it shows how alike neighbours in time are, in place of the values."""
    position: tuple[str, ...] = ()
    """The coordinates of places."""
    axes: tuple[str, ...] = ()
    """Columns on an axis, with which the colours may be balanced by design."""
    groups: str | None = None
    """Has a place along an axis for each of its values."""


class Plot(BaseModel, ABC):
    """A way to draw one table as one panel."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    def columns(self) -> list[str]:
        """The data set's columns that the plot reads: those named in its column fields."""
        names: list[str] = []
        for value, _ in self._column_fields():
            names += [value] if isinstance(value, str) else value or []
        return list(dict.fromkeys(names))

    def model_columns(self) -> list[str]:
        """Which of `.fitted`, `.resid`, `.std_resid` and `.leverage` it needs from a model's null."""
        return [".resid"] if (None, RESIDUALS) in self._column_fields() else []

    def _column_fields(self) -> list[tuple[Any, Any]]:
        """Each column field's value, and what it stands for when empty."""
        return [
            (getattr(self, name), extra.get("empty"))
            for name, field in type(self).model_fields.items()
            if isinstance(extra := field.json_schema_extra, dict) and "column" in extra
        ]

    def uses_row_order(self) -> bool:
        """Whether moving whole rows changes the picture, as in a series with no time column."""
        return False

    def averages_residuals(self) -> bool:
        """Whether it shows only their means, which randomised residuals would blur for no gain."""
        return False

    def study_layout(self) -> Layout:
        return Layout()

    @abstractmethod
    def draw(self, tables: Sequence[pd.DataFrame]) -> Drawing:
        """Summarise one table for each panel. A plot is never told which one is real."""
