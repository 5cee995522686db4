"""Refusals that the services raise, each with its HTTP status."""

from lineuplab.errors import InputError


class Refusal(InputError):
    status = 400

    def __init__(self, message: str, *, field: str | None = None, **extra: object) -> None:
        super().__init__(message, field=field)
        self.extra = extra


class NotSignedIn(Refusal):
    status = 401


class Forbidden(Refusal):
    status = 403


class NotFound(Refusal):
    """Also for what exists but is someone else's, so that ids cannot be probed."""

    status = 404


class Conflict(Refusal):
    """The request is well formed, but not possible in the present state."""

    status = 409


class TooMany(Refusal):
    status = 429


class Unavailable(Refusal):
    status = 503
