"""Simulated data. None of it describes a real person or field."""

from pathlib import Path

import numpy as np
import pandas as pd


def diabetes(rng: np.random.Generator) -> pd.DataFrame:
    """Unrelated measurements, except that insulin is always missing where blood pressure is."""
    rows = 768
    pressure = np.round(rng.normal(72, 12, rows) / 2) * 2
    insulin = np.round(rng.lognormal(4.8, 0.65, rows))
    no_pressure = rng.random(rows) < 0.05
    no_insulin = no_pressure | (rng.random(rows) < 0.46)
    return pd.DataFrame(
        {
            "blood_pressure": np.where(no_pressure, np.nan, pressure),
            "insulin": np.where(no_insulin, np.nan, insulin),
        }
    )


def soil(rng: np.random.Generator) -> pd.DataFrame:
    """Yields that fall short of a ceiling by less where boron is plentiful, and one that breaks the rule."""
    rows = 215
    boron = 0.6 + rng.gamma(2.0, 0.9, rows)
    corn_yield = rng.normal(176, 6, rows) - rng.beta(1, 2, rows) * 190 * np.exp(-0.7 * boron)
    corn_yield[np.argsort(boron)[-12]] = 112
    north, east = np.divmod(np.arange(rows), 27)
    return pd.DataFrame(
        {"east": 12 * east, "north": 45 * north, "boron": boron.round(2), "corn_yield": corn_yield.round(1)}
    )


def noise(rng: np.random.Generator) -> pd.DataFrame:
    """Fifty rows of 40 independent normal variables, in four groups that mean nothing."""
    table = pd.DataFrame(rng.standard_normal((50, 40)).round(3), columns=[f"x{k}" for k in range(1, 41)])
    table.insert(0, "group", pd.Categorical(np.resize(list("ABCD"), 50)))
    return table


def shapes(rng: np.random.Generator) -> pd.DataFrame:
    """Responses to one predictor, each with one known feature, and samples of known shape."""
    rows = 120
    x = rng.uniform(0, 10, rows)
    columns = {
        "x": x,
        "unrelated": rng.normal(10, 2, rows),
        "weak": 10 + 0.3 * x + rng.normal(0, 2, rows),
        "straight": 3 + 2 * x + rng.normal(0, 2, rows),
        "curved": 3 + 2 * x + 0.22 * (x - 5) ** 2 + rng.normal(0, 2, rows),
        "fanned": 3 + 2 * x + rng.normal(0, 0.4 + 0.35 * x),
        "normal": rng.normal(170, 8, rows),
        "heavy_tailed": 170 + 6 * rng.standard_t(2.5, rows),
    }
    return pd.DataFrame(columns).round(2)


def write_all(folder: Path) -> None:
    """The files are kept, not made on demand, because numpy's streams may change between versions."""
    for generate in (diabetes, soil, noise, shapes):
        table = generate(np.random.default_rng(2009))
        table.to_csv(folder / f"{generate.__name__}.csv", index=False, float_format="%g")


if __name__ == "__main__":
    write_all(Path(__file__).parent / "data")
