from fastapi import APIRouter, Request, Response
from fastapi.sse import EventSourceResponse
from pydantic import BaseModel, Field

from app import db
from app.accounts.auth import Researcher
from app.classroom import hub, scenes, stages
from app.studies.access import get_study

router = APIRouter(tags=["classes"], lifespan=hub.lifespan)


class StageChange(BaseModel):
    stage: stages.Move = Field(description="`next` starts the next lineup, or ends the class after the last.")
    version: int | None = Field(None, description="The version that you saw. If the class has moved on: 409.")


class StageState(BaseModel):
    stage: str = Field(description="lobby, voting, votes, revealed or finished")
    number: int = Field(description="The lineup that the class is on, from 1.")
    version: int


# Not a generator route: a refusal must come before the stream, and one heartbeat serves every stream.
@router.get(
    "/witness/{token}/events",
    response_class=Response,
    responses={200: {"content": {EventSourceResponse.media_type: {}}}},
)
def events(request: Request, token: str) -> Response:
    """The present stage of a class, then one event at each change of stage, until the class ends."""
    stream = request.state.hub.events(scenes.find_seat(token))
    return EventSourceResponse(stream, headers={"X-Accel-Buffering": "no"})


@router.post("/studies/{study_id}/stage")
def change_stage(user: Researcher, study_id: str, body: StageChange) -> StageState:
    with db.write() as session:
        study = get_study(session, user, study_id, "editor", lock=True)
        stages.move(session, user, study, body.stage, body.version)
    return StageState(stage=study.stage, number=study.stage_sequence, version=study.stage_version)
