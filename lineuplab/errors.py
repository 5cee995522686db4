"""The one error that users are meant to read."""

from pydantic import ValidationError


class InputError(ValueError):
    """A file, spec or request that cannot be used. The message names the cause."""

    def __init__(self, message: str, *, field: str | None = None) -> None:
        super().__init__(message)
        self.field = field


def explain(error: ValidationError) -> InputError:
    """Say what a pydantic model refused, in one message."""
    problems = [
        (".".join(map(str, problem["loc"])), problem["msg"].removeprefix("Value error, "))
        for problem in error.errors()[:5]
    ]
    message = "; ".join(f"{where}: {what}" if where else what for where, what in problems)
    return InputError(message, field=problems[0][0] or None)
