"""Categories that may be one word typed in two ways. Only the researcher knows: AA and Aa are genotypes."""

import unicodedata
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pandas as pd

from lineuplab.tables.labels import Typed
from lineuplab.tables.options import Spellings
from lineuplab.tables.questions import Choice, Question, quoted
from lineuplab.tables.table import Column
from lineuplab.wording import plural


def with_spellings(
    values: pd.Categorical, column: Column, answer: Spellings | None
) -> tuple[Typed, list[str]]:
    """The column as answered, and a note on that. Without an answer it stays as it is, and has a question."""
    levels = values.categories
    alike = defaultdict(list)
    for code, level in enumerate(levels):
        alike["".join(unicodedata.normalize("NFKC", level).casefold().split()).rstrip(".")].append(code)
    if not (groups := [codes for codes in alike.values() if len(codes) > 1]):
        return (values, column), []
    present, firsts, counts = np.unique(values.codes, return_index=True, return_counts=True)
    rank = dict(zip(present, zip(-counts, firsts, strict=True), strict=True))
    usual = np.arange(len(levels))
    for codes in groups:
        codes.sort(key=rank.__getitem__)
        usual[codes] = codes[0]
    name, column = column.name, replace(column, has_lookalikes=True)
    shown = "; ".join(
        " and ".join(quoted(_visible(levels[code])) for code in codes[:4]) for codes in groups[:5]
    )
    shown += f"; and {plural(len(groups) - 5, 'more set')}" if len(groups) > 5 else ""
    if answer == "merge":
        merged = pd.Categorical.from_codes(np.where(values.codes < 0, -1, usual[values.codes]), levels)
        note = f"In {quoted(name)}, these are merged under the first spelling: {shown}."
        return (merged.remove_unused_categories(), column), [note]
    if answer == "keep":
        return (values, column), [f"In {quoted(name)}, these count as different categories: {shown}."]
    spelling = f" as {quoted(_visible(levels[groups[0][0]]))}" if len(groups) == 1 else ""
    choices = (
        Choice(f"merge them{spelling}", {"spellings_in": {name: "merge"}}),
        Choice("keep them apart", {"spellings_in": {name: "keep"}}),
    )
    doubt = f"Column {quoted(name)} has categories that are spelt nearly alike: {shown}. Are they the same?"
    return (values, replace(column, question=Question(doubt, choices, name))), []


def _visible(level: str) -> str:
    """A page would show two spaces as one."""
    return level.replace(" ", "␣") if "  " in level else level
