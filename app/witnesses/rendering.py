"""The page in which a witness, or a researcher's preview, takes part."""

from fastapi import Request, Response

from app.studies.models import Study
from app.web.responses import page
from app.web.urls import url
from app.witnesses import joining
from lineuplab.errors import InputError


def witness_page(request: Request, study: Study, *, join_url: str, preview: bool = False) -> Response:
    design = study.design
    # Recruiters and course sites do not always keep a parameter's case.
    parameters = {name.lower(): value.strip() for name, value in request.query_params.items()}
    external_id = parameters.get(design.recruiter.parameter.lower()) if design.recruiter.parameter else None
    config = {
        "study": study.code,
        "live": study.kind.has_stages,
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
