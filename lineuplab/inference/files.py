"""Answers from a file: a table in any format, or a study's archive."""

import io
import zipfile
import zlib
from dataclasses import replace
from pathlib import Path

from lineuplab.errors import InputError
from lineuplab.inference.responses import TITLE, Responses, read_responses
from lineuplab.tables import ReadOptions, read_table

ARCHIVED_ANSWERS = "answers.csv"
ARCHIVED_LINEUPS = "lineups.csv"
_LARGEST_ARCHIVED_MB = 100


def load_responses(
    source: Path | bytes,
    *,
    name: str | None = None,
    options: ReadOptions | None = None,
    alpha_column: str | None = None,
) -> Responses:
    """Read a file of answers with the columns `lineup`, `witness`, `picks`, `true_panel` and `panels`.

    Parameters
    ----------
    source, name
        A path, or bytes and the name of their file.
    options
        How to read it, as for `read_table`.
    alpha_column
        A column that gives each lineup its α.

    Returns
    -------
    Responses
        The answers, for `score` and `compare`.

    Examples
    --------
    >>> from lineuplab.inference import load_responses
    >>> text = b"lineup,witness,picks,true_panel,panels\\na,w1,7,7,20\\na,w2,7,7,20\\na,w3,2,7,20"
    >>> len(load_responses(text, name="answers.csv").table)
    3
    """
    titles = {}
    if (name or getattr(source, "name", "")).lower().endswith(".zip"):
        titles = _archived_titles(source)
        source, name = _from_archive(source, ARCHIVED_ANSWERS), ARCHIVED_ANSWERS
    # Verbatim, because the witness 007 is not the witness 7.
    table = read_table(source, name=name, options=options, verbatim=True)
    frame = table.frame
    if titles and "lineup" in frame and TITLE not in frame:
        frame = frame.assign(**{TITLE: frame["lineup"].map(titles)})
    responses = read_responses(frame, alpha_column=alpha_column, rows=table.row_numbers)
    reading = table.reading
    return replace(responses, notes=(*reading.notes, *reading.warnings, *reading.filter_notes))


def _archived_titles(source: Path | bytes) -> dict[str, str]:
    """The first release's archives have the titles only in their table of lineups."""
    try:
        lineups = read_table(
            _from_archive(source, ARCHIVED_LINEUPS), name=ARCHIVED_LINEUPS, verbatim=True
        ).frame
        return dict(zip(lineups["lineup"], lineups["title"], strict=True))
    except (InputError, KeyError):
        return {}


def _from_archive(source: Path | bytes, name: str) -> bytes:
    try:
        with zipfile.ZipFile(io.BytesIO(source) if isinstance(source, bytes) else source) as archive:
            # Unpacking an archive and zipping it again puts its files in a folder.
            found = [member for member in archive.infolist() if Path(member.filename).name == name]
            if len(found) != 1:
                raise InputError(f"A study's archive holds one {name}, and this zip file holds {len(found)}.")
            if found[0].file_size > _LARGEST_ARCHIVED_MB * 2**20:
                raise InputError(f"{name} unpacks to more than {_LARGEST_ARCHIVED_MB} MB.")
            with archive.open(found[0]) as member:
                return member.read(found[0].file_size)
    except (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError) as error:
        raise InputError(f"The zip file cannot be read: {error}.") from None
