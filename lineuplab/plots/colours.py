"""The inks of every plot. The first six group colours are Okabe and Ito's, safe for colour-blind eyes."""

import numpy as np
from numpy.typing import NDArray

WHITE = "#ffffff"
INK = "#222222"
FILL = "#5c5c5c"
PALE = "#d6d6d6"
GUIDE = "#a3a3a3"
WASH = "#f0f0f0"
MISSING = "#999999"
ACCENT = "#d55e00"
GROUPS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#222222", "#882255")


def rgb(*colours: str) -> NDArray[np.float64]:
    """One row for each colour, from 0 to 1."""
    return np.array([list(bytes.fromhex(colour[1:])) for colour in colours]).reshape(-1, 3) / 255
