"""Answers collected elsewhere, kept as a closed study."""

from pathlib import PurePath

from app import db
from app.accounts.models import User
from app.datasets.requests import about_file
from app.results.models import UploadedAnswers
from app.studies import transitions
from app.studies.models import Study, StudyKind
from app.studies.service import create_study
from lineuplab.errors import InputError
from lineuplab.inference import Responses, load_responses, score
from lineuplab.inference.spreadsheet import guard
from lineuplab.natural_order import natural_order
from lineuplab.tables import ReadOptions

MAX_BYTES = 101 * 2**20
MAX_ANSWERS = 250_000
MAX_LINEUPS = 20_000
MAX_COLUMNS = 200


def upload_answers(
    user: User,
    content: bytes,
    filename: str,
    *,
    title: str = "",
    alpha_column: str = "",
    sheet: str = "",
    encoding: str = "",
) -> Study:
    try:
        options = ReadOptions(sheet=sheet or None, encoding=encoding or None)
        responses = load_responses(content, name=filename, options=options, alpha_column=alpha_column or None)
        _check_size(responses)
        # Whatever scoring refuses is refused now, not on every page.
        score(responses)
    except InputError as error:
        raise about_file(error, "file") from None
    table = responses.as_text()
    places = {name: place for place, name in enumerate(sorted(set(table["lineup"]), key=natural_order))}
    ordered = table.sort_values("lineup", key=lambda names: names.map(places), kind="stable")
    stored = ordered.rename(columns=guard).map(guard).to_parquet(index=False)
    filename = "".join(filter(str.isprintable, PurePath(filename).name))[:200]
    title = title[:200] or PurePath(filename).stem or "Uploaded answers"
    with db.write() as session:
        study = create_study(session, user, title, kind=StudyKind.UPLOADED)
        transitions.close_unchecked(study)
        session.add(UploadedAnswers(study_id=study.id, filename=filename, answers=stored))
    return study


def _check_size(responses: Responses) -> None:
    if responses.table.empty:
        marked = f", only {responses.set_aside}" if responses.set_aside else ""
        raise InputError(f"The file holds no answers that count{marked}.")
    set_aside = len(responses.set_aside.rows) if responses.set_aside else 0
    for noun, count, most in (
        ("answers", len(responses.table) + set_aside, MAX_ANSWERS),
        ("lineups", len(responses.lineups), MAX_LINEUPS),
        ("columns", len(responses.table.columns), MAX_COLUMNS),
    ):
        if count > most:
            raise InputError(
                f"The file has {count:,} {noun}, and a study holds at most {most:,}. "
                "The command `lineuplab score` takes larger files."
            )
