"""Numbers as people write them: 1,234.5 and 1.234,5 and (12) and 12 kg."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lineuplab.aliases import Floats, Mask
from lineuplab.tables.cells import cast_all, holds, matches, named_groups
from lineuplab.tables.options import DecimalMark

CURRENCY = r"[$€£¥₹]|R\$|US\$|CHF|USD|EUR|GBP"
UNIT = (
    rf"{CURRENCY}|%|‰|°[CF]?|℃|(?:[kmcµμun]?(?:g|m|l|L|s|mol)|mi|ft|lbs?|oz|ha|min|sec|h|hrs?|yrs?|years|months"
    r"|weeks|days|hours|minutes|seconds|ppm|ppb|bpm|mmHg|[kMG]?(?:Hz|Pa|Wh)|k[WJ]|kcal|dB|mph|[kMG]B)[²³]?(?:/\w{1,4})?"
)
PLAIN = r"^[-+]?[\d.,]*\d\.?([eE][-+]?\d+)?$"
DRESSED = (
    rf"^(?P<sign>[-+(]?) ?(?P<currency>{CURRENCY})? ?(?P<inner>[-(]?)"
    r"(?P<digits>\d{1,3}(?:[ '’]\d{3})+(?:[.,]\d+)?|[\d.,]*\d(?:[eE][-+]?\d+)?)"
    r"(?P<after>-?)(?P<unit> ?[^\d\s().,+-][^\s()]{0,11})?(?P<close>\)?)$"
)
WITH_POINT = r"^[-+]?((\d+|[1-9]\d{0,2}(,\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?|\.\d+)([eE][-+]?\d+)?$"
WITH_COMMA = r"^[-+]?((\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?|,\d+)([eE][-+]?\d+)?$"
TWO_WAY = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"


@dataclass(frozen=True)
class ParsedNumbers:
    """NaN stands where a cell is no finite number."""

    values: Floats  # where a cell can be read in two ways, with a decimal point
    two_way: Mask
    alternatives: Floats  # for those cells alone, with a decimal comma
    marks: frozenset[DecimalMark]  # those that some cell cannot be read without
    unit: str | None = None

    def read(self, mark: str) -> Floats:
        if mark == "." or not self.alternatives.size:
            return self.values
        values = self.values.copy()
        values[self.two_way] = self.alternatives
        return values


def parse_numbers(text: Any, exact: Mask | None = None) -> ParsedNumbers:
    typed = np.ones(len(text), bool) if exact is None else ~exact
    if (values := cast_all(text, pa.float64())) is None:
        return _parse_habits(text, typed)
    values = np.where(np.isfinite(values), values, np.nan)
    two_way = np.zeros(len(text), bool)
    if holds(text, rb"\."):
        for rows in (slice(200), slice(None)):  # the first cells nearly always settle it
            two_way = typed[rows] & matches(text[rows], TWO_WAY)
            if (typed[rows] & matches(text[rows], r"\.") & ~two_way).any():
                return ParsedNumbers(values, np.zeros(len(text), bool), values[:0], frozenset(["."]))
    return ParsedNumbers(values, two_way, np.round(values[two_way] * 1000), frozenset())


def _parse_habits(text: Any, typed: Mask) -> ParsedNumbers:
    text, unit = _undressed(pc.fill_null(text, ""))
    point, comma = matches(text, WITH_POINT), matches(text, WITH_COMMA) & typed
    two_way = point & comma & matches(text, TWO_WAY)
    values = np.full(len(text), np.nan)
    values[point] = _floats(pc.replace_substring(text.filter(point), ",", ""))
    values[comma & ~point] = _comma_floats(text.filter(comma & ~point))
    needed: dict[DecimalMark, Mask] = {".": point & ~comma & typed, ",": comma & ~point}
    marks = frozenset(mark for mark, cells in needed.items() if cells.any())
    return ParsedNumbers(values, two_way, _comma_floats(text.filter(two_way)), marks, unit)


def _floats(text: Any) -> Floats:
    values = pc.cast(text, pa.float64()).to_numpy(zero_copy_only=False)
    return np.where(np.isfinite(values), values, np.nan)


def _comma_floats(text: Any) -> Floats:
    return _floats(pc.replace_substring(pc.replace_substring(text, ".", ""), ",", "."))


def _undressed(text: Any) -> tuple[Any, str | None]:
    """Signs made plain, and the unit taken off if most of the column has the same one."""
    plain = matches(text, PLAIN)
    dressed = ~plain & matches(text, r"\p{Nd}")
    if not dressed.any():
        return text, None
    cells = text.filter(dressed)
    full_width = matches(cells, r"[\x{ff01}-\x{ff5e}]")
    cells = pc.if_else(full_width, pc.utf8_normalize(cells, "NFKC"), cells)
    part = named_groups(pc.replace_substring_regex(cells, "[−–‐]", "-"), DRESSED)
    signs = _joined(part["sign"], part["inner"], part["after"], part["close"])
    units = _joined(part["currency"], part["unit"])
    unit = _shared_unit(units, int(plain.sum()))
    sound = matches(signs, r"^([-+]|\(\))?$") & np.asarray(pc.equal(pc.utf8_ltrim(units, " "), unit or ""))
    digits = pc.replace_substring_regex(part["digits"], "[ '’]", "")
    numbers = _joined(pc.if_else(matches(signs, r"[-(]"), "-", ""), digits)
    if unit:  # a bare 0.5 among percentages may be either of two numbers
        text = pc.if_else(matches(text, r"^0([.,]0*)?$") | (unit != "%"), text, "")
    return pc.replace_with_mask(text, pa.array(dressed), pc.if_else(sound, numbers, "")), unit


def _joined(*parts: Any) -> Any:
    return pc.binary_join_element_wise(*parts, "")


def _shared_unit(units: Any, bare_cells: int) -> str | None:
    counts = pc.value_counts(pc.utf8_ltrim(units, " "))
    commonest = counts[int(np.argmax(counts.field("counts")))].as_py()
    unit: str = commonest["values"]
    # After a space, any word in small letters is a unit. Without one, 1a and 2a are labels.
    known = re.fullmatch(UNIT, unit) or (re.fullmatch("[a-zµ/²³]+", unit) and matches(units, "^ ").any())
    return unit if known and 2 * commonest["counts"] > len(units) + bare_cells else None
