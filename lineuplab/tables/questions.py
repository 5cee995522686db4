"""What a file leaves open, in a form that a page can ask and a command can print."""

import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from lineuplab.errors import InputError
from lineuplab.tables.options import MARK_NAMES


@dataclass(frozen=True)
class Choice:
    """One answer. `ReadOptions.updated(choice.options)` applies it."""

    label: str
    options: dict[str, Any]

    @property
    def flags(self) -> str:
        return " ".join(self._flags())

    def _flags(self) -> Iterator[str]:
        for key, value in self.options.items():
            if key == "types":
                yield from (f"--type {shlex.quote(f'{name}={kind}')}" for name, kind in value.items())
            elif key == "spellings_in":
                yield from (f"--spellings {shlex.quote(f'{name}={to}')}" for name, to in value.items())
            else:
                word = MARK_NAMES[value] if key == "decimal" else str(value)
                yield f"--{key.replace('_', '-')} {shlex.quote(word)}"


@dataclass(frozen=True)
class Question:
    text: str
    choices: tuple[Choice, ...]
    column: str | None = None
    # Stray cells, unlike an ambiguity, leave a column that is right as labels.
    about_strays: bool = False

    def is_settled_by(self, option: str) -> bool:
        return option in self.choices[0].options

    def reworded(self, text: str, option: str) -> "Question":
        """For one of several files, each of which has an option of its own."""
        choices = (
            Choice(choice.label, {option: next(iter(choice.options.values()))}) for choice in self.choices
        )
        return Question(text, tuple(choices))


class AmbiguityError(InputError):
    """The file can be read in more than one way."""

    def __init__(self, question: Question) -> None:
        choices = question.choices[:20]
        labels = "; ".join(choice.label for choice in choices)
        flags = "; ".join(f"{choice.flags} ({choice.label})" for choice in choices)
        super().__init__(
            f"{question.text} The choices are: {labels}.", in_commands=f"{question.text} Choose one: {flags}."
        )
        self.add_note(f"Give ReadOptions one of: {'; '.join(str(choice.options) for choice in choices)}")
        self.question = question

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.question,)


def quoted(value: object, limit: int = 60) -> str:
    """A user's text for a message: short, on one line, and with no terminal codes."""
    text = "".join(letter if letter.isprintable() else " " for letter in str(value)[: limit + 1])
    return f'"{text[:limit]}…"' if len(text) > limit else f'"{text}"'


def all_quoted(names: Iterable[str]) -> str:
    return ", ".join(map(quoted, names))
