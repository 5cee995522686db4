from collections.abc import Sequence
from typing import Any

from lineuplab.errors import InputError
from lineuplab.wording import plural


class ProblemsError(InputError):
    """Everything that stands in the way of an import, so that it can all be mended at once."""

    def __init__(self, problems: Sequence[str]) -> None:
        self.problems = list(dict.fromkeys(problems))
        heading = f"Nothing was imported, because of {plural(len(self.problems), 'problem')}:"
        super().__init__("\n".join([heading, *self.problems]))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.problems,)
