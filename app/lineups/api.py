from fastapi import APIRouter
from pydantic import BaseModel

from app import db
from app.accounts.auth import Researcher
from app.datasets.service import get_dataset
from app.lineups import service
from lineuplab.spec import Spec

router = APIRouter(tags=["lineups"])


class NewLineup(BaseModel):
    dataset_id: str
    spec: Spec


@router.post("/lineups", status_code=201)
def create_lineup(user: Researcher, body: NewLineup) -> dict[str, str]:
    with db.write() as session:
        return {
            "id": service.create_lineup(session, get_dataset(session, user, body.dataset_id), body.spec).id
        }


@router.get("/lineups/{lineup_id}")
def lineup_state(user: Researcher, lineup_id: str) -> dict[str, str]:
    with db.read() as session:
        return {"id": lineup_id, "status": service.get_lineup(session, user, lineup_id).status}


@router.post("/lineups/{lineup_id}/reveal")
def reveal_lineup(user: Researcher, lineup_id: str) -> dict[str, int | None]:
    with db.write() as session:
        return {"position": service.reveal(session, user, service.get_lineup(session, user, lineup_id))}
