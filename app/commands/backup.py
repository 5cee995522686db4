"""`lineuplab backup` and `restore`."""

import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

_SUMMARY = {
    "users": "accounts",
    "datasets": "data sets",
    "lineups": "lineups",
    "studies": "studies",
    "answers": "answers",
}


def _summary(rows: dict[str, int]) -> str:
    return ", ".join(f"{words}: {rows[table]:,}" for table, words in _SUMMARY.items())


def backup(file: Annotated[Path, typer.Argument(help="Replaces an earlier backup of this name.")]) -> None:
    """Save the whole installation in one file. The server may keep running."""
    from app import db
    from app.backup import service

    # Unwinding removes the unfinished file.
    signal.signal(
        signal.SIGTERM, lambda *_: sys.exit("Error: the backup was stopped, and nothing was saved.")
    )
    manifest = service.back_up(file)
    typer.echo(f"Saved {db.location()} to {file} ({_summary(manifest.rows)}).")


def restore(
    file: Annotated[Path, typer.Argument(help="Made by `lineuplab backup`, on either database.")],
) -> None:
    """Fill an empty installation from a backup."""
    from app import db
    from app.backup import service

    manifest = service.restore(file)
    made = f"{manifest.created_at:%Y-%m-%d %H:%M} UTC"
    typer.echo(f"Restored the backup of {made} into {db.location()} ({_summary(manifest.rows)}).")
