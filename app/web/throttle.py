"""Counts failed attempts, in this process's memory: addresses are never stored."""

from contextlib import suppress
from ipaddress import IPv6Address, IPv6Network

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
    """For IPv6 it is the /64 network, within which one device may take as many addresses as it likes."""
    host = request.client.host if request.client else ""
    with suppress(ValueError):
        address = IPv6Address(host)
        return str(address.ipv4_mapped or IPv6Network((int(address), 64), strict=False))
    return host
