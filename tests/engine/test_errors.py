from typing import Annotated

import pytest
from pydantic import BaseModel, Field, ValidationError
from pydantic_core._pydantic_core import list_all_errors

from lineuplab.errors import explain, in_plain_words


def test_no_type_of_error_keeps_pydantics_words():
    for error in list_all_errors():
        if error["type"] not in ("value_error", "assertion_error"):
            message = error["example_message_python"]
            words = in_plain_words(
                {"type": error["type"], "msg": message, "ctx": error["example_context"] or {}}
            )
            assert (words.endswith("."), "should" in words, message in words) == (True, False, False), words


def test_a_refusal_names_each_field_once_and_no_type():
    class Form(BaseModel):
        title: Annotated[str, Field(min_length=1)]
        size: Annotated[int, Field(le=5000)] | list[int]

    with pytest.raises(ValidationError) as caught:
        Form(title="", size=6000)
    error = explain(caught.value)
    assert (str(error), error.field) == (
        "title: This cannot be empty; size: This must be at most 5,000.",
        "title",
    )
