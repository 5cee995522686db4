from fastapi import APIRouter
from pydantic import BaseModel, ConfigDict, Field

from app import db
from app.accounts.auth import Researcher
from app.builder import bulk
from app.datasets.service import get_dataset
from app.lineups import listing, service
from app.lineups.factors import Factors
from app.lineups.schemas import LineupState, state_of
from app.web.text import Line, Prose

router = APIRouter(prefix="/lineups", tags=["lineups"])


class NewLineup(BaseModel):
    model_config = ConfigDict(extra="forbid")

    dataset_id: str
    spec: bulk.AskedSpec
    title: Line = ""
    question: Line = ""
    explanation: Prose = Field("", description="Shown only after a reveal.")
    factors: Factors = {}


@router.post("", status_code=201)
def create_lineup(user: Researcher, body: NewLineup) -> LineupState:
    """The lineup is built in the background: ask for its state until it is no longer `building`."""
    details = body.model_dump(exclude={"dataset_id", "spec"})
    with db.write() as session:
        dataset = get_dataset(session, user, body.dataset_id)
        return state_of(service.create_lineup(session, dataset, body.spec, **details))


@router.post("/bulk", status_code=201)
def create_batch(user: Researcher, order: bulk.Order) -> listing.BatchState:
    """A lineup for every data set, design and set of decoys. If one is refused, none is stored."""
    return batch_state(user, bulk.place_order(user, order))


@router.get("/bulk/{batch_id}")
def batch_state(user: Researcher, batch_id: str) -> listing.BatchState:
    with db.read() as session:
        return listing.batch_state(session, user, batch_id)[0]
