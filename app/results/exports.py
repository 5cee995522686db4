"""Tidy CSV of answers, witnesses and lineups, with a codebook."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import chain, islice
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from app import db
from app.results import answers, codebook
from app.results.service import Results
from app.studies.models import Study
from app.studies.service import lineups_of
from app.witnesses.models import COUNTS, Answer, Trial, Witness
from lineuplab.inference.responses import KNOWN
from lineuplab.inference.spreadsheet import guard, unguard

Rows = Iterator[Sequence[object]]

_BATCH = 2000
_FROM_THE_DATABASE = (
    *(Trial.lineup_id, Trial.kind, Trial.sequence, Trial.panel_order, Trial.instructed_panel),
    *(Witness.label, Witness.preview, Witness.excluded_by),
    *(Answer.picks, Answer.screen_picks, Answer.reasons, Answer.comment, Answer.confidence, Answer.seconds),
    *(Answer.hidden_seconds, Answer.viewport_width, Answer.viewport_height, Answer.created_at),
)


def as_csv(rows: Iterable[Iterable[object]]) -> Iterator[bytes]:
    remaining = iter(rows)
    while batch := list(islice(remaining, _BATCH)):
        text = io.StringIO()
        csv.writer(text).writerows(
            [guard(cell) if type(cell) is str else cell for cell in row] for row in batch
        )
        yield text.getvalue().encode()


def answer_rows(study: Study, *, everything: bool = False) -> Rows:
    """The header, then the answers that count; with `everything`, the others too, marked."""
    with db.read() as session:
        if study.uploaded:
            yield from _uploaded_rows(session, study)
            return
        lineups = {entry.lineup_id: entry.lineup for entry in lineups_of(session, study)}
        factors = answers.factor_columns(list(lineups.values()))
        yield [*codebook.ANSWERS, *factors]
        query = answers.in_study_order(answers.answers_of(study, *_FROM_THE_DATABASE))
        query = query if everything else query.where(COUNTS)
        for row in session.connection().execute(query.execution_options(yield_per=_BATCH)):
            lineup = lineups[row.lineup_id]
            real = lineup.position
            yield (
                *(lineup.id, row.label, _spaced(row.picks), real, lineup.panels),
                *(lineup.data_key, lineup.pool_key, study.alpha),
                *(int(row.kind == "practice"), int(row.kind in ("check", "easy"))),
                *(int(row.preview), int(row.excluded_by is not None)),
                *(real and int(real in row.picks), row.sequence, _spaced(row.screen_picks)),
                row.panel_order.index(real) + 1 if real and row.panel_order else real,
                *(_spaced(row.panel_order), row.instructed_panel, "|".join(row.reasons or ()), row.comment),
                *(row.confidence, row.seconds, row.hidden_seconds, row.viewport_width, row.viewport_height),
                _moment(row.created_at),
                *(levels[lineup.id] for levels in factors.values()),
            )


def _uploaded_rows(session: Session, study: Study) -> Rows:
    table = answers.uploaded_table(session, study)
    if study.alpha is not None:
        table["fixed_alpha"] = str(study.alpha)
    columns = [table[name].tolist() for name in table]
    for row in chain([table.columns], zip(*columns, strict=True)):
        yield [unguard(cell) for cell in row]


def anonymous_upload_rows(results: Results) -> Rows:
    """An uploaded file may name witnesses by their recruiter's ids, in any column of its own."""
    table = results.responses.as_text()
    table = table[[name for name in table if name in KNOWN or name in results.factors]]
    table = table.assign(witness=table["witness"].map(_pseudonyms(results)))
    if results.study.alpha is not None:
        table["fixed_alpha"] = results.study.alpha
    return chain([list(table.columns)], table.itertuples(index=False))


def witness_rows(session: Session, results: Results, *, identified: bool) -> Rows:
    """Without `identified`, nothing in it says who a witness is."""
    responses, study = results.responses, results.study
    measures = responses.table[["witness"]].assign(
        found=responses.detected, seconds=responses.numbers("seconds")
    )
    totals = measures.groupby("witness", sort=False).agg(
        evaluations=("found", "size"), detected=("found", "sum"), seconds=("seconds", "median")
    )
    totals = totals.round(3).astype(object).where(totals.notna(), None)
    by_label = {label: numbers for label, *numbers in totals.itertuples()}
    if study.uploaded:
        names = {label: label for label in by_label} if identified else _pseudonyms(results)
        return iter([list(codebook.WITNESSES)[:4], *([names[label], *by_label[label]] for label in by_label)])

    questions = [question.label for question in study.design.questions]
    columns = list(codebook.WITNESSES)[: None if identified else -2]
    rows: list[Sequence[object]] = [[*columns, *(f"asked: {question}" for question in questions)]]
    for witness in session.scalars(
        select(Witness).where(Witness.study_id == study.id, ~Witness.preview).order_by(Witness.id)
    ):
        rows.append(
            (
                *(witness.label, *by_label.get(witness.label, (0, 0, None)), witness.ending),
                *(int(witness.excluded_by is not None), witness.excluded_by),
                witness.excluded_reason if identified or witness.excluded_by != "researcher" else None,
                *(_moment(witness.created_at), _moment(witness.ended_at)),
                *((witness.external_id, witness.nickname) if identified else ()),
                *((witness.background or {}).get(question) for question in questions),
            )
        )
    return iter(rows)


def lineup_rows(results: Results) -> Rows:
    factors = list(results.rows[0].factors) if results.rows else []
    yield [*codebook.LINEUPS, *(f"factor_{name}" if name in codebook.LINEUPS else name for name in factors)]
    uploaded = results.responses.lineups[["true_panel", "data", "pool"]].to_dict("index")
    for row in results.rows:
        score, lineup = row.score, row.lineup
        real, data, pool = (
            (lineup.position, lineup.data_key, lineup.pool_key) if lineup else uploaded[row.name].values()
        )
        yield (
            *(row.name, row.title, real or None, score.panels, data, pool),
            *(score.evaluations, score.detections, score.rate, *(score.rate_interval or (None, None))),
            *(score.alpha, score.p_value, score.p_binomial, score.p_rank),
            *((row.pool.score.p_value, row.pool.score.p_holm) if row.pool else (None, score.p_holm)),
            *row.factors.values(),
        )


def codebook_rows(results: Results) -> Rows:
    study = results.study
    factors = dict.fromkeys(results.rows[0].factors if results.rows else (), codebook.FACTOR)
    answer_columns, witness_columns = codebook.ANSWERS | factors, dict(codebook.WITNESSES)
    if study.uploaded:
        described = {name: meaning for name, meaning in answer_columns.items() if name in KNOWN} | factors
        answer_columns = {name: described.get(name, codebook.UPLOADED) for name in results.responses.table}
        witness_columns = dict(islice(witness_columns.items(), 4))
    for question in study.design.questions:
        witness_columns[f"asked: {question.label}"] = codebook.BACKGROUND
    if study.design.confidence:
        scale = ", ".join(f"{step} = {word}" for step, word in enumerate(study.design.confidence, 1))
        answer_columns["confidence"] += f" {scale}."

    yield ("file", "column", "meaning")
    files = {"answers": answer_columns, "witnesses": witness_columns, "lineups": codebook.LINEUPS | factors}
    for file, columns in files.items():
        yield from ((f"{file}.csv", column, meaning) for column, meaning in columns.items())
    yield ("every file", "every column", codebook.GUARDED)


def _pseudonyms(results: Results) -> dict[str, str]:
    return {name: f"w{number}" for number, name in enumerate(results.responses.table["witness"].unique(), 1)}


def _spaced(numbers: Iterable[Any] | None) -> str:
    return " ".join(map(str, numbers or ()))


def _moment(moment: datetime | None) -> str | None:
    return moment and moment.isoformat(timespec="seconds")
