"""The page in which a witness, or a researcher's preview, takes part."""

from fastapi import Request, Response
from sqlalchemy.orm import object_session

from app import db
from app.studies.models import Study
from app.web.responses import page, templates
from app.web.urls import url
from app.witnesses import endings, joining, places
from lineuplab.errors import InputError


def _room_in(study: Study) -> places.Room:
    session = object_session(study)
    assert session
    return places.room_in(session, study)


# For a study's overview, whose own package cannot see witnesses.
templates().globals["room_in"] = _room_in


def witness_page(
    request: Request, study: Study, *, join_url: str, preview: bool = False, by_link: bool = False
) -> Response:
    """`by_link` marks a preview that came by the witnesses' own link, which is checked as theirs is."""
    design = study.design
    # Recruiters and course sites do not always keep a parameter's case.
    parameters = {name.lower(): value.strip() for name, value in request.query_params.items()}
    external_id = parameters.get(design.recruiter.parameter.lower()) if design.recruiter.parameter else None
    link_problem = turned_away = None
    try:
        if by_link or not preview:
            joining.check_external_id(study, external_id)
    except InputError as error:
        link_problem = str(error)
    if not (preview or link_problem):
        with db.read() as session:
            if kind := joining.ending_before_consent(session, study, external_id):
                turned_away = endings.describe(study, kind, external_id).model_dump()
    config = {
        "study": study.code,
        "version": study.version,
        "live": study.kind.has_stages,
        "preview": preview,
        "join_url": join_url,
        "move_url": url(f"/api/v1/join/{study.code}/move", k=study.link_key),
        "api_url": url("/api/v1/witness/"),
        "external_id": external_id,
        "resume_key": parameters.get(design.recruiter.resume_parameter.lower()) or None,
        "turned_away": turned_away,
        "texts": design.all_texts,
        **design.model_dump(include={"allow_cannot_tell", "reasons", "ask_comment", "confidence"}),
    }
    context = {"config": config, "texts": design.all_texts, "link_problem": link_problem, "by_link": by_link}
    return page(request, "witnesses/study.html", status=200, study=study, **context)
