import numpy as np
import pandas as pd
import pytest

from lineuplab import lineup


@pytest.fixture
def frame():
    """Sixty rows on which every kind of null can be fitted."""
    rng = np.random.default_rng(11)
    x = rng.uniform(1, 5, 60)
    return pd.DataFrame(
        {
            "t": np.arange(60),
            "x": x,
            "g": pd.Categorical(np.repeat(list("abcdef"), 10)),
            "y": 20 + 2 * x + np.repeat(rng.normal(0, 1, 6), 10) + rng.normal(0, 2, 60),
            "count": rng.poisson(rng.gamma(4, np.exp(0.4 * x) / 4)),
            "yes": (rng.random(60) < x / 6).astype(int),
        }
    )


@pytest.fixture
def split():
    """A function that builds a lineup and returns its real table and its decoys."""

    def build(*arguments, seed=1, **options):
        result = lineup(*arguments, seed=seed, **options)
        decoys = list(result.tables)
        return decoys.pop(result.reveal() - 1), decoys

    return build
