"""Type aliases that the whole engine shares."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]
Progress = Callable[[float], None]
"""Told the share of the work that is done, from 0 to 1."""
