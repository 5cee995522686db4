"""CSV, TSV and their relatives."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from lineuplab.errors import InputError
from lineuplab.tables.cells import RawColumn, RawTable
from lineuplab.tables.encodings import decoded, encoding_of, name_of
from lineuplab.tables.limits import MAX_COLUMNS, MAX_ROWS, SPARE_ROWS, check_shape
from lineuplab.tables.options import ReadOptions
from lineuplab.tables.questions import quoted
from lineuplab.tables.table import Reading

LONG_WORD = re.compile(r"""[^,;|"'\s]{60,}""")
SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[,;\t]*\n', re.IGNORECASE)
LONE_NUMBER = re.compile(r"\s*(?:[-+−]?[\d.]+(?:,\d+)*(?:\.\d+)?|NA)\s*")
# A spreadsheet may write out all of its columns, however empty.
SPREADSHEET_COLUMNS = 16_384
CELLS_PER_BATCH = 200_000


def read(data: bytes, options: ReadOptions, *, may_use_spaces: bool) -> RawTable:
    encoding = options.encoding or encoding_of(data)
    text = decoded(data, encoding).replace("\r\n", "\n").replace("\r", "\n")
    separator: str | None = options.separator
    if hint := SEPARATOR_LINE.match(text):
        separator, text = separator or hint[1], text[hint.end() - 1 :]
    separator, quote, escape = _dialect(text, separator, may_use_spaces)
    if escape:
        text = text.replace(escape + quote, quote * 2)
    label = "TSV" if separator == "\t" else "CSV"
    reading = Reading(label, encoding=options.encoding or name_of(encoding), separator=separator)
    # With one column there is no separator, and a character that text never holds stands in.
    separator = separator or "\x1f"
    data = text.encode(errors="replace")
    del text
    return _regular(data, separator, quote, reading) or _irregular(data, separator, quote, reading)


def _dialect(text: str, separator: str | None, may_use_spaces: bool) -> tuple[str | None, str, str]:
    """The separator, the quote, and what escapes a quote."""
    import clevercsv

    start = LONG_WORD.sub("x", text[:1_000_000])
    lines = [line for line in start.split("\n", 400)[:400] if line.strip() and line[0] != "#"]
    if not separator and _one_column_of_numbers(lines):
        return None, '"', ""
    # Detection is slow, so it gets only the start of the file.
    count = max(3, min(60, 6_000 // max(map(len, lines), default=1)))
    sample = "\n".join(line[:20_000] for line in lines[:count]).replace("\0", "")
    candidates = [separator] if separator else [",", ";", "\t", "|", *" " * may_use_spaces]
    dialect = clevercsv.Detector().detect(sample, delimiters=candidates) if sample else None
    if dialect is None:
        if separator or not any(mark in sample for mark in candidates):
            return separator, '"', ""
        advice = "It is unclear what separates the cells. Name the separator"
        raise InputError(
            f"{advice}.", field="separator", in_commands=f"{advice} (--separator comma, for example)."
        )
    quote = "'" if dialect.quotechar == "'" else '"'
    return separator or dialect.delimiter or None, quote, "\\" * (dialect.escapechar == "\\")


def _one_column_of_numbers(lines: list[str]) -> bool:
    """Under a single name, the comma in 12,5 is no separator."""
    return (
        len(lines) > 1
        and not LONE_NUMBER.fullmatch(lines[0])
        and not any("," in line for line in lines if not LONE_NUMBER.fullmatch(line))
        and all(map(LONE_NUMBER.fullmatch, lines[1:]))
    )


def _regular(data: bytes, separator: str, quote: str, reading: Reading) -> RawTable | None:
    """Arrow's parser is several times quicker, but needs one line for each row and rows of one length."""
    lines = data.count(b"\n") + (not data.endswith(b"\n"))
    first = next((line for line in islice(io.BytesIO(data), SPARE_ROWS) if line.strip()), b"")
    width = first.count(separator.encode()) + 1
    if (
        lines > MAX_ROWS + SPARE_ROWS
        or width > MAX_COLUMNS + 1
        or lines * width > len(data) + width
        or separator == " "
        or not separator.isascii()
        or f"{separator} {quote}".encode() in data
        or f"  {quote}".encode() in data
    ):
        return None
    names = [str(index) for index in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(data),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=2**23),
            pyarrow.csv.ParseOptions(
                delimiter=separator, quote_char=quote, newlines_in_values=True, ignore_empty_lines=False
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    if table.num_rows != lines:
        return None
    return RawTable(
        [RawColumn(column.combine_chunks()) for column in table.columns], np.arange(1, lines + 1), reading
    )


def _irregular(data: bytes, separator: str, quote: str, reading: Reading) -> RawTable:
    row_numbers: list[int] = []
    widths: list[int] = []
    batches: list[Any] = []
    batch: list[list[str]] = []
    waiting = used = 0
    for number, row in _records(data, separator, quote):
        row_numbers.append(number)
        widths.append(len(row))
        if len(row) > used:
            used = max(used, next(index for index in range(len(row), 0, -1) if row[index - 1]))
            del row[used:]
        batch.append(row)
        if (waiting := waiting + len(row)) > CELLS_PER_BATCH:
            check_shape(len(row_numbers), used - 1, spare_rows=SPARE_ROWS)
            batches.append(_packed(batch))
            batch, waiting = [], 0
    check_shape(len(row_numbers), used - 1, spare_rows=SPARE_ROWS)
    batches.append(_packed(batch))
    cells = pa.concat_arrays([cells for cells, _ in batches])
    lengths = np.concatenate([lengths for _, lengths in batches])
    del batches
    starts = np.cumsum(lengths) - lengths
    columns = [
        RawColumn(cells.take(pa.array(starts + index, mask=lengths <= index))) for index in range(used)
    ]
    return RawTable(columns, np.array(row_numbers, np.int64), reading, widths=np.array(widths, np.int64))


def _packed(rows: list[list[str]]) -> tuple[Any, Any]:
    return pa.array(list(chain.from_iterable(rows)), pa.string()), np.fromiter(map(len, rows), np.int64)


def _records(data: bytes, separator: str, quote: str) -> Iterator[tuple[int, list[str]]]:
    """Each row that holds anything, with its number."""
    pending: list[str] = []

    def lines() -> Iterator[str]:
        for line in io.TextIOWrapper(io.BytesIO(data), "utf-8", newline="\n"):
            if len(line) > SPREADSHEET_COLUMNS and (count := line.count(separator)) > SPREADSHEET_COLUMNS:
                check_shape(1, count + 1)
            pending.append(line)
            yield line.strip(" \n") + "\n" if separator == " " else line

    form: dict[str, Any] = {"delimiter": separator, "quotechar": quote, "skipinitialspace": True}
    number = 0
    try:
        for row in csv.reader(lines(), **form):
            if len(pending) > 1:
                # A stray quote would swallow the rows below it, so such a cell must be well formed.
                list(csv.reader(pending, strict=True, **form))
            pending.clear()
            number += 1
            if any(row):
                yield number, row
            elif number > 3 * MAX_ROWS:
                check_shape(number, 1)
    except csv.Error:
        raise InputError(
            f"Row {number + 1:,} opens a quotation mark that is not closed, or has a cell of more than "
            f"{csv.field_size_limit():,} characters: {quoted(pending[0].strip())}."
        ) from None
