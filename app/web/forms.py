"""Reading a posted form."""

from functools import cache
from typing import Annotated, Any

from fastapi import Depends, Request
from pydantic import TypeAdapter
from starlette.datastructures import FormData

from lineuplab.errors import InputError

_adapter = cache(TypeAdapter)


async def _posted(request: Request) -> FormData:
    return await request.form()


Posted = Annotated[FormData, Depends(_posted)]
"""A route's whole form, for the readers below."""


def text_in(form: FormData, name: str) -> str:
    value = form.get(name)
    return value if isinstance(value, str) else ""


def texts_in(form: FormData, name: str) -> list[str]:
    return [value for value in form.getlist(name) if isinstance(value, str) and value]


def read_json(form: FormData, name: str, shape: Any) -> Any:
    """A hidden field that a page of ours wrote."""
    try:
        return _adapter(shape).validate_json(text_in(form, name))
    except ValueError:
        raise InputError("This form is incomplete. Load the page again.") from None


def picked(text: str, panels: int) -> int | None:
    """The panel that someone picked before a reveal, if they did."""
    return next((panel for panel in range(1, panels + 1) if str(panel) == text), None)
