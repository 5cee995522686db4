"""R's rds and rda files."""

import warnings
from dataclasses import replace
from itertools import zip_longest

import pyarrow as pa
from rdata.parser import CharFlags, RObject, RObjectType

from lineuplab.errors import InputError
from lineuplab.tables.cells import RawColumn, RawTable
from lineuplab.tables.encodings import WESTERN, decoded, encoding_of, name_of
from lineuplab.tables.formats.r_columns import NUMBERS, Decode, column, numbers, words
from lineuplab.tables.formats.r_objects import attributes, parse
from lineuplab.tables.formats.sheet_choice import named_sheet, which_sheet
from lineuplab.tables.formats.typed import typed_table
from lineuplab.tables.limits import check_bytes, check_shape
from lineuplab.tables.options import ReadOptions
from lineuplab.tables.table import Reading

Columns = list[tuple[str, RawColumn | None]]

SAYS_NOTHING = ("UTF-8", "ASCII", "US-ASCII", "ANSI_X3.4-1968")


def read(data: bytes, options: ReadOptions) -> RawTable:
    with warnings.catch_warnings(action="ignore"):
        objects, declared = parse(data)
    unmarked: set[bytes] = set()
    decode = _decoder("utf-8", unmarked)
    frames = _frames(objects, decode)
    if not frames:
        raise InputError("The R file holds no data frame or matrix. Save one with saveRDS(data, file).")
    names = list(frames)
    if len(names) > 1 and not options.sheet:
        raise which_sheet(names, "data frame")
    name = named_sheet(options.sheet, names, "data frame") if options.sheet and names != [""] else names[0]
    label = "R (rda)" if data.startswith(b"RD") else "R (rds)"
    reading = Reading(label, sheet=name or None, sheets=tuple(filter(None, names)))
    unmarked.clear()
    raw = _raw_table(frames[name], decode, reading)
    # R says UTF-8 or ASCII of whatever bytes it was given, and older files say nothing.
    named = options.encoding or (None if (declared or "UTF-8").upper() in SAYS_NOTHING else declared)
    text = b"\n".join(sorted(unmarked))
    if not text or (encoding := named or encoding_of(text)) == "utf-8":
        return raw
    decoded(text, encoding)
    reading = replace(reading, encoding=named or name_of(encoding))
    return _raw_table(frames[name], _decoder(encoding, unmarked), reading)


def _decoder(encoding: str, unmarked: set[bytes]) -> Decode:
    """`encoding` is for text that is not marked with its own, which is also added to `unmarked`."""

    def decode(text: RObject) -> str | None:
        if text.value is None:
            return None
        if text.value.isascii() or text.info.gp & CharFlags.UTF8:
            return str(text.value, "utf-8", "replace")
        if text.info.gp & CharFlags.LATIN1:
            return str(text.value, WESTERN, "replace")
        unmarked.add(text.value)
        return str(text.value, encoding, "replace")

    return decode


def _frames(objects: list[tuple[RObject | None, RObject]], decode: Decode) -> dict[str, RObject]:
    """The data frames and matrices in a workspace, or in the list that an rds holds."""
    named = [((name and decode(name)) or "", item) for name, item in objects]
    if objects and objects[0][0] is None:
        whole = objects[0][1]
        if whole.info.type is RObjectType.VEC and not _is_table(whole, decode):
            named = list(
                zip_longest(words(attributes(whole).get("names"), decode), whole.value, fillvalue="")
            )
    frames: dict[str, RObject] = {}
    for place, (name, item) in enumerate(named, 1):
        if _is_table(item, decode):
            is_unclear = name in frames or (not name and len(named) > 1)
            frames[f"{name} ({place})".strip() if is_unclear else name] = item
    return frames


def _is_table(item: RObject, decode: Decode) -> bool:
    about = attributes(item)
    if item.info.type in NUMBERS:
        return "dim" in about and len(about["dim"].value) == 2
    return item.info.type is RObjectType.VEC and "data.frame" in words(about.get("class"), decode)


def _raw_table(item: RObject, decode: Decode, reading: Reading) -> RawTable:
    row_names, columns = (_of_matrix if item.info.type in NUMBERS else _of_frame)(item, decode)
    left_out = [name for name, cells in columns if cells is None]
    kept = [(name, cells) for name, cells in columns if cells is not None]
    check_shape(max((len(cells.values) for _, cells in kept), default=0), len(kept))
    check_bytes(sum(cells.values.nbytes for _, cells in kept), expanded=True)
    if row_names:
        kept.insert(0, ("", RawColumn(pa.array(row_names, pa.string()))))
    if len({len(cells.values) for _, cells in kept}) > 1:
        raise InputError("The columns of the data frame differ in length.")
    raw = typed_table([name for name, _ in kept], [cells for _, cells in kept], reading)
    note = f"Columns that hold lists or matrices are left out: {', '.join(left_out)}."
    return raw.noting(note) if left_out else raw


def _of_frame(item: RObject, decode: Decode) -> tuple[list[str], Columns]:
    about = attributes(item)
    names = words(about.get("names"), decode) or [""] * len(item.value)
    columns = [(name, column(each, decode)) for name, each in zip(names, item.value, strict=True)]
    return words(about.get("row.names"), decode), columns


def _of_matrix(item: RObject, decode: Decode) -> tuple[list[str], Columns]:
    about = attributes(item)
    height, width = map(int, about["dim"].value)
    check_shape(height, width)
    rows, names = (
        (words(each, decode) for each in about["dimnames"].value) if "dimnames" in about else ([], [])
    )
    names = names or [f"V{number}" for number in range(1, width + 1)]
    cells = item.value.reshape(width, height)
    columns: Columns = [(name, RawColumn(numbers(each))) for name, each in zip(names, cells, strict=True)]
    # The rows of a table of counts are labelled with values, which would pass for row numbers.
    if "table" in words(about.get("class"), decode) and rows and all(map(str.isdigit, rows)):
        return [], [("row", RawColumn(pa.array(rows))), *columns]
    return rows, columns
