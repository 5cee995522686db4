"""The request log, without addresses, tokens or recruiter ids."""

import logging
import re
from typing import Any

from uvicorn.config import LOGGING_CONFIG

_SECRET_SEGMENT = re.compile(r"(/(?:witness|welcome)/)[^/]+")


class Anonymise(logging.Filter):
    def filter(self, record: logging.LogRecord) -> bool:
        if not isinstance(record.args, tuple):
            return False
        _address, method, target, _version, status = record.args
        record.msg = "%s %s %s"
        record.args = (method, _SECRET_SEGMENT.sub(r"\1-", str(target).partition("?")[0]), status)
        # Successes would bury the start-up message, and slow a lecture hall down.
        return isinstance(status, int) and status >= 400


def log_config() -> dict[str, Any]:
    return LOGGING_CONFIG | {
        "filters": {"anonymise": {"()": "app.web.logs.Anonymise"}},
        "loggers": {
            "uvicorn": {"handlers": ["default"], "level": "WARNING", "propagate": False},
            "uvicorn.access": {"level": "INFO", "filters": ["anonymise"]},
            "app": {"handlers": ["default"], "level": "INFO", "propagate": False},
        },
    }
