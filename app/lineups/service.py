import io
import json
import secrets
from collections.abc import Iterable
from typing import Any

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from app import db
from app.accounts import audit
from app.accounts.models import User
from app.datasets.models import Dataset
from app.datasets.service import load_frame
from app.errors import Conflict, NotFound
from app.jobs import service as jobs
from app.lineups.models import Lineup, Reveal
from app.orm import digest
from lineuplab.spec import Spec, parse_spec

TILE_PX = 480


def data_key(fingerprint: str, columns: Iterable[str]) -> str:
    return "d" + digest(json.dumps([fingerprint, sorted(set(columns))]))[:15]


def create_lineup(
    session: Session, dataset: Dataset, spec: Spec, *, title: str = "", **details: Any
) -> Lineup:
    """Record a lineup, to be built by a job once the transaction commits."""
    columns = spec.columns([column["name"] for column in dataset.columns])
    lineup = Lineup(
        owner_id=dataset.owner_id,
        dataset_id=dataset.id,
        title=title or f"{dataset.name}: {', '.join(columns)}"[:200],
        spec=spec.model_dump(mode="json"),
        seed=str(secrets.randbits(128)),
        data_key=data_key(dataset.fingerprint, columns),
        panels=spec.panels,
        rorschach=spec.rorschach,
        **details,
    )
    session.add(lineup)
    session.flush()
    lineup.job = jobs.submit(session, build, owner_id=dataset.owner_id, lineup_id=lineup.id)
    return lineup


@jobs.task
def build(progress: jobs.Progress, lineup_id: str) -> None:
    from lineuplab.protocol import lineup as draw_lineup

    with db.read() as session:
        stored = session.get(Lineup, lineup_id)
    if stored is None or stored.ready:
        return
    spec = parse_spec(stored.spec or {})
    result = draw_lineup(
        load_frame(stored.dataset_id or ""),
        spec.null,
        spec.plot,
        panels=spec.panels,
        seed=int(stored.seed or 0),
        rorschach=spec.rorschach,
        context=spec.context,
        progress=lambda done: progress(done / 2),
    )
    sheet = result.sheet(TILE_PX, progress=lambda done: progress(0.5 + done / 2))
    panel_data = io.BytesIO()
    result.panel_data().to_parquet(panel_data, index=False)
    built = update(Lineup).values(
        ready=True,
        position=result.reveal(),
        columns=sheet.columns,
        image=sheet.png(),
        explained_image=None if spec.rorschach else result.explained_png(),
        panel_data=panel_data.getvalue(),
        hypothesis=result.hypothesis,
        notes=list(result.notes),
    )
    with db.transaction() as connection:
        connection.execute(built.where(Lineup.id == lineup_id, ~Lineup.ready))


def get_lineup(session: Session, user: User, lineup_id: str) -> Lineup:
    lineup = session.get(Lineup, lineup_id)
    if lineup is None or lineup.owner_id != user.id:
        raise NotFound("You have no such lineup.")
    return lineup


def image_of(session: Session, lineup_id: str) -> bytes:
    image = session.scalar(select(Lineup.image).where(Lineup.id == lineup_id))
    if image is None:
        raise NotFound("This lineup has no image.")
    return image


def is_revealed(session: Session, user: User, lineup: Lineup) -> bool:
    return session.get(Reveal, (lineup.id, user.id)) is not None


def reveal(session: Session, user: User, lineup: Lineup, *, study_id: str | None = None) -> int | None:
    """The caller has checked that `user` may see this lineup."""
    if not lineup.ready:
        raise Conflict("This lineup has not been built, so there is nothing to reveal.")
    if not is_revealed(session, user, lineup):
        session.add(Reveal(lineup_id=lineup.id, user_id=user.id))
        audit.record(session, user, "reveal", f"Lineup {lineup.id}", study_id=study_id)
    return lineup.position
