"""An entry is closed to visitors while witnesses are shown its real data, which they could look up there."""

from collections.abc import Iterable
from datetime import timedelta
from functools import cache

from sqlalchemy import select

from app import db
from app.gallery.entries import ENTRIES
from app.lineups.models import Lineup
from app.lineups.recipes import recipe_data
from app.lineups.same_data import data_key
from app.orm import now
from app.studies.models import RUNNING, Study, StudyKind, StudyLineup
from app.studies.stages import Stage

LONGEST_CLASS = timedelta(hours=12)


@cache
def key_of(slug: str) -> str | None:
    """The `data_key` of an entry's real panel, if it has one."""
    spec = ENTRIES[slug].spec
    if spec.rorschach:
        return None
    data = recipe_data(slug)
    core = spec.null.core_columns(spec.plot, [column["name"] for column in data["columns"]])
    return data_key(data["origin"], core)


def keys_under_study() -> set[str]:
    in_session = (Study.stage != Stage.FINISHED) & (Study.opened_at > now() - LONGEST_CLASS)
    shown = (
        select(Lineup.data_key, Lineup.core_key, Lineup.columns_key)
        .join(StudyLineup)
        .join(Study)
        .where(Study.status.in_(RUNNING), (Study.kind != StudyKind.CLASS) | in_session, ~Lineup.rorschach)
    )
    with db.read() as session:
        return {key for keys in session.execute(shown.distinct()) for key in keys if key}


def closed_among(slugs: Iterable[str]) -> set[str]:
    keys = keys_under_study()
    return {slug for slug in slugs if keys and key_of(slug) in keys}
