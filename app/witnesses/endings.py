"""How a witness's part ends, and what they are then told."""

from sqlalchemy.orm import Session

from app.orm import now
from app.studies.endings import EndingKind
from app.studies.models import Study
from app.web.text import markdown
from app.witnesses import allocation
from app.witnesses.models import Witness
from app.witnesses.schemas import Ending


def describe(
    study: Study, kind: EndingKind, external_id: str | None = None, *, preview: bool = False
) -> Ending:
    design = study.design
    message = design.all_texts[kind]
    message = message.replace("{width}", str(design.min_width)).replace("{height}", str(design.min_height))
    exit = design.recruiter.exit_for(kind, external_id)
    return Ending(
        kind=kind,
        message=message,
        debrief_html=markdown(design.debrief) if kind == EndingKind.COMPLETED else "",
        code=exit.code,
        redirect_url="" if preview and study.design.recruiter.kind == "sona" else exit.url,
    )


def end(session: Session, study: Study, witness: Witness, kind: EndingKind) -> None:
    witness.ending, witness.ended_at, witness.holding = kind, now(), False
    if study.kind.allocates:
        allocation.update_coverage(session, witness)
