"""Arrivals at a study. A hall that joins all at once shares its transactions."""

from collections import defaultdict
from dataclasses import dataclass

from starlette.concurrency import run_in_threadpool

from app import db
from app.batching import Batcher
from app.errors import NotFound
from app.studies.access import lock_study
from app.studies.models import Study
from app.witnesses import codes, joining
from app.witnesses.schemas import Arrival
from lineuplab.errors import InputError


@dataclass(frozen=True)
class JoinRequest:
    code: str
    link_key: str
    address: str
    arrival: Arrival


async def admit(request: JoinRequest) -> str:
    """The witness's token, once they are on disk."""
    outcome = await _batcher.submit(request)
    if isinstance(outcome, InputError):
        raise outcome
    if isinstance(outcome, Study):
        return await run_in_threadpool(_admit_alone, outcome.id, request.arrival)
    return outcome


def _admit_alone(study_id: str, arrival: Arrival) -> str:
    with db.write() as session:
        study = lock_study(session, study_id)
        if study is None:
            raise NotFound("This study has been deleted.")
        return joining.join(session, study, arrival)


def _admit_together(requests: list[JoinRequest]) -> list[str | InputError | Study]:
    """For each: a token, a refusal, or the study to join alone, since allocation may have to be undone."""
    with db.read() as session:
        studies = {code: codes.find_study(session, code) for code in {request.code for request in requests}}
    outcomes: dict[int, str | InputError | Study] = {}
    students = defaultdict(list)
    for place, request in enumerate(requests):
        try:
            study = codes.unless_guessing(
                studies[request.code], request.code, request.address, request.link_key
            )
        except InputError as refusal:
            outcomes[place] = refusal
            continue
        outcomes[place] = study
        if study.kind.has_stages:
            students[study.id].append(place)
    for study_id, places in students.items():
        with db.write() as session:
            held = lock_study(session, study_id)
            if held is None:
                continue
            for place in places:
                try:
                    # A class refuses before it writes, so one refusal undoes nothing.
                    outcomes[place] = joining.join(session, held, requests[place].arrival)
                except InputError as refusal:
                    outcomes[place] = refusal
    return [outcomes[place] for place in range(len(requests))]


_batcher = Batcher(_admit_together, most=50)
