"""The usual spellings of a missing value."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from lineuplab.aliases import Mask
from lineuplab.tables.cells import as_mask
from lineuplab.tables.questions import all_quoted, quoted

SPREADSHEET_ERRORS = (
    *("#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!", "#spill!", "#calc!"),
    *("#nv", "#wert!", "#zahl!", "#bezug!", "#valeur!", "#n/d", "#¡div/0!", "#¡valor!"),
)
ANYWHERE = (
    "",
    "na",
    "n/a",
    "n.a.",
    "#na",
    "<na>",
    "nan",
    "-nan",
    "nat",
    "null",
    "\\n",
    ".",
    *SPREADSHEET_ERRORS,
)
# Among words, these may be answers: a dose of "none", a result of "-".
AMONG_VALUES = (
    *ANYWHERE,
    "none",
    "nil",
    "missing",
    "unknown",
    "n.a",
    "k.a.",
    "-",
    "--",
    "---",
    "–",
    "—",
    "?",
    "..",
    "...",
)
# Sodium, and two first names.
WORDS = ("Na", "Nan", "Nat", "nat")
PLACES = re.compile(r"countr|nation|continent|region|land\b|pays|pa[ií]s|\biso|^cc$|geo", re.IGNORECASE)


def is_missing_spelling(cell: str) -> bool:
    return cell.lower() in AMONG_VALUES


def missing_among_values(text: Any) -> Mask:
    return _among(pc.ascii_lower(text), AMONG_VALUES)


def missing_among_words(text: Any, column: str) -> Mask:
    missing = _among(pc.ascii_lower(text), ANYWHERE) & ~_among(text, WORDS)
    if PLACES.search(column) and pc.all(pc.match_substring_regex(text, "^([A-Z]{2})?$")).as_py():
        return missing & ~_among(text, ("NA",))  # Namibia, or North America
    return missing


def unmatched_codes(
    everywhere: Sequence[str],
    by_column: Mapping[str, Sequence[str]],
    seen: Collection[tuple[str, str]],
    read: Sequence[str],
) -> list[str]:
    """A warning for each code that no cell has. `seen` holds the columns and codes that were found."""
    asked = [(code, read, "") for code in everywhere if read] + [
        (code, [name], f" of {quoted(name)}") for name in read for code in by_column.get(name, ())
    ]
    warnings = []
    for code, names, where in asked:
        if not any((name, code.strip()) in seen for name in names):
            parts = [part for part in re.split(r"\s*[,;]\s*|\s+(?=-?\d)", code.strip()) if part]
            hint = f" If you mean {all_quoted(parts[:6])}, give each as a code of its own." * (len(parts) > 1)
            warnings.append(f"The missing code {quoted(code)} matches no cell{where}.{hint}")
    return list(dict.fromkeys(warnings))


def _among(text: Any, spellings: tuple[str, ...]) -> Mask:
    return as_mask(pc.is_in(text, pa.array(spellings, pa.string())))
