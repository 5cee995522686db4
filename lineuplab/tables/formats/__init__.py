"""One module for each family of files. A file's content, not its name, decides which reads it."""

import bz2
import contextlib
import gzip
import io
import lzma
import zipfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import PurePath
from typing import IO, Any

from lineuplab.errors import InputError
from lineuplab.tables.cells import RawTable
from lineuplab.tables.formats import delimited, parquet, readstat, workbook
from lineuplab.tables.isolation import run_capped
from lineuplab.tables.limits import MAX_BYTES, check_bytes
from lineuplab.tables.options import ReadOptions
from lineuplab.tables.questions import quoted

Reader = Callable[[bytes, ReadOptions], RawTable]

ZIP = b"PK\x03\x04"
R_FILES = (b"RDX2\n", b"RDX3\n", b"RDA2\n", b"RDA3\n", b"X\n\0\0\0", b"A\n3\n26", b"A\n2\n26", b"A\n2\n19")
COMPRESSIONS: dict[tuple[bytes, ...], Callable[..., Any]] = {
    (b"\x1f\x8b",): gzip.open,
    tuple(b"BZh%d1AY&SY" % level for level in range(1, 10)): bz2.open,
    (b"\xfd7zXZ\0",): lzma.open,
}
NOT_TABLES = {
    (b"%PDF",): "a PDF",
    (b"\x89PNG", b"\xff\xd8\xff", b"GIF8"): "an image",
    (b"<!DOCTYPE", b"<!doctype", b"<html", b"<HTML", b"<?xml", b"<table"): "a web page or XML",
    (b'{"', b"[{", b"{\n", b"[\n", b"{\r", b"[\r"): "JSON",
    (b"{\\rtf",): "formatted text",
    (b"version https://git-lfs",): "a Git LFS pointer",
    (b"\x7fELF", b"SQLite format", b"\x89HDF", b"\x93NUMPY", b"ARROW1", b"\0\0\0\0"): "binary data",
}
FORMATS = "CSV, TSV, Excel, ODS, Parquet, R (rds, rda), SPSS or Stata"


def load(data: bytes, name: str, options: ReadOptions) -> RawTable:
    with _damage("compressed"):
        data, name = _unpacked(data, name)
    suffix = PurePath(name).suffix.lower()
    if not data or data.isspace():
        raise InputError("The file is empty.")
    if data.startswith(b"PAR1"):
        return _guarded(parquet.read, "Parquet", data, options)
    if data.startswith((ZIP, workbook.XLS)):
        with _damage("spreadsheet"):
            size = workbook.expanded_size(data)
        return _isolated(workbook.read, "spreadsheet", data, options, memory=12 * size)
    if data.startswith(R_FILES):
        return _isolated(_read_r, "R", data, options, memory=80 * len(data))
    if data.startswith(readstat.SPSS):
        return _isolated(partial(readstat.read, "SPSS"), "SPSS", data, options, memory=8 * MAX_BYTES)
    if data.startswith(readstat.STATA) or (suffix == ".dta" and b"\0" in data[:200]):
        return _isolated(partial(readstat.read, "Stata"), "Stata", data, options, memory=12 * MAX_BYTES)
    for signatures, what in (NOT_TABLES | {(ZIP, *sum(COMPRESSIONS, ())): "compressed twice"}).items():
        if data.startswith(signatures):
            raise InputError(f"The file is {what}, not a table. Save the table as {FORMATS}.")
    return delimited.read(data, options, may_use_spaces=suffix not in (".csv", ".tsv", ""))


def is_plain_text(data: bytes) -> bool:
    """Whether the work of reading it is bounded by its size."""
    packed = (
        b"PAR1",
        ZIP,
        workbook.XLS,
        readstat.STATA,
        *R_FILES,
        *readstat.SPSS,
        *sum(COMPRESSIONS, ()),
    )
    return not data.startswith(packed) and b"\0" not in data[:200]


def _read_r(data: bytes, options: ReadOptions) -> RawTable:
    from lineuplab.tables.formats import r  # slow to import

    return r.read(data, options)


def _unpacked(data: bytes, name: str) -> tuple[bytes, str]:
    for signatures, opener in COMPRESSIONS.items():
        if data.startswith(signatures):
            return _within_limit(opener(io.BytesIO(data))), PurePath(name).stem
    if data.startswith(ZIP):
        archive = zipfile.ZipFile(io.BytesIO(data))
        if not workbook.format_of(archive):
            files = visible_files(archive)
            if len(files) != 1:
                raise InputError(f"The zip holds {len(files):,} files and no workbook. Give the table alone.")
            return _within_limit(archive.open(files[0])), files[0].filename
    return data, name


def visible_files(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    """Without folders, and without what macOS, Windows and Office leave in them."""
    return [
        entry
        for entry in archive.infolist()
        if not entry.is_dir()
        and "__MACOSX" not in entry.filename
        and not (base := entry.filename.replace("\\", "/").rpartition("/")[2]).startswith((".", "~$"))
        and base.lower() not in ("", "thumbs.db", "desktop.ini")
    ]


def _within_limit(stream: IO[bytes]) -> bytes:
    with stream:
        data = stream.read(MAX_BYTES + 1)
    check_bytes(len(data), expanded=True)
    return data


def _isolated(reader: Reader, kind: str, data: bytes, options: ReadOptions, *, memory: int) -> RawTable:
    return run_capped(
        partial(_guarded, reader, kind, data, options),
        memory=400 * 2**20 + min(memory, 20 * MAX_BYTES),
        too_much=f"The {kind} file expands to more than the limit of {MAX_BYTES >> 20} MB, or is damaged. "
        "Remove any cells that lie far from the table, or save the table alone as CSV.",
    )


def _guarded(reader: Reader, kind: str, data: bytes, options: ReadOptions) -> RawTable:
    with _damage(kind):
        return reader(data, options)


@contextlib.contextmanager
def _damage(kind: str) -> Iterator[None]:
    """Parsers answer a damaged file with errors of every class."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:
        raise InputError(
            f"The {kind} file is damaged, cut short or protected by a password ({quoted(error, 100)}). "
            "Save it again."
        ) from None
