"""Counts failed attempts, in this process's memory: addresses are never stored."""

from limits import parse
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter
from starlette.requests import Request

storage = MemoryStorage()
_limiter = FixedWindowRateLimiter(storage)


class Throttle:
    def __init__(self, name: str, limit: str) -> None:
        self.name = name
        self.limit = parse(limit)

    def is_spent(self, *key: str) -> bool:
        return not _limiter.test(self.limit, self.name, *key)

    def spend(self, *key: str) -> bool:
        """Count an attempt, and say whether it was within the limit."""
        return _limiter.hit(self.limit, self.name, *key)

    def forget(self, *key: str) -> None:
        _limiter.clear(self.limit, self.name, *key)


def client_address(request: Request) -> str:
    return request.client.host if request.client else ""
