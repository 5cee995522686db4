"""The request log, without addresses, tokens or recruiter ids."""

import logging
import re
from typing import Any

from uvicorn.config import LOGGING_CONFIG

# Also whatever is as long as a token, since a mangled address may hold one anywhere.
_SECRET_SEGMENT = re.compile(r"(?<=/witness/)[^/]+|(?<=/welcome/)[^/]+|[\w-]{30,}")


class Anonymise(logging.Filter):
    def filter(self, record: logging.LogRecord) -> bool:
        if not isinstance(record.args, tuple):
            return False
        _address, method, target, _version, status = record.args
        # Successes would bury the start-up message, and slow a lecture hall down.
        if not isinstance(status, int) or status < 400:
            return False
        # A recruiter's id follows the "?", or whatever was typed in its place.
        path = re.split(r"[^\w/.~-]", str(target))[0]
        record.msg = "%s %s %s"
        record.args = (method, _SECRET_SEGMENT.sub("-", path), status)
        return True


def log_config() -> dict[str, Any]:
    return LOGGING_CONFIG | {
        "filters": {"anonymise": {"()": "app.web.logs.Anonymise"}},
        "loggers": {
            "uvicorn": {"handlers": ["default"], "level": "WARNING", "propagate": False},
            "uvicorn.access": {"level": "INFO", "filters": ["anonymise"]},
            "app": {"handlers": ["default"], "level": "INFO", "propagate": False},
        },
    }
