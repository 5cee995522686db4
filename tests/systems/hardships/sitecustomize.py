"""On PYTHONPATH, this gives every Python process the hardships of a Windows computer."""

import mimetypes
import os
import signal
import sys

import psutil  # noqa: F401 (its Linux half needs what goes below; Windows has a half of its own)

sys.modules.update(dict.fromkeys(["resource", "fcntl", "termios", "uvloop"]))
for module, names in (os, "nice fork setsid killpg"), (signal, "SIGHUP SIGQUIT SIGUSR1 SIGUSR2"):
    for name in names.split():
        vars(module).pop(name, None)
# As some programs leave the registry.
for suffix in ".js", ".css":
    mimetypes.add_type("text/plain", suffix)
