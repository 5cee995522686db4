"""People take turns: a job's rank in Huey's queue is its priority, less its turn.

Each person's jobs get one turn after another, counted from the turn that is being served. So a newcomer
waits for no one's backlog, and two large orders alternate however far apart they were placed.
"""

from collections import Counter
from collections.abc import Iterable

from sqlalchemy import select
from sqlalchemy.orm import Session

from app.jobs.models import Job
from app.jobs.queue import Entry, Queue

# The priority of a job that may take many seconds. The worker's spare thread takes all but these.
LONG = -1


def in_turn(session: Session, jobs: Iterable[tuple[str, str | None, int]], *, behind: int = 0) -> list[Entry]:
    """For each job's id, owner and priority. `behind` is how many of the owner's own jobs go first."""
    present = {is_long: _present_turn(session, is_long) for is_long in (False, True)}
    placed: Counter[str | None] = Counter()
    entries = []
    for job_id, owner_id, priority in jobs:
        is_long = priority == LONG
        entries.append(Entry(job_id, priority - (present[is_long] + behind + placed[owner_id]), is_long))
        placed[owner_id] += 1
    return entries


def _present_turn(session: Session, is_long: bool) -> float:
    queue = Queue(session.connection())
    first = queue.first(is_long=is_long) or queue.first(is_long=not is_long)
    if first is None:
        return 0
    return (session.scalar(select(Job.priority).where(Job.id == first.job_id)) or 0) - first.rank
