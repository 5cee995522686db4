"""Runs the timers, whether or not anyone follows their class. It sleeps while there is none."""

import asyncio
import logging
from datetime import timedelta

from app.orm import now
from app.studies import clock

_BEAT = timedelta(seconds=1)
# A process that oversleeps by this much was suspended or swamped, and read no votes meanwhile.
_OVERSLEPT = timedelta(seconds=2)
_log = logging.getLogger(__name__)


async def keep_time(woken: asyncio.Event) -> None:
    """Until cancelled. Set `woken` when a timer has started."""
    while True:
        woken.clear()
        try:
            # Not in the requests' pool of threads, where it would queue behind a hall's votes.
            is_running = await asyncio.to_thread(_run_timers)
        except Exception as error:
            _log.warning("Could not run the classes' timers: %r", error)
            is_running = True
        if not is_running:
            await woken.wait()
        due = now() + _BEAT
        await asyncio.sleep(_BEAT.total_seconds())
        if now() - due > _OVERSLEPT:
            clock.note_break()


def _run_timers() -> bool:
    study_ids = clock.running()
    for study_id in study_ids:
        clock.run(study_id)
    return bool(study_ids)
