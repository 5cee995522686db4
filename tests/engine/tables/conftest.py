import pandas as pd
import pytest


@pytest.fixture
def trial():
    """The table that every format and habit must give."""
    return pd.DataFrame(
        {
            "site": pd.Categorical(["Zürich", "Åre", "Zürich"], ["Zürich", "Åre"]),
            "sown": pd.to_datetime(["2026-01-15", "2026-02-03", "2026-03-04"]).as_unit("us"),
            "yield": [1234.5, None, -0.25],
            "plants": [3, 4, 12000],
        }
    )


@pytest.fixture
def same_process(monkeypatch):
    """Spares a test the start of a second interpreter."""
    monkeypatch.setattr("lineuplab.tables.formats.run_capped", lambda job, **limits: job())
