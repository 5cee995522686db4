"""Lays out a witness's trials. The caller holds the study's lock."""

import secrets
from typing import Any

from sqlalchemy import delete, func, insert, select
from sqlalchemy.orm import Session

from app.lineups.models import Lineup
from app.studies.design import MAX_TRIALS_PER_WITNESS
from app.studies.models import Role, Study
from app.witnesses import allocation
from app.witnesses.allocation import Candidate
from app.witnesses.models import ExcludedBy, Trial, TrialKind, Witness

_random = secrets.SystemRandom()


def _store(
    session: Session,
    study: Study,
    witness: Witness,
    items: list[tuple[TrialKind, Candidate]],
    *,
    first: int = 1,
    practice_try: int = 0,
) -> None:
    rows: list[dict[str, Any]] = []
    for sequence, (kind, lineup) in enumerate(items, first):
        panels = range(1, lineup.panels + 1)
        # An uncut image cannot be rearranged.
        is_shuffled = study.design.shuffle_panels and not lineup.is_uncut
        is_once_only = kind in (TrialKind.MAIN, TrialKind.EASY) and not study.design.allow_repeats
        rows.append(
            {
                "study_id": study.id,
                "witness_id": witness.id,
                "lineup_id": lineup.lineup_id,
                "kind": kind,
                "practice_try": practice_try,
                "sequence": sequence,
                "data_key": lineup.data_key if is_once_only else None,
                "panel_order": _random.sample(panels, len(panels)) if is_shuffled else None,
                "instructed_panel": _random.choice(panels) if kind == TrialKind.CHECK else None,
            }
        )
    if rows:
        session.connection().execute(insert(Trial), rows)


def plan_practice(session: Session, study: Study, witness: Witness) -> None:
    """Start the witness on their next try, if the study has a practice."""
    if lineups := allocation.candidates(session, study, Role.PRACTICE):
        witness.practice_try, witness.cursor = witness.practice_try + 1, 1
        items = [(TrialKind.PRACTICE, lineup) for lineup in lineups]
        _store(session, study, witness, items, practice_try=witness.practice_try)


def plan_trials(session: Session, study: Study, witness: Witness) -> int:
    """Reserve lineups for a new witness, or afresh after a lapse. Gives how many counted ones they have."""
    design = study.design
    # The trial on a returning witness's screen stays, since its answer may be on the way.
    on_screen = 0 if witness.practice_try else witness.cursor
    own = (Trial.witness_id == witness.id) & (Trial.kind != TrialKind.PRACTICE)
    # Lineups that were added meanwhile must not make their part longer than they were told.
    promised = session.scalar(select(func.count()).where(own, Trial.kind == TrialKind.MAIN))
    session.execute(delete(Trial).where(own, Trial.sequence > on_screen))
    earlier = session.execute(
        select(
            Trial.kind, Lineup.id, Lineup.panels, Lineup.data_key, Lineup.factors, Lineup.regions.is_not(None)
        )
        .join(Lineup)
        .where(own)
    ).all()
    kept = [(row[0], Candidate(row[1], row[2], row[3], row[4], row[5], coverage=0)) for row in earlier]
    kept_main = [lineup for kind, lineup in kept if kind == TrialKind.MAIN]

    # An upgrade may find twins in a study that is open. What everyone is shown then comes first.
    identity = allocation.identity_in(study)
    met = {identity(lineup) for _, lineup in kept}
    met |= set(map(identity, allocation.candidates(session, study, Role.PRACTICE)))
    easy = []
    for lineup in allocation.candidates(session, study, Role.EASY):
        if identity(lineup) not in met:
            easy.append(lineup)
            met.add(identity(lineup))

    wanted = (promised or design.lineups_per_witness or MAX_TRIALS_PER_WITNESS) - len(kept_main)
    chosen = allocation.choose(session, study, wanted, kept_main, met)
    if witness.preview and not chosen and not kept:
        chosen = [
            each for each in allocation.candidates(session, study, Role.MAIN) if identity(each) not in met
        ][:1]
    items = [(TrialKind.MAIN, lineup) for lineup in chosen] + [(TrialKind.EASY, lineup) for lineup in easy]
    _random.shuffle(items)
    for _ in range(design.attention_checks - sum(kind == TrialKind.CHECK for kind, _ in kept)):
        # A check reuses a lineup that is already answered, so it shows no data ahead of its time.
        if items or kept:
            place = _random.randint(0 if kept else 1, len(items))
            items.insert(place, (TrialKind.CHECK, _random.choice(kept + items[:place])[1]))
    _store(session, study, witness, items, first=len(kept) + 1)

    witness.holding = not witness.preview
    if witness.excluded_by == ExcludedBy.UNFINISHED:
        witness.excluded_by = witness.excluded_reason = None
    allocation.update_coverage(session, witness)
    return len(kept_main) + len(chosen)
