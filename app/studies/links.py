"""The addresses by which witnesses come in."""

from fastapi import Request

from app.studies.models import Study
from app.web.urls import public_url


def join_url(request: Request, study: Study) -> str:
    return public_url(request, f"/join/{study.code}", k=study.link_key)


def entry_url(request: Request, study: Study) -> str:
    """With the placeholders that the study's recruiter fills in."""
    return join_url(request, study) + study.design.recruiter.entry_query()
