from fastapi import APIRouter

from app import db
from app.accounts.auth import Researcher
from app.builder import upkeep
from app.lineups.api import LineupState, state_of
from app.lineups.service import get_lineup

router = APIRouter(prefix="/lineups", tags=["lineups"])


@router.patch("/{lineup_id}")
def change_lineup(user: Researcher, lineup_id: str, changes: upkeep.Changes) -> LineupState:
    """Possible until a study that uses the lineup opens."""
    with db.write() as session:
        lineup = get_lineup(session, user, lineup_id)
        upkeep.change(session, lineup, changes)
        return state_of(lineup)


@router.delete("/{lineup_id}", status_code=204)
def delete_lineup(user: Researcher, lineup_id: str) -> None:
    """Possible unless the lineup is in a study."""
    with db.write() as session:
        upkeep.delete_lineups(session, user, [get_lineup(session, user, lineup_id).id])
