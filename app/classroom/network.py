"""Whether phones can reach this server, and where."""

from typing import Any

from fastapi import Request

from app.web.urls import is_loopback, only_reachable_here, public_url


def network_context(request: Request) -> dict[str, Any]:
    """For `classroom/_network.html`."""
    return {
        "join_page": public_url(request, "/join").partition("://")[2],
        "only_here": only_reachable_here(request),
        "is_listening": not is_loopback(request.app.state.listen_host),
    }
