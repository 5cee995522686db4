"""The frame that every page of a study shares."""

from typing import Any

from fastapi import Request, Response
from sqlalchemy.orm import Session

from app.studies.access import can_edit
from app.studies.models import Study
from app.web.responses import page


def study_page(request: Request, session: Session, study: Study, template: str, **context: Any) -> Response:
    """Render a template that extends studies/base.html."""
    user = request.state.user
    rights = {"can_edit": can_edit(session, user, study), "is_owner": study.owner_id == user.id}
    return page(request, template, study=study, **rights, **context)
