"""Knowing that the disk is full, and a reserve of room for getting the answers out."""

import errno
import os
import shutil
import time
from contextlib import suppress
from pathlib import Path

FULL = "The server's disk is full, or takes no more writes. An admin must make room."

_LEAST_FREE_BYTES = 2**20
_RESERVE_BYTES = 2**23
# Enough for a few small commits.
_SLICE_BYTES = 2**17
_REMEMBERED_SECONDS = 30
# SQLite reports a quota, or a limit on a file's size, as a failed write.
_SQLITE_ERRORS = ("SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_SHMSIZE")
_POSTGRES_DISK_FULL = "53100"

_full_until = 0.0


def is_to_blame(error: BaseException | None) -> bool:
    while error:
        if (
            getattr(error, "sqlite_errorname", None) in _SQLITE_ERRORS
            or getattr(error, "sqlstate", None) == _POSTGRES_DISK_FULL
            or getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        ):
            return True
        error = error.__cause__
    return False


def note_failed_write(error: BaseException) -> None:
    """PostgreSQL's disk and a quota cannot be measured from here, and show only in this way."""
    global _full_until
    if is_to_blame(error):
        _full_until = time.monotonic() + _REMEMBERED_SECONDS


def is_full(database: Path | None) -> bool:
    if time.monotonic() < _full_until:
        return True
    return database is not None and shutil.disk_usage(database.parent).free < _LEAST_FREE_BYTES


def _reserve(database: Path) -> Path:
    return database.with_name(f"{database.name}-reserve")


def fill_reserve(database: Path) -> None:
    with suppress(OSError):
        if shutil.disk_usage(database.parent).free > 2 * _RESERVE_BYTES:
            _reserve(database).touch(mode=0o600)
            with _reserve(database).open("ab") as file:
                # Zeros would take no room on a disk that compresses.
                file.write(os.urandom(max(0, _RESERVE_BYTES - file.tell())))


def draw_on_reserve(database: Path) -> None:
    """A slice at a time, since whatever filled the disk will take what is left over."""
    with suppress(OSError), _reserve(database).open("r+b") as file:
        file.truncate(max(0, file.seek(0, os.SEEK_END) - _SLICE_BYTES))
