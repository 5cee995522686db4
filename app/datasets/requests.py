"""What the routes that take a file of data, or name a data set, have in common."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from typing import Annotated

from fastapi import Depends, Form

from app import db
from app.accounts.auth import Researcher
from app.datasets.models import Dataset
from app.datasets.service import get_dataset
from app.errors import Refusal
from app.web.text import Line
from lineuplab.errors import InputError
from lineuplab.tables import AmbiguityError
from lineuplab.tables.limits import MAX_BYTES

MAX_TABLE_BODY_BYTES = MAX_BYTES + 2**20


def _own_dataset(user: Researcher, dataset_id: str) -> Dataset:
    with db.read() as session:
        return get_dataset(session, user, dataset_id)


OwnDataset = Annotated[Dataset, Depends(_own_dataset)]
Encoding = Annotated[Line | None, Form(description="Such as cp1250, where the file leaves it open.")]
OptionsField = Annotated[str, Form(description="How to read the file: a ReadOptions object as JSON.")]


class Ambiguous(Refusal):
    status = 422


@contextmanager
def questions_as_refusals() -> Iterator[None]:
    """A program gets the choices, each with the options that settle it."""
    try:
        yield
    except AmbiguityError as error:
        raise Ambiguous(
            f"{error.question.text} Send the options of one of the choices.",
            field="options",
            choices=[asdict(choice) for choice in error.question.choices],
        ) from None


def about_file(error: InputError, field: str) -> InputError:
    """The error, for the field of its file. A question of encoding goes to the field that answers it."""
    if isinstance(error, AmbiguityError):
        choices = error.question.choices
        if (option := next(iter(choices[0].options))).endswith("encoding"):
            asked = {"question": error.question.text, "choices": [asdict(choice) for choice in choices]}
            return Ambiguous(str(error), field=option, **asked)
    return InputError(str(error), field=field)
