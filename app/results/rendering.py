"""The frame that every page of a study's results shares."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from fastapi import Request, Response
from sqlalchemy.orm import Session

from app import db
from app.accounts.models import User
from app.results import views
from app.results.service import Results, study_results
from app.studies.access import get_study
from app.studies.rendering import study_page


@contextmanager
def results_pages(
    request: Request, user: User, study_id: str, *, detailed: bool = False
) -> Iterator[tuple[Session, Results, Callable[..., Response]]]:
    """A study's results, and a function that renders one of their pages."""
    with db.read() as session:
        results = study_results(session, get_study(session, user, study_id), detailed=detailed)

        def render(name: str, **context: Any) -> Response:
            context |= views.TEMPLATE_HELPERS | {"results": results}
            return study_page(request, session, results.study, f"results/{name}.html", **context)

        yield session, results, render
