"""Reads what the first release stored, for migration 0002 and for study files of format 1.

It describes that release and the next, and so must never follow the engine: it imports nothing of ours.
"""

from app.first_release.keys import Stored, Table, linking_keys, released_keys, upgrade
from app.first_release.specs import with_its_meaning

__all__ = ["Stored", "Table", "linking_keys", "released_keys", "upgrade", "with_its_meaning"]
