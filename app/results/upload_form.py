"""The form that uploads answers, which the page and the API share."""

from typing import Annotated

from fastapi import Depends, Form, UploadFile

from app.accounts.auth import Researcher
from app.results.uploads import upload_answers
from app.studies.models import Study
from app.web.text import Line


def _uploaded_study(
    user: Researcher,
    file: UploadFile,
    title: Annotated[Line, Form()] = "",
    alpha_column: Annotated[Line, Form()] = "",
    sheet: Annotated[Line, Form()] = "",
    encoding: Annotated[Line, Form()] = "",
) -> Study:
    content, filename = file.file.read(), file.filename or "answers.csv"
    return upload_answers(
        user, content, filename, title=title, alpha_column=alpha_column, sheet=sheet, encoding=encoding
    )


UploadedStudy = Annotated[Study, Depends(_uploaded_study)]
