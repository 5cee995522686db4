"""Cells as a file holds them, before anything is made of them."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lineuplab.aliases import Integers, Mask
from lineuplab.tables.table import Reading

PADDING = " \t\r\n\0\x1a\u00a0\u2007\u202f\u200b\u3000\ufeff"
# Colour codes from a terminal, then whatever else cannot be seen.
UNSEEN = r"\x1b\[[0-9;]*m|[\x00-\x08\x0b-\x1f\x7f\x{200b}\x{feff}]"


@dataclass(frozen=True)
class RawColumn:
    """One column: an Arrow array of text, or of whatever type the format has."""

    values: Any
    # In a sheet, the cells that held true numbers: their point is no matter of habit.
    exact: Mask | None = None
    unit: str | None = None
    note: str | None = None  # to follow the column's name

    def take(self, rows: Integers | slice) -> Self:
        values = self.values[rows] if isinstance(rows, slice) else self.values.take(rows)
        return replace(self, values=values, exact=None if self.exact is None else self.exact[rows])


@dataclass(frozen=True)
class RawTable:
    columns: list[RawColumn]
    row_numbers: Integers
    reading: Reading
    # None for a text file or a sheet, whose header has still to be found.
    names: list[str] | None = None
    # For a text file whose rows differ in length, how many cells each has.
    widths: Integers | None = None

    def take(self, rows: Integers) -> Self:
        """Those rows, given in rising order."""
        unbroken = len(rows) and rows[-1] - rows[0] == len(rows) - 1
        which = slice(int(rows[0]), int(rows[-1]) + 1) if unbroken else rows  # a slice copies nothing
        return replace(
            self,
            columns=[cells.take(which) for cells in self.columns],
            row_numbers=self.row_numbers[which],
            widths=None if self.widths is None else self.widths[which],
        )

    def noting(self, note: str) -> Self:
        return replace(self, reading=replace(self.reading, notes=(*self.reading.notes, note)))


def as_mask(flags: Any) -> Mask:
    return np.asarray(pc.fill_null(flags, False))


def matches(text: Any, pattern: str) -> Mask:
    return as_mask(pc.match_substring_regex(text, pattern))


def named_groups(text: Any, pattern: str) -> dict[str, Any]:
    """What each of the pattern's groups matches in each cell, with "" for nothing."""
    found = pc.extract_regex(text, pattern)
    return {field.name: pc.fill_null(pc.struct_field(found, field.name), "") for field in found.type}


def holds(text: Any, pattern: bytes) -> bool:
    """Whether the pattern may occur in some cell. One search through all their bytes is quick."""
    _, offsets, data = text.buffers()
    ends = np.frombuffer(offsets, np.int32)[[text.offset, text.offset + len(text)]] if len(text) else (0, 0)
    whole = pa.StringArray.from_buffers(1, pa.py_buffer(np.array(ends, np.int32)), data or pa.py_buffer(b""))
    return bool(pc.match_substring_regex(whole.view(pa.binary()), pattern)[0].as_py())


def cast_all(text: Any, kind: Any) -> Any:
    """The cells as that type, or None unless all of them fit."""
    try:
        pc.cast(text[:200], kind)  # Arrow writes a message for every cell that fails
        return pc.cast(text, kind).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None


def trimmed(values: Any) -> Any:
    """As text without padding, with "" for nothing."""
    return pc.utf8_trim(pc.fill_null(pc.cast(values, pa.string()), ""), PADDING)


def tidied(text: Any) -> Any:
    """Text that looks the same is made the same."""
    if not holds(text, rb'[^ -~]|="'):
        return text
    text = pc.replace_substring_regex(text, UNSEEN, "")
    text = pc.replace_substring_regex(text, r"[\x{a0}\x{2007}\x{2009}\x{202f}]", " ")
    # ="007" is how exports keep a spreadsheet from dropping the zeros.
    text = pc.replace_substring_regex(text, r'^="([^"]*)"$', r"\1")
    return pc.utf8_normalize(text, "NFC")
