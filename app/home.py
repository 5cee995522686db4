from fastapi import APIRouter, Request, Response
from sqlalchemy import select

from app import db
from app.accounts.auth import Visitor
from app.lineups.models import Lineup
from app.studies.service import study_list
from app.web.responses import page

router = APIRouter()


@router.get("/")
def home(request: Request, user: Visitor) -> Response:
    if user is None:
        return page(request, "landing.html")
    latest = select(Lineup).where(Lineup.owner_id == user.id, Lineup.columns.is_not(None))
    with db.read() as session:
        lineups = session.scalars(latest.order_by(Lineup.created_at.desc()).limit(5)).all()
        return page(request, "home.html", studies=study_list(session, user, limit=5), lineups=lineups)


@router.get("/healthz")
def health() -> dict[str, str]:
    with db.read() as session:
        session.execute(select(1))
    return {"status": "ok"}
