"""Read a matrix of replicated responses as Stan and PyMC give it."""

from __future__ import annotations

import re
from collections import defaultdict
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from lineuplab.aliases import Floats
from lineuplab.errors import InputError
from lineuplab.wording import listed, require_columns

if TYPE_CHECKING:
    import pandas as pd

Draws = Literal["rows", "columns"]

MAX_DRAWS = 200
INDEXED = re.compile(r"(?P<variable>.+?)(?:\.(\d+)|\[(\d+)\])")
BOOKKEEPING = re.compile(r"\.?(chain|draw|iteration)|.*__")


def attach_replicates(
    frame: pd.DataFrame,
    response: str,
    replicates: Any,
    *,
    draws: Draws | None = None,
    variable: str | None = None,
    prefix: str = "y_rep",
) -> pd.DataFrame:
    """`frame` with up to 200 evenly spaced draws as columns, for the null of kind `replicates`.

    `replicates` is draws × observations or the reverse, chains × draws × observations, or a table with
    columns such as `y_rep[1]`. `draws` settles a square matrix, and `variable` chooses among such columns.
    """
    import pandas as pd

    names = [str(name) for name in frame.columns]
    require_columns([response], names, field="null.response")
    if taken := [name for name in names if name.startswith(prefix) and name != response]:
        raise InputError(f"The data set already has {listed(taken)}. Choose another prefix than “{prefix}”.")
    observed = frame.iloc[:, names.index(response)].notna().to_numpy()
    # Stan takes no missing values, so its draws may cover only the rows that have a response.
    lengths = {len(frame), int(observed.sum())}
    if isinstance(replicates, pd.DataFrame):
        replicates, draws = _variable_columns(replicates, lengths, variable, draws, response)
    matrix = _draws_in_rows(replicates, lengths, draws)
    kept = matrix[np.linspace(0, len(matrix) - 1, min(len(matrix), MAX_DRAWS)).astype(int)]
    full = np.full((len(frame), len(kept)), np.nan)
    full[observed if kept.shape[1] < len(frame) else slice(None)] = kept.T
    columns = [f"{prefix}_{number}" for number in range(1, len(kept) + 1)]
    return pd.concat([frame, pd.DataFrame(full, index=frame.index, columns=columns)], axis=1)


def _variable_columns(
    table: pd.DataFrame, lengths: set[int], variable: str | None, draws: Draws | None, response: str
) -> tuple[pd.DataFrame, Draws | None]:
    indexed: dict[str, dict[int, Any]] = defaultdict(dict)
    for name in table.columns:
        if match := INDEXED.fullmatch(str(name)):
            indexed[match["variable"]][int(match[2] or match[3])] = name
    fitting = [name for name, columns in indexed.items() if len(columns) in lengths]
    if variable is not None and variable not in fitting:
        others = f" Those that have are {listed(fitting)}." if fitting else ""
        raise InputError(f"The replicates have no variable “{variable}” with a value for each row.{others}")
    if not fitting or draws == "columns":
        return table[[name for name in table.columns if not BOOKKEEPING.fullmatch(str(name))]], draws
    usual = [name for name in fitting if name in ("y_rep", "yrep", f"{response}_rep")]
    chosen = [variable] if variable else usual or fitting
    if len(chosen) > 1:
        raise InputError(f"The replicates could be {listed(chosen, joiner='or')}. Say which variable to use.")
    return table[[name for _, name in sorted(indexed[chosen[0]].items())]], "rows"


def _draws_in_rows(replicates: Any, lengths: set[int], draws: Draws | None) -> Floats:
    try:
        matrix = np.asarray(replicates, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"The replicates must be a matrix of numbers: {error}.") from None
    if matrix.ndim not in (2, 3) or not matrix.size:
        raise InputError(
            f"The replicates must be a matrix of draws and observations, not of shape {matrix.shape}."
        )
    if matrix.ndim == 3:
        matrix, draws = matrix.reshape(-1, matrix.shape[-1]), "rows"
    fits = {"rows": matrix, "columns": matrix.T}
    possible = [turned for way, turned in fits.items() if turned.shape[1] in lengths and draws in (None, way)]
    size = f"{matrix.shape[0]:,} × {matrix.shape[1]:,}"
    if not possible:
        raise InputError(
            f"The replicates are {size}, but each draw needs a value for each of {max(lengths):,} rows."
        )
    if len(possible) > 1:
        raise InputError(
            f"The replicates are {size}, so the draws could be the rows or the columns. Say which."
        )
    return possible[0]
