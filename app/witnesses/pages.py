"""The witness's pages. Fetching them stores nothing."""

from fastapi import APIRouter, Request, Response

from app import db
from app.studies.models import Study
from app.web.middleware import WITNESS_PAGE_HEADERS
from app.web.responses import page, redirect
from app.web.throttle import client_address
from app.web.urls import url
from app.witnesses import codes, joining
from lineuplab.errors import InputError

router = APIRouter()


def _frameable(response: Response) -> Response:
    response.headers.update(WITNESS_PAGE_HEADERS)
    return response


def _ask_for_code(request: Request, code: str = "", error: InputError | None = None) -> Response:
    status = getattr(error, "status", 422) if error else 200
    return _frameable(page(request, "witnesses/code.html", status=status, code=code, error=error))


def witness_page(request: Request, study: Study, *, join_url: str, preview: bool = False) -> Response:
    design = study.design
    # Recruiters and course sites do not always keep a parameter's case.
    parameters = {name.lower(): value.strip() for name, value in request.query_params.items()}
    external_id = parameters.get(design.recruiter.parameter.lower()) if design.recruiter.parameter else None
    config = {
        "study": study.code,
        "live": study.live,
        "preview": preview,
        "join_url": join_url,
        "api_url": url("/api/v1/witness/"),
        "external_id": external_id,
        "resume_key": parameters.get(design.recruiter.resume_parameter.lower()) or None,
        "texts": design.all_texts,
        **design.model_dump(include={"allow_cannot_tell", "reasons", "ask_comment", "confidence"}),
    }
    link_problem = None
    try:
        if not preview:
            joining.check_external_id(study, external_id)
    except InputError as error:
        link_problem = str(error)
    context = {"study": study, "config": config, "texts": design.all_texts, "link_problem": link_problem}
    return page(request, "witnesses/study.html", status=200, **context)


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
def study_page(request: Request, code: str, k: str = "") -> Response:
    try:
        with db.read() as session:
            study = codes.study_by_code(session, code, client_address(request), k)
    except InputError as error:
        return _ask_for_code(request, code, error)
    return _frameable(
        witness_page(request, study, join_url=url(f"/api/v1/join/{study.code}", k=study.link_key))
    )
