import contextlib
from collections.abc import Iterator
from dataclasses import asdict
from typing import Annotated, Any

from fastapi import APIRouter, Form, UploadFile
from pydantic import BaseModel, ConfigDict, Field

from app import db
from app.accounts.auth import Researcher
from app.datasets import service
from app.errors import Refusal
from lineuplab.tables import AmbiguityError, Column, Reading, ReadOptions
from lineuplab.tables.limits import MAX_BYTES

router = APIRouter(prefix="/datasets", tags=["data sets"])

MAX_BODY_BYTES = MAX_BYTES + 2**20
OptionsField = Annotated[str, Form(description="How to read the file: a ReadOptions object as JSON.")]


class Ambiguous(Refusal):
    status = 422


class DatasetSummary(BaseModel):
    model_config = ConfigDict(from_attributes=True)

    id: str
    name: str
    rows: int


class DatasetState(DatasetSummary):
    columns: list[Column]
    reading: Reading | None
    options: dict[str, Any] = Field(description="The corrections in force.")


@contextlib.contextmanager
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


@router.post("", status_code=201, max_body_size=MAX_BODY_BYTES)
def upload_dataset(user: Researcher, file: UploadFile, options: OptionsField = "{}") -> DatasetState:
    """An ambiguous file is refused with `choices`."""
    with questions_as_refusals():
        dataset = service.dataset_from_file(
            user.id,
            service.plain_filename(file.filename),
            file.file.read(),
            ReadOptions.model_validate_json(options),
        )
    with db.write() as session:
        session.add(dataset)
    return DatasetState.model_validate(dataset)


@router.get("")
def list_datasets(user: Researcher) -> list[DatasetSummary]:
    with db.read() as session:
        return [DatasetSummary.model_validate(dataset) for dataset in service.datasets_of(session, user)]


@router.get("/{dataset_id}")
def dataset_state(user: Researcher, dataset_id: str) -> DatasetState:
    with db.read() as session:
        return DatasetState.model_validate(service.get_dataset(session, user, dataset_id))


@router.put("/{dataset_id}/options")
def correct_dataset(user: Researcher, dataset_id: str, options: ReadOptions) -> DatasetState:
    """Read the file again with these options in place of the old. Lineups already built do not change."""
    with db.read() as session:
        dataset = service.get_dataset(session, user, dataset_id)
    with questions_as_refusals():
        service.correct(dataset, options)
    return dataset_state(user, dataset_id)


@router.delete("/{dataset_id}", status_code=204)
def delete_dataset(user: Researcher, dataset_id: str) -> None:
    """Its lineups remain."""
    with db.write() as session:
        session.delete(service.get_dataset(session, user, dataset_id))
