"""The witness's routes. They need no account and no cookie."""

from typing import Annotated

from fastapi import APIRouter, Path, Request, Response
from starlette.concurrency import run_in_threadpool

from app import db
from app.web.throttle import client_address
from app.witnesses import admission, answers, flow, identity, images, oversight
from app.witnesses.schemas import Admission, Arrival, Background, Identity, Move, NewAnswer, Receipt, Step

router = APIRouter(tags=["witnesses"], max_body_size=64 * 1024)


@router.post("/witness/{token}/answers", response_model_exclude_none=True)
async def answer(token: str, body: NewAnswer) -> Receipt:
    """Succeeds once the answer is on disk. Sending the same answer again is safe."""
    return await answers.receive(token, body)


@router.get("/witness/{token}/trial", response_model_exclude_none=True)
async def trial(token: str) -> Step:
    # A plain `def` would go to a thread a second time, to check its result.
    return await run_in_threadpool(flow.next_step, token)


@router.get("/witness/{token}/trials/{trial_id}/image", response_class=Response)
def image(token: str, trial_id: Annotated[int, Path(ge=1, lt=2**31)]) -> Response:
    return Response(images.trial_image(token, trial_id), media_type="image/png")


@router.post("/join/{code}")
async def join(request: Request, code: str, body: Arrival, k: str = "") -> Admission:
    return Admission(
        token=await admission.admit(admission.JoinRequest(code, k, client_address(request), body))
    )


@router.post("/join/{code}/move")
def move(request: Request, code: str, body: Move, k: str = "") -> Admission:
    """Continues a class or a homework on another device. The student's old token stops working."""
    return Admission(token=identity.move_here(code, k, client_address(request), body.device_code))


@router.get("/witness/{token}/identity")
def whoami(token: str) -> Identity:
    return identity.identify(token)


@router.post("/witness/{token}/background", status_code=204)
def background(token: str, body: Background) -> None:
    flow.store_background(token, body.answers)


@router.post("/witness/{token}/withdraw", status_code=204)
def withdraw(token: str) -> None:
    """Deletes this witness's answers."""
    with db.write() as session:
        oversight.withdraw(session, token)
