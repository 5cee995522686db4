"""Lays out a witness's trials. The caller holds the study's lock."""

import secrets
from typing import Any

from sqlalchemy import delete, insert, select
from sqlalchemy.orm import Session

from app.lineups.models import Lineup
from app.studies.design import MAX_TRIALS_PER_WITNESS
from app.studies.models import Study
from app.witnesses import allocation
from app.witnesses.allocation import Candidate
from app.witnesses.models import Trial, Witness

# Each try at the practice has its own hundred of negative sequence numbers.
_PRACTICE_START = -2000
_TRY_SPAN = 100
_random = secrets.SystemRandom()


def practice_try(sequence: int) -> int:
    return (sequence - _PRACTICE_START) // _TRY_SPAN + 1


def practice_range(attempt: int) -> range:
    start = _PRACTICE_START + (attempt - 1) * _TRY_SPAN
    return range(start, start + _TRY_SPAN)


def _store(
    session: Session, study: Study, witness: Witness, first: int, items: list[tuple[str, Candidate]]
) -> None:
    rows: list[dict[str, Any]] = []
    for sequence, (kind, lineup) in enumerate(items, first):
        panels = range(1, lineup.panels + 1)
        # An uncut image cannot be rearranged.
        is_shuffled = study.design.shuffle_panels and not lineup.is_uncut
        is_once_only = kind in ("main", "easy") and not study.design.allow_repeats
        rows.append(
            {
                "study_id": study.id,
                "witness_id": witness.id,
                "lineup_id": lineup.lineup_id,
                "kind": kind,
                "sequence": sequence,
                "data_key": lineup.data_key if is_once_only else None,
                "panel_order": _random.sample(panels, len(panels)) if is_shuffled else None,
                "instructed_panel": _random.choice(panels) if kind == "check" else None,
            }
        )
    if rows:
        session.connection().execute(insert(Trial), rows)


def plan_practice(session: Session, study: Study, witness: Witness, attempt: int) -> None:
    if lineups := allocation.candidates(session, study, "practice"):
        witness.cursor = practice_range(attempt).start
        _store(session, study, witness, witness.cursor, [("practice", lineup) for lineup in lineups])


def plan_trials(session: Session, study: Study, witness: Witness) -> int:
    """Reserve lineups for a new witness, or afresh for one whose reservation lapsed. Gives how many."""
    design = study.design
    # The trial on a returning witness's screen stays, since its answer may be on the way.
    on_screen = max(witness.cursor, 0)
    own = (Trial.witness_id == witness.id) & (Trial.sequence > 0)
    session.execute(delete(Trial).where(own, Trial.sequence > on_screen))
    earlier = session.execute(
        select(
            Trial.kind, Lineup.id, Lineup.panels, Lineup.data_key, Lineup.factors, Lineup.regions.is_not(None)
        )
        .join(Lineup)
        .where(own)
    ).all()
    kept = [(row[0], Candidate(row[1], row[2], row[3], row[4], row[5], coverage=0)) for row in earlier]
    kept_main = [lineup for kind, lineup in kept if kind == "main"]

    # An upgrade may find twins in a study that is open. What everyone is shown then comes first.
    identity = allocation.identity_in(study)
    met = {identity(lineup) for _, lineup in kept}
    met |= set(map(identity, allocation.candidates(session, study, "practice")))
    easy = []
    for lineup in allocation.candidates(session, study, "easy"):
        if identity(lineup) not in met:
            easy.append(lineup)
            met.add(identity(lineup))

    wanted = (design.lineups_per_witness or MAX_TRIALS_PER_WITNESS) - len(kept_main)
    chosen = allocation.choose(session, study, wanted, kept_main, met)
    if witness.preview and not chosen and not kept:
        chosen = [
            each for each in allocation.candidates(session, study, "main") if identity(each) not in met
        ][:1]
    items = [("main", lineup) for lineup in chosen] + [("easy", lineup) for lineup in easy]
    _random.shuffle(items)
    for _ in range(design.attention_checks - sum(kind == "check" for kind, _ in kept)):
        # A check reuses a lineup that is already answered, so it shows no data ahead of its time.
        if items or kept:
            place = _random.randint(0 if kept else 1, len(items))
            items.insert(place, ("check", _random.choice(kept + items[:place])[1]))
    _store(session, study, witness, len(kept) + 1, items)

    witness.holding = not witness.preview
    if witness.excluded_by == "unfinished":
        witness.excluded_by = witness.excluded_reason = None
    allocation.update_coverage(session, witness)
    return len(chosen)
