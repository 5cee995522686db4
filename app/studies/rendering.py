"""The frame that every page of a study shares."""

from typing import Any

from fastapi import Request, Response
from sqlalchemy.orm import Session

from app.studies.access import access_of
from app.studies.models import Study
from app.web.responses import page


def study_page(request: Request, session: Session, study: Study, template: str, **context: Any) -> Response:
    """Render a template that extends studies/base.html."""
    access = access_of(session, request.state.user, study)
    return page(request, template, study=study, access=access, can_edit=access != "viewer", **context)
