"""A table of answers, checked. The dashboard, the API and `lineuplab score` all start here."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from lineuplab.errors import InputError
from lineuplab.inference.marks import MARKS, SetAside
from lineuplab.inference.pvalues import check_alpha
from lineuplab.inference.spreadsheet import unguard
from lineuplab.inference.tally import Picks

if TYPE_CHECKING:
    import pandas as pd

REQUIRED = ("lineup", "witness", "picks", "true_panel", "panels")
OF_THE_LINEUP = ("true_panel", "panels", "data", "pool", "fixed_alpha")
OF_THE_ANSWER = (
    *("seconds", "order", "confidence", "reasons", "comment"),
    *("detected", "screen_true_panel", "study_version"),
)
TITLE = "lineup_title"
MAX_PANELS = 1000

KNOWN = {TITLE, *REQUIRED, *MARKS, *OF_THE_LINEUP, *OF_THE_ANSWER}
_BLANK = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "."}
_YES = {"1", "1.0", "true", "t", "yes", "y"}
_NO = {"0", "0.0", "false", "f", "no", "n"}


@dataclass(frozen=True)
class Responses:
    """The answers that count, one row each, indexed by their row in the source.

    `picks` holds tuples, `true_panel` is 0 for a Rorschach lineup, and `data`, `pool` and
    `fixed_alpha` are always present. Every other column is the source's text.
    """

    table: pd.DataFrame
    set_aside: SetAside | None = None
    notes: tuple[str, ...] = ()
    """What the reader left out of the file, or doubted."""

    @cached_property
    def lineups(self) -> pd.DataFrame:
        """The first row of each lineup, indexed by its name."""
        return self.table.drop_duplicates("lineup").set_index("lineup", drop=False)

    @cached_property
    def titles(self) -> dict[str, str]:
        """What to call each lineup: its title, with its name if another has the same, or else its name."""
        given = self.lineups.get(TITLE, self.lineups["lineup"])
        return {
            name: f"{title} ({name})" if title and is_shared else title or name
            for name, title, is_shared in zip(given.index, given, given.duplicated(keep=False), strict=True)
        }

    @cached_property
    def detected(self) -> pd.Series:
        """Whether any pick is the real panel."""
        import pandas as pd

        pairs = zip(self.table["true_panel"].tolist(), self.table["picks"].tolist(), strict=True)
        return pd.Series([real in picks for real, picks in pairs], index=self.table.index, dtype=bool)

    @cached_property
    def data_sets(self) -> pd.Series:
        """Each answer's data set. Without a column `data`, a pool is the widest group known to share one."""
        table = self.table
        known = ("data " + table["data"]).where(table["data"] != "", "pool " + table["pool"])
        return known.where(known != "pool ", "lineup " + table["lineup"])

    def column(self, name: str) -> str:
        """The column that `name` means, in whatever letter case it was typed."""
        if name in self.table:
            return name
        for column in self.table:
            if plain_header(column) == plain_header(name):
                return str(column)
        added = [column for column in OF_THE_LINEUP if self.table[column].isin([""]).all()]
        listed = ", ".join(column for column in self.table if column not in added)
        raise InputError(f"The answers have no column {name!r}. Their columns are: {listed}.")

    def numbers(self, name: str) -> pd.Series:
        """A column as numbers, with NaN for what is not one."""
        import pandas as pd

        if name not in self.table:
            return pd.Series(float("nan"), index=self.table.index)
        return _by_value(self.table[name], number_or_nan).astype(float)

    def as_text(self) -> pd.DataFrame:
        """The table as a file would hold it, followed by the rows that are set aside."""
        import pandas as pd

        counted = self.table.assign(
            picks=_by_value(self.table["picks"], lambda picks: " ".join(map(str, picks))),
            true_panel=_by_value(self.table["true_panel"], lambda panel: panel or ""),
        ).astype(str)
        return pd.concat([counted, self.set_aside.rows]) if self.set_aside else counted

    def factors(self) -> list[str]:
        """Further columns that describe lineups and differ between them."""
        by_lineup = self.table.groupby("lineup", sort=False)
        return [
            column
            for column in self.table
            if column not in KNOWN
            and self.lineups[column].nunique() > 1
            and by_lineup[column].nunique().max() == 1
        ]


def read_responses(
    source: pd.DataFrame, *, alpha_column: str | None = None, rows: Sequence[int] | None = None
) -> Responses:
    """Check a table with the columns `lineup`, `witness`, `picks`, `true_panel` and `panels`.

    Messages number its rows from 1, or as `rows` does.
    """
    import pandas as pd

    table = pd.DataFrame({name: _text(source[original]) for name, original in _headers(source).items()})
    table.index = pd.RangeIndex(1, len(table) + 1) if rows is None else pd.Index(rows)
    for column in OF_THE_LINEUP:
        if column not in table:
            table[column] = ""
    if alpha_column is not None:
        table["fixed_alpha"] = table[Responses(table).column(alpha_column)]

    every_row, marked = table, {}
    for mark in MARKS:
        if mark in table and (is_marked := _parse(table, mark, _flag).astype(bool)).any():
            marked[mark], table = int(is_marked.sum()), table[~is_marked]
    set_aside = SetAside(every_row.drop(table.index), marked) if marked else None
    table = table.copy()
    for column, parse in _PARSERS.items():
        table[column] = _parse(table, column, parse)

    _check_lineups_agree(table)
    _check_ranges(table)
    _check_one_answer_each(table)
    return Responses(table, set_aside)


def number_or_nan(text: str) -> float:
    """Takes a decimal comma, since no number in a table of answers is in the thousands."""
    pattern = r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d{1,2})?"
    return float(text.replace(",", ".")) if re.fullmatch(pattern, text) else float("nan")


def plain_header(header: object) -> str:
    return re.sub(r"[\s.\-]+", "_", str(header).strip().casefold())


def _headers(source: pd.DataFrame) -> dict[str, Any]:
    headers: dict[str, Any] = {}
    for original in source.columns:
        name = plain_header(original) if plain_header(original) in KNOWN else unguard(str(original))
        if name in headers:
            raise InputError(f"The columns {headers[name]!r} and {original!r} both mean {name}. Keep one.")
        headers[name] = original
    if missing := [name for name in REQUIRED if name not in headers]:
        raise InputError(
            f"The answers lack the column{'s' * (len(missing) > 1)} {', '.join(missing)}. "
            f"They need {', '.join(REQUIRED)}, and have {', '.join(map(str, list(headers)[:30]))}."
        )
    return headers


def _by_value(column: pd.Series, convert: Callable[[Any], Any]) -> pd.Series:
    """Columns of answers repeat a few values, so each is converted once."""
    import pandas as pd

    codes, values = pd.factorize(column)
    converted = pd.Series([convert(value) for value in values.tolist()], dtype=object).to_numpy()
    return pd.Series(converted[codes], index=column.index, dtype=object)


def _text(column: pd.Series) -> pd.Series:
    def as_text(value: object) -> str:
        whole = isinstance(value, float) and value.is_integer()
        return f"{value:.0f}" if whole else unguard(str(value).strip())

    return _by_value(column.astype(object).where(column.notna(), ""), as_text)


def _parse(table: pd.DataFrame, column: str, parse: Callable[[str], Any]) -> pd.Series:
    def located(text: str) -> Any:
        try:
            return parse(text)
        except InputError as error:
            row = (table[column] == text).idxmax()
            found = repr(text[:60]) if text else "empty"
            raise InputError(f"Row {row}: {column} is {found}. {error}") from None

    return _by_value(table[column], located)


def _blank(text: str) -> bool:
    return text.casefold() in _BLANK


def _flag(text: str) -> bool:
    if not (_blank(text) or text.casefold() in _YES | _NO):
        raise InputError("It must be 1 to set the row aside, or 0 or empty to count it.")
    return text.casefold() in _YES


def _name(text: str) -> str:
    if not text:
        raise InputError("Every answer needs a lineup and a witness.")
    return text


def _group(text: str) -> str:
    return "" if _blank(text) else text


def _whole(text: str, lowest: int, advice: str) -> int:
    match = re.fullmatch(r"\+?(\d{1,9})(?:[.,]0{1,2})?", text)
    if not match or not lowest <= int(match[1]) <= MAX_PANELS:
        raise InputError(advice)
    return int(match[1])


def _panels(text: str) -> int:
    return _whole(text, 2, f"It must be a whole number from 2 to {MAX_PANELS:,}.")


def _true_panel(text: str) -> int:
    advice = "It must be a panel number, counting from 1, or empty for a lineup of decoys only."
    return 0 if _blank(text) else _whole(text, 1, advice)


def parse_picks(text: str) -> Picks:
    if _blank(text):
        return ()
    advice = (
        'It must hold panel numbers, counting from 1 and separated by spaces, or be empty for "cannot tell".'
    )
    picks = sorted(_whole(word, 1, advice) for word in re.split(r"[\s,;]+", text.strip(",; ")))
    if len(set(picks)) < len(picks):
        raise InputError("It names a panel twice.")
    return tuple(picks)


def _fixed_alpha(text: str) -> float | str:
    return "" if _blank(text) else check_alpha(number_or_nan(text))


_PARSERS: dict[str, Callable[[str], Any]] = {
    "lineup": _name,
    "witness": _name,
    "panels": _panels,
    "true_panel": _true_panel,
    "picks": parse_picks,
    "data": _group,
    "pool": _group,
    "fixed_alpha": _fixed_alpha,
}


def _check_lineups_agree(table: pd.DataFrame) -> None:
    first_rows = table.index.to_series().groupby(table["lineup"], sort=False).transform("first")
    for column in OF_THE_LINEUP:
        values = table[column]
        differs = values.to_numpy() != values.loc[first_rows].to_numpy()
        if differs.any():
            row = table.index[differs.argmax()]
            first = first_rows[row]
            raise InputError(
                f"Row {row}: lineup {table.at[row, 'lineup']!r} has {column} {values[row] or 'empty'}, "
                f"but {values[first] or 'empty'} in row {first}. A lineup has one {column}; "
                "give lineups that differ names of their own."
            )


def _check_ranges(table: pd.DataFrame) -> None:
    highest_pick = _by_value(table["picks"], lambda picks: max(picks, default=0))
    for label, panel in (("true_panel is", table["true_panel"]), ("picks holds", highest_pick)):
        beyond = panel > table["panels"]
        if beyond.any():
            row = beyond.idxmax()
            raise InputError(
                f"Row {row}: {label} {panel[row]}, but lineup {table.at[row, 'lineup']!r} "
                f"has only {table.at[row, 'panels']} panels."
            )


def _check_one_answer_each(table: pd.DataFrame) -> None:
    repeated = table.duplicated(["lineup", "witness"])
    if repeated.any():
        row = repeated.idxmax()
        lineup, witness = table.at[row, "lineup"], table.at[row, "witness"]
        first = ((table["lineup"] == lineup) & (table["witness"] == witness)).idxmax()
        raise InputError(
            f"Row {row}: witness {witness!r} answers lineup {lineup!r} twice, here and in row {first}. "
            "Keep one row, with all its picks separated by spaces."
        )
