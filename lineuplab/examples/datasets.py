"""The data sets that come with the package. data/CREDITS.md gives their sources and terms."""

from __future__ import annotations

from dataclasses import dataclass
from importlib.resources import files
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

SIMULATED = "Simulated by Lineup Lab."


@dataclass(frozen=True)
class Dataset:
    slug: str
    title: str
    description: str
    credit: str
    simulated: bool = False

    def frame(self) -> pd.DataFrame:
        import pandas as pd

        with (files("lineuplab.examples") / "data" / f"{self.slug}.csv").open("rb") as file:
            table = pd.read_csv(file)
        return table.astype(dict.fromkeys(table.select_dtypes(exclude="number").columns, "category"))


DATASETS = {
    dataset.slug: dataset
    for dataset in (
        Dataset(
            "tips",
            "Tips",
            "The bill and the tip for 244 parties served by one waiter.",
            "Bryant and Smith (1995), from the R package reshape2.",
        ),
        Dataset(
            "boston",
            "Boston housing",
            "Median home values (medv, in $1,000) and 12 other measures for 506 census tracts in 1970.",
            "Harrison and Rubinfeld (1978), from the R package mlbench. The race index b is left out.",
        ),
        Dataset(
            "stocks",
            "European stock indices",
            "Closing prices of four indices on 1,860 trading days from 1991 to 1998.",
            "Erste Bank AG, Vienna, from R's EuStockMarkets.",
        ),
        Dataset(
            "banknotes",
            "Swiss banknotes",
            "Six measurements, in millimetres, of 100 genuine and 100 counterfeit 1,000-franc notes.",
            "Flury and Riedwyl (1988), from the R package mclust.",
        ),
        Dataset(
            "hbk",
            "Hawkins–Bradu–Kass (simulated)",
            "75 artificial rows, of which the first 14 are outliers that hide each other.",
            "Constructed by Hawkins, Bradu and Kass (1984), from the R package robustbase.",
            simulated=True,
        ),
        Dataset(
            "diabetes",
            "Diabetes screening (simulated)",
            "Blood pressure and insulin for 768 simulated patients, with many values missing.",
            f"{SIMULATED} It has the feature that Buja et al. (2009) describe, and no real patient's record.",
            simulated=True,
        ),
        Dataset(
            "soil",
            "Boron and corn yield (simulated)",
            "Boron in the soil and corn yield at 215 places in a simulated field.",
            f"{SIMULATED} It has the features that Buja et al. (2009) describe in a field in Iowa.",
            simulated=True,
        ),
        Dataset(
            "noise",
            "Pure noise (simulated)",
            "50 rows of 40 random numbers, in four groups that mean nothing.",
            SIMULATED,
            simulated=True,
        ),
        Dataset(
            "shapes",
            "Known shapes (simulated)",
            "120 rows for teaching: each column has the one feature that its name says.",
            SIMULATED,
            simulated=True,
        ),
    )
}
