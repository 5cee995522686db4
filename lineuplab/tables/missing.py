"""The usual spellings of a missing value."""

import re
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from lineuplab.aliases import Mask
from lineuplab.tables.cells import as_mask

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


def _among(text: Any, spellings: tuple[str, ...]) -> Mask:
    return as_mask(pc.is_in(text, pa.array(spellings, pa.string())))
