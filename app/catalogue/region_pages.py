"""Correcting where the panels of an imported image can be clicked."""

from dataclasses import asdict
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from pydantic import TypeAdapter

from app import db
from app.accounts.auth import Researcher
from app.catalogue.regions import grid_of, move_regions
from app.lineups.service import get_lineup
from app.web.responses import page, redirect
from app.web.urls import url
from lineuplab.images.regions import WIDEST_MARGIN, Margins

router = APIRouter(prefix="/lineups/{lineup_id}/regions")


@router.get("")
def regions_page(request: Request, user: Researcher, lineup_id: str) -> Response:
    with db.read() as session:
        lineup = get_lineup(session, user, lineup_id)
    rows, columns = grid_of(lineup)
    draft = {
        "number": 1,
        "is_unclear": False,
        "src": url(f"/api/v1/lineups/{lineup.id}/image"),
        "margins": asdict(Margins.around(lineup.regions or [])),
        "rows": rows,
        "columns": columns,
        **{name: getattr(lineup, name) for name in ("title", "panels", "factors")},
    }
    return page(request, "catalogue/regions.html", lineup=lineup, draft=draft, widest_margin=WIDEST_MARGIN)


@router.post("")
def save_regions(user: Researcher, lineup_id: str, margins: Annotated[str, Form()] = "{}") -> Response:
    with db.write() as session:
        lineup = get_lineup(session, user, lineup_id)
        for moved in TypeAdapter(dict[int, Margins]).validate_json(margins).values():
            move_regions(session, lineup, moved)
    return redirect(f"/lineups/{lineup_id}", notice="Saved.")
