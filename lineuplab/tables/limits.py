"""How much may be read. The limits hold for what a compressed file expands to as well."""

from lineuplab.errors import InputError

MAX_BYTES = 100 * 2**20
MAX_ROWS = 1_000_000
MAX_COLUMNS = 1_000
# No text file within the limit holds more, since each cell takes a separator.
MAX_CELLS = MAX_BYTES
# Room for titles and footnotes until the table itself has been found.
SPARE_ROWS = 1_000


def check_bytes(size: int, *, expanded: bool = False) -> None:
    if size > MAX_BYTES:
        verb = "expands to more" if expanded else "is larger"
        raise InputError(
            f"The file {verb} than the limit of {MAX_BYTES >> 20} MB. "
            "Save only the rows and columns that you need."
        )


def check_shape(rows: int, columns: int, *, spare_rows: int = 0) -> None:
    if rows > MAX_ROWS + spare_rows:
        raise InputError(f"The table has more than the limit of {MAX_ROWS:,} rows. Save a sample of them.")
    if columns > MAX_COLUMNS:
        raise InputError(
            f"The table has {columns:,} columns, more than the limit of {MAX_COLUMNS:,}. "
            "Save only those that you need."
        )
    if rows * columns > MAX_CELLS:
        check_bytes(MAX_BYTES + 1, expanded=True)
