"""The witness's pages. Fetching them stores nothing."""

from fastapi import APIRouter, Request, Response

from app import db
from app.accounts.auth import Visitor
from app.studies.access import can_edit
from app.web.middleware import WITNESS_PAGE_HEADERS
from app.web.responses import page, redirect
from app.web.throttle import client_address
from app.web.urls import url
from app.witnesses import codes
from app.witnesses.rendering import witness_page
from lineuplab.errors import InputError

router = APIRouter()


def _frameable(response: Response) -> Response:
    response.headers.update(WITNESS_PAGE_HEADERS)
    return response


def _ask_for_code(request: Request, code: str = "", error: InputError | None = None) -> Response:
    status = getattr(error, "status", 422) if error else 200
    return _frameable(page(request, "witnesses/code.html", status=status, code=code, error=error))


@router.get("/join")
def code_page(request: Request, code: str = "") -> Response:
    if not code.strip():
        return _ask_for_code(request)
    try:
        with db.read() as session:
            study = codes.study_by_code(session, code, client_address(request))
    except InputError as error:
        return _ask_for_code(request, code, error)
    return _frameable(redirect(f"/join/{study.code}", k=study.link_key))


@router.get("/join/{code}")
def join_page(request: Request, user: Visitor, code: str, k: str = "") -> Response:
    try:
        with db.read() as session:
            study = codes.study_by_code(session, code, client_address(request), k)
            # Nothing in a recruiter's link marks its preview, but the researcher who follows it is signed in.
            is_recruited = study.kind.allocates and study.design.recruiter.parameter
            is_preview = is_recruited and user and can_edit(session, user, study)
    except InputError as error:
        return _ask_for_code(request, code, error)
    if is_preview:
        preview_url = url(f"/api/v1/studies/{study.id}/preview")
        return witness_page(request, study, join_url=preview_url, preview=True, by_link=True)
    return _frameable(
        witness_page(request, study, join_url=url(f"/api/v1/join/{study.code}", k=study.link_key))
    )
