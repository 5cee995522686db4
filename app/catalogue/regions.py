"""Correcting where the panels of an imported image can be clicked."""

from sqlalchemy.orm import Session

from app.catalogue.changes import studies_using
from app.errors import Conflict
from app.lineups.models import Lineup
from lineuplab.images.regions import Margins


def grid_of(lineup: Lineup) -> tuple[int, int]:
    if not (lineup.regions and lineup.columns):
        raise Conflict("Only a whole lineup that was imported as one image has click regions.")
    return -(-lineup.panels // lineup.columns), lineup.columns


def move_regions(session: Session, lineup: Lineup, margins: Margins) -> None:
    if not all(study.is_draft for study in studies_using(session, lineup, lock=True)):
        raise Conflict("A study that uses this lineup has been opened, so its click regions must stay.")
    lineup.regions = margins.regions(*grid_of(lineup), lineup.panels)
