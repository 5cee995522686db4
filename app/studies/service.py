"""A study's life: draft, open, paused, closed."""

from collections import Counter
from collections.abc import Sequence
from datetime import timedelta

from sqlalchemy import func, select
from sqlalchemy.orm import Session

from app.accounts import audit
from app.accounts.models import User
from app.errors import Conflict, NotFound
from app.lineups.models import Lineup
from app.orm import now
from app.studies.access import visible_to
from app.studies.design import MAX_TRIALS_PER_WITNESS, Design
from app.studies.models import Role, Study, StudyLineup, new_code
from app.studies.recruiters import ENDING_LABELS
from lineuplab.errors import InputError

MAX_LINEUPS = 5000
MAX_CLASS_LINEUPS = 100
MAX_WARM_UP_LINEUPS = 50


def create_study(
    session: Session,
    user: User,
    title: str,
    lineup_ids: Sequence[str] = (),
    *,
    design: Design | None = None,
    live: bool = False,
) -> Study:
    code = new_code()
    while session.scalar(select(Study.id).where(Study.code == code)):
        code = new_code()
    study = Study(owner_id=user.id, title=title, code=code, live=live, design=design or Design())
    session.add(study)
    session.flush()
    add_lineups(session, user, study, lineup_ids)
    return study


def lineups_of(session: Session, study: Study) -> Sequence[StudyLineup]:
    entries = select(StudyLineup).where(StudyLineup.study_id == study.id)
    return session.scalars(entries.order_by(StudyLineup.sequence)).all()


def get_entry(session: Session, study: Study, lineup_id: str) -> StudyLineup:
    entry = session.get(StudyLineup, (study.id, lineup_id))
    if entry is None:
        raise NotFound("This study has no such lineup.")
    return entry


def require_draft(study: Study) -> None:
    if study.status != "draft":
        raise Conflict("Opening the study froze its design. To change it, duplicate the study.")


def add_lineups(
    session: Session, user: User, study: Study, lineup_ids: Sequence[str], role: Role = "main"
) -> None:
    require_draft(study)
    present = {entry.lineup_id for entry in lineups_of(session, study)}
    new_ids = [lineup_id for lineup_id in dict.fromkeys(lineup_ids) if lineup_id not in present]
    if len(present) + len(new_ids) > MAX_LINEUPS:
        raise InputError(f"A study holds at most {MAX_LINEUPS:,} lineups.", field="lineup_ids")
    own = select(Lineup.id).where(Lineup.owner_id == user.id, Lineup.id.in_(new_ids))
    if unknown := set(new_ids) - set(session.scalars(own)):
        raise NotFound(f"You have no lineup {min(unknown)[:40]!r}.", field="lineup_ids")
    session.add_all(
        StudyLineup(study_id=study.id, lineup_id=lineup_id, role=role, sequence=sequence)
        for sequence, lineup_id in enumerate(new_ids, len(present) + 1)
    )


def arrange_lineups(session: Session, study: Study, lineup_ids: Sequence[str], action: str) -> None:
    """Remove lineups, move them "up" or "down", or give them a role."""
    require_draft(study)
    chosen = set(lineup_ids)
    entries = list(lineups_of(session, study))
    if action in ("up", "down"):
        step = 1 if action == "up" else -1
        for index in range(len(entries))[::step][1:]:
            if entries[index].lineup_id in chosen and entries[index - step].lineup_id not in chosen:
                entries[index], entries[index - step] = entries[index - step], entries[index]
    else:
        for entry in [entry for entry in entries if entry.lineup_id in chosen]:
            if action == "remove":
                session.delete(entry)
                entries.remove(entry)
            else:
                entry.role = action
    for sequence, entry in enumerate(entries, 1):
        entry.sequence = sequence


def problems(study: Study, entries: Sequence[StudyLineup]) -> list[str]:
    """What keeps a draft from being opened or previewed."""
    design = study.design
    roles = Counter(entry.role for entry in entries)
    found = []
    if not roles["main"]:
        found.append("Add at least one lineup.")
    for entry in entries:
        lineup = entry.lineup
        if not lineup.ready:
            state = "is still being built" if lineup.status == "building" else "could not be built"
            found.append(f"“{lineup.title}” {state}.")
        elif lineup.columns is None:
            found.append(f"“{lineup.title}” has no image to show.")
        elif lineup.rorschach and entry.role != "main":
            found.append(f"“{lineup.title}” has no real panel, so it cannot be a practice or an easy lineup.")
    if study.live:
        if len(entries) > MAX_CLASS_LINEUPS:
            found.append(f"A class holds at most {MAX_CLASS_LINEUPS} lineups.")
        if roles["main"] < len(entries):
            found.append("A class has no practice or easy lineups: count them, or remove them.")
        return found
    if not design.allow_repeats:
        shown = Counter(entry.lineup.data_key for entry in entries)
        found += [
            f"“{entry.lineup.title}” is shown to every witness, and another lineup here has the same data."
            for entry in entries
            if entry.role != "main" and shown[entry.lineup.data_key] > 1
        ]
    if roles["practice"] + roles["easy"] > MAX_WARM_UP_LINEUPS:
        found.append(f"A study holds at most {MAX_WARM_UP_LINEUPS} practice and easy lineups.")
    if design.practice_pass_mark > roles["practice"]:
        found.append(
            f"The pass mark is {design.practice_pass_mark}, but {roles['practice']} lineups are for practice."
        )
    if (design.exclusion.missed_easy or 0) > roles["easy"]:
        found.append(
            f"A rule needs {design.exclusion.missed_easy} easy lineups, but there are {roles['easy']}."
        )
    if design.lineups_per_witness is None and most_per_witness(study, entries) > MAX_TRIALS_PER_WITNESS:
        found.append(
            f"Set the lineups per witness: one person can be given at most {MAX_TRIALS_PER_WITNESS}."
        )
    completed = design.recruiter.exit_for("completed", "id")
    if design.recruiter.kind == "prolific" and not completed.url:
        found.append("Give Prolific's completion code, or witnesses cannot be paid.")
    if design.recruiter.kind == "sona" and not completed.url:
        found.append("Give SONA's completion URL, or witnesses get no credit.")
    return found


def endings_without_code(design: Design) -> list[str]:
    """The early endings that this design can reach, and that would not return a witness to Prolific."""
    reachable = {
        "no_consent": design.consent,
        "unsuitable_device": design.min_width or design.min_height,
        "failed_comprehension": design.practice_pass_mark,
        "failed_attention": design.attention_checks >= design.failed_checks_to_end,
        "screened_out": any(question.screen_out for question in design.questions),
    }
    recruiter = design.recruiter
    return [
        label
        for ending, label in ENDING_LABELS.items()
        if recruiter.kind == "prolific" and reachable.get(ending) and not recruiter.exit_for(ending, "id").url
    ]


def most_per_witness(study: Study, entries: Sequence[StudyLineup]) -> int:
    keys = [entry.lineup.data_key for entry in entries if entry.role == "main"]
    return len(keys) if study.live or study.design.allow_repeats else len(set(keys))


def require_ready(session: Session, study: Study) -> None:
    if found := problems(study, lineups_of(session, study)):
        raise Conflict(" ".join(found[:3]))


def open_study(session: Session, study: Study) -> None:
    """Open a draft, or resume a paused study. A class waits in its lobby."""
    if study.status == "closed":
        raise Conflict("This study is closed. Duplicate it to collect more answers.")
    if study.status == "draft":
        require_ready(session, study)
        study.opened_at = now()
    study.status = "open"


def start_voting(study: Study) -> None:
    study.stage = "voting"
    study.stage_version += 1
    seconds = study.design.timer_seconds
    study.voting_ends_at = now() + timedelta(seconds=seconds) if seconds else None


def pause_study(study: Study) -> None:
    """Nobody new can join; witnesses who have started can finish."""
    if study.status not in ("open", "paused"):
        raise Conflict("Only an open study can be paused.")
    study.status = "paused"


def close_study(study: Study) -> None:
    if study.status == "draft":
        raise Conflict("This study has not been opened.")
    if study.status != "closed":
        study.status, study.closed_at = "closed", now()
        study.stage = "finished"
        study.stage_version += 1


def duplicate_study(session: Session, user: User, study: Study) -> Study:
    """A draft with the same design and the same lineups."""
    copy = create_study(session, user, f"{study.title[:190]} (copy)", design=study.design, live=study.live)
    copy.alpha = study.alpha
    session.add_all(
        StudyLineup(study_id=copy.id, lineup_id=entry.lineup_id, role=entry.role, sequence=entry.sequence)
        for entry in lineups_of(session, study)
    )
    return copy


def delete_study(session: Session, user: User, study: Study) -> None:
    if study.status in ("open", "paused"):
        raise Conflict("Close the study before you delete it.")
    audit.record(session, user, "delete", f"Study {study.id}", study_id=study.id)
    session.delete(study)


def study_list(session: Session, user: User, limit: int | None = None) -> list[tuple[Study, int]]:
    """Newest first, each with its number of lineups."""
    lineups = select(func.count()).where(StudyLineup.study_id == Study.id).scalar_subquery()
    query = select(Study, lineups).where(visible_to(user)).order_by(Study.created_at.desc()).limit(limit)
    return [(study, count) for study, count in session.execute(query)]
