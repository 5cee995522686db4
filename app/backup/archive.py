"""The backup file: a ZIP of a manifest and, for each table, an Arrow stream."""

import json
import os
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from pathlib import Path
from typing import Any

import pyarrow as pa
from pydantic import BaseModel

from app import systems
from lineuplab.errors import InputError

FORMAT = 1
_MANIFEST = "lineuplab-backup.json"
_ARROW_TYPES = {
    bool: pa.bool_(),
    int: pa.int64(),
    float: pa.float64(),
    str: pa.large_string(),
    bytes: pa.large_binary(),
    datetime: pa.timestamp("us"),
}
# What zipfile and json raise, depending on which byte is wrong.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, OSError, RuntimeError, TypeError, ValueError)


class Manifest(BaseModel):
    format: int = FORMAT
    release: str
    revision: str
    created_at: datetime
    rows: dict[str, int]
    # The highest id that each table has ever given, deleted rows included.
    last_ids: dict[str, int]


@contextmanager
def creating(path: Path) -> Iterator[zipfile.ZipFile]:
    """The file appears whole or not at all, and only its owner can read it."""
    _clear_abandoned(path)
    handle, partial = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.", suffix=".partial")
    try:
        with os.fdopen(handle, "wb") as file:
            systems.claim_file(handle)
            with zipfile.ZipFile(file, "w") as archive:
                yield archive
            file.flush()
            os.fsync(handle)
        Path(partial).replace(path)
    finally:
        Path(partial).unlink(missing_ok=True)
    if os.name == "posix":
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def _clear_abandoned(path: Path) -> None:
    """What killed backups left in this folder, under any name: nightly ones often carry their date."""
    for partial in filter(Path.is_file, path.parent.glob(".*.partial")):
        with suppress(OSError):
            with partial.open("r+b") as file:
                start = file.read(100)
                is_ours = partial.name.startswith(f".{path.name}.") or (
                    start.startswith(b"PK") and b".arrows" in start
                )
                is_abandoned = is_ours and systems.claim_file(file.fileno())
            if is_abandoned:
                partial.unlink()


def write_table(
    archive: zipfile.ZipFile, name: str, types: dict[str, type], batches: Iterable[Iterable[Iterable[Any]]]
) -> int:
    layout = pa.schema({column: _ARROW_TYPES[kind] for column, kind in types.items()})
    count = 0
    with (
        archive.open(f"{name}.arrows", "w", force_zip64=True) as member,
        pa.ipc.new_stream(member, layout, options=pa.ipc.IpcWriteOptions(compression="zstd")) as stream,
    ):
        for rows in batches:
            batch = pa.record_batch(list(zip(*rows, strict=True)), schema=layout)
            stream.write_batch(batch)
            count += batch.num_rows
    return count


def write_manifest(archive: zipfile.ZipFile, manifest: Manifest) -> None:
    archive.writestr(_MANIFEST, manifest.model_dump_json(indent=2))


def is_backup(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return _MANIFEST in archive.namelist()
    except zipfile.BadZipFile:
        return False


@contextmanager
def opening(path: Path) -> Iterator[tuple[zipfile.ZipFile, Manifest]]:
    """Every checksum has been tested before the block begins."""
    with path.open("rb") as file:
        try:
            archive = zipfile.ZipFile(file)
            stated = json.loads(archive.read(_MANIFEST))
            if stated["format"] > FORMAT:
                raise InputError(f"{path} is from a newer release of Lineup Lab. Upgrade Lineup Lab first.")
            manifest = Manifest.model_validate(stated)
            missing = {f"{name}.arrows" for name in manifest.rows} - set(archive.namelist())
            if missing or archive.testzip():
                raise zipfile.BadZipFile
        except InputError:
            raise
        except _DAMAGE:
            raise InputError(
                f"{path} is not a backup made by `lineuplab backup`, or it is damaged or cut short."
            ) from None
        yield archive, manifest


def read_table(archive: zipfile.ZipFile, name: str) -> Iterator[list[dict[str, Any]]]:
    with archive.open(f"{name}.arrows") as member:
        for batch in pa.ipc.open_stream(member):
            yield batch.to_pylist()
