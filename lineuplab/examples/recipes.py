"""The gallery: a question, a lineup that asks it, and what to say after the reveal."""

from __future__ import annotations

import tomllib
from importlib.resources import files
from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel, ConfigDict

from lineuplab.examples.datasets import DATASETS
from lineuplab.protocol import Lineup, lineup
from lineuplab.spec import Spec

if TYPE_CHECKING:
    import pandas as pd


class Recipe(BaseModel):
    """`question` may be shown before the reveal, and `explanation` only after it."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    slug: str
    title: str
    topic: Literal["paper", "relations", "models", "distributions", "time", "outliers", "chance"]
    question: str
    explanation: str
    dataset: str
    rows: dict[str, str] = {}
    """Keep only the rows with these values."""
    null_true: bool = False
    """Whether the data were simulated under the null, so that any detection is luck."""
    spec: Spec

    @property
    def credit(self) -> str:
        return DATASETS[self.dataset].credit

    @property
    def simulated(self) -> bool:
        return DATASETS[self.dataset].simulated

    def frame(self) -> pd.DataFrame:
        """The data set, with the row filter applied."""
        table = DATASETS[self.dataset].frame()
        for name, value in self.rows.items():
            table = table[table[name] == value]
        return table.reset_index(drop=True)

    def lineup(self, **options: Any) -> Lineup:
        """`options` are those of `lineuplab.lineup`, such as `seed`."""
        return lineup(self.frame(), **(dict(self.spec) | options))


RECIPES = {
    slug: Recipe(slug=slug, **entry)
    for slug, entry in tomllib.loads(
        (files("lineuplab.examples") / "gallery.toml").read_text("utf-8")
    ).items()
}
