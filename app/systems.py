"""What Windows, macOS and Linux each need, so that the rest of the service need not know."""

import ctypes
import io
import mimetypes
import sys
from importlib import import_module

import psutil

_OPEN_FILES = 10_240
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml", ".png": "image/png"}


def print_unicode() -> None:
    """Output that goes to a file or a pipe would be in the system's code page, which may have no α."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")


def fix_media_types() -> None:
    """Windows takes them from its registry, where a script may be plain text that no browser will run."""
    for suffix, media_type in _MEDIA_TYPES.items():
        mimetypes.add_type(media_type, suffix)


def allow_a_hall_of_sockets() -> None:
    """Each phone holds two, and the usual soft limit on open files is 256 or 1,024."""
    try:
        resource = import_module("resource")
    except ImportError:
        return  # Windows has no such limit.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _OPEN_FILES if hard == resource.RLIM_INFINITY else hard
    if 0 <= soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def claim_file(descriptor: int) -> bool:
    """Until it is closed, or this process dies. False if another has claimed it."""
    try:
        fcntl = import_module("fcntl")
    except ImportError:
        return True  # Windows itself refuses to delete a file that is open.
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    return True


def give_way_to_other_processes() -> None:
    process = psutil.Process()
    process.nice(psutil.BELOW_NORMAL_PRIORITY_CLASS if psutil.WINDOWS else min(process.nice() + 10, 19))


def give_memory_back() -> None:
    """Arrow's allocator and glibc keep what was freed, in case it is wanted again."""
    if pool := getattr(sys.modules.get("pyarrow"), "default_memory_pool", None):
        pool().release_unused()
    if psutil.LINUX and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)
