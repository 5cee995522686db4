import numpy as np
import pandas as pd
import pytest

from lineuplab.inference import read_responses


@pytest.fixture
def responses_of():
    """Responses from rows of (lineup, witness, picks, true_panel) and further columns by name."""

    def make(rows, **columns):
        frame = pd.DataFrame(rows, columns=["lineup", "witness", "picks", "true_panel"], dtype=object)
        return read_responses(frame.assign(**{"panels": 20} | columns))

    return make


@pytest.fixture
def design_study():
    """Simulated answers: each witness sees every data set once, in one of three designs."""

    def make(witnesses=30, data_sets=12, seed=1):
        rng = np.random.default_rng(seed)
        witness, data = np.indices((witnesses, data_sets)).reshape(2, -1)
        design = (witness + data) % 3
        log_odds = (
            design * 0.8 - 1 + rng.normal(0, 0.8, witnesses)[witness] + rng.normal(size=data_sets)[data]
        )
        found = rng.logistic(size=len(design)) < log_odds
        return pd.DataFrame(
            {
                "lineup": data * 3 + design,
                "witness": witness,
                "picks": np.where(found, 1, 2),
                "true_panel": 1,
                "panels": 20,
                "data": data,
                "design": np.array(["bars", "box", "dots"])[design],
            }
        )

    return make
