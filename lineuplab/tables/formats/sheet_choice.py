"""The choice among a workbook's sheets or an R file's data frames."""

from collections.abc import Sequence

from lineuplab.errors import InputError
from lineuplab.tables.questions import AmbiguityError, Choice, Question, all_quoted, quoted
from lineuplab.tables.table import match_column


def named_sheet(wanted: str, names: Sequence[str], noun: str) -> str:
    """By its name, or else by its number."""
    numbered = {str(number): name for number, name in enumerate(names, 1)}
    if found := match_column(wanted, names) or numbered.get(wanted):
        return found
    listed = all_quoted(names[:30])
    raise InputError(f"There is no {noun} {quoted(wanted)}. The file has {listed}.", field="sheet")


def which_sheet(names: Sequence[str], noun: str) -> AmbiguityError:
    choices = tuple(Choice(quoted(name)[1:-1], {"sheet": name}) for name in names[:200])
    return AmbiguityError(Question(f"The file has several {noun}s. Which one holds the data?", choices))
