"""The one error that users are meant to read, and pydantic's refusals in our words."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, get_args

from pydantic import ValidationError
from pydantic_core.core_schema import ErrorType

Problem = Mapping[str, Any]
"""One of `ValidationError.errors()`."""

# For pydantic's types of error. The first pattern that fits is taken.
_WORDS = {
    "missing(_.*argument.*)?": "This is required.",
    "extra_forbidden|unexpected_.*|no_such_attribute": "There is no such option.",
    "string_too_short": "Write at least {min_length} characters.",
    "string_too_long": "Write at most {max_length} characters.",
    "too_short": "Give at least {min_length}.",
    "too_long": "Give at most {max_length}.",
    ".*_too_long|int_parsing_size": "This is too long.",
    "string_pattern_mismatch": "This is not written in the expected way.",
    "greater_than": "This must be above {gt}.",
    "greater_than_equal": "This must be at least {ge}.",
    "less_than": "This must be below {lt}.",
    "less_than_equal": "This must be at most {le}.",
    "multiple_of": "This must be a multiple of {multiple_of}.",
    "literal_error|enum": "This must be {expected}.",
    "union_tag_invalid": "There is no kind “{tag}”. Choose from {expected_tags}.",
    "union_tag_not_found": "Name its {discriminator}.",
    "json_invalid": "This is not valid JSON: {error}.",
    "int_.*": "This must be a whole number.",
    "(float|decimal)_parsing": "This must be a number, such as 2 or 0.5.",
    "(float|decimal)_type|finite_number": "This must be a number.",
    "bool_.*": "This must be true or false.",
    "string_.*": "This must be text.",
    "(list|tuple|set|frozen_set|iterable)_type": "This must be a list.",
    "(dict|mapping|model|model_attributes|dataclass)_type": "This must be a set of names with their values.",
    "date(time)?_(type|parsing|from_.*)": "This must be a date, such as 2026-01-31.",
    "url_.*": "This must be a web address, such as https://example.org.",
    ".*": "This value cannot be used here.",
}
# Where a value may have several types, pydantic names each in the path to it.
_TYPE_IN_PATH = re.compile(
    r"(function-\w+|list|dict|tuple|literal|union|is-instance|)\[.*\]|constrained-\w+|int|float|str|bool"
)


class InputError(ValueError):
    """A file, spec or request that cannot be used. The message names the cause."""

    def __init__(self, message: str, *, field: str | None = None, in_commands: str | None = None) -> None:
        """`in_commands` is the message with a command's options in it, which no page should show."""
        super().__init__(message)
        self.field = field
        self.in_commands = in_commands or message


def in_plain_words(problem: Problem) -> str:
    kind, facts = problem["type"], problem.get("ctx", {})
    if kind in ("value_error", "assertion_error") or kind not in get_args(ErrorType):
        return re.sub("^(Value error|Assertion failed), ", "", problem["msg"])
    if kind.endswith("too_short") and facts.get("min_length") == 1:
        return "This cannot be empty."
    words = next(words for pattern, words in _WORDS.items() if re.fullmatch(pattern, kind))
    return words.format_map({name: _shown(fact) for name, fact in facts.items()})


def _shown(fact: object) -> str:
    if isinstance(fact, int | float):
        return f"{fact:,.15g}"
    return re.sub(r"'([^']*)'", r"“\1”", str(fact)[:1000])


def field_at(path: Sequence[str | int]) -> str | None:
    return ".".join(str(part) for part in path if not _TYPE_IN_PATH.fullmatch(str(part))) or None


def explain(error: ValidationError | Sequence[Problem]) -> InputError:
    """Say what a pydantic model refused, in one message."""
    problems: dict[str | None, str] = {}
    for problem in (error.errors() if isinstance(error, ValidationError) else error)[:5]:
        problems.setdefault(field_at(problem["loc"]), in_plain_words(problem))
    parts = [f"{where}: {what}" if where else what for where, what in problems.items()]
    message = "; ".join([*(part.removesuffix(".") for part in parts[:-1]), parts[-1]])
    return InputError(message, field=next(iter(problems)))
