"""The one place where addresses are built, so that everything works under a path prefix."""

import socket
from ipaddress import ip_address
from urllib.parse import urlencode, urlsplit

from starlette.requests import Request

from app.settings import settings


def url(path: str, **query: object) -> str:
    given = {name: value for name, value in query.items() if value is not None}
    return settings().path_prefix + path + (f"?{urlencode(given, doseq=True)}" if given else "")


def public_url(request: Request, path: str, **query: object) -> str:
    """A whole address, to be opened on another device."""
    parts = urlsplit(settings().public_url or str(request.base_url))
    host = parts.netloc
    # The researcher's own browser may say "localhost" to a server that the whole room can reach.
    shared = settings().public_url is None and not is_loopback(request.app.state.listen_host)
    if shared and _means_here(parts.hostname) and (address := network_address()):
        host = f"{address}:{parts.port}" if parts.port else address
    return f"{parts.scheme}://{host}{url(path, **query)}"


def only_reachable_here(request: Request) -> bool:
    return _means_here(urlsplit(public_url(request, "/")).hostname)


def _means_here(host: str | None) -> bool:
    return is_loopback(host) or host in ("0.0.0.0", "::")


def is_loopback(host: str | None) -> bool:
    try:
        return ip_address(host or "").is_loopback
    except ValueError:
        return host == "localhost"


def network_address() -> str | None:
    """This machine's address on its local network, found without sending anything."""
    import psutil

    interfaces = psutil.net_if_stats()
    virtual = ("docker", "br-", "veth", "virbr", "vbox", "vmnet", "utun", "tun", "tailscale", "wg", "bridge")
    candidates = [
        (name.lower().startswith(virtual), ip_address(entry.address).is_link_local, entry.address)
        for name, entries in psutil.net_if_addrs().items()
        for entry in entries
        if entry.family == socket.AF_INET
        and not is_loopback(entry.address)
        and name in interfaces
        and interfaces[name].isup
    ]
    return min(candidates, key=lambda candidate: candidate[:2])[2] if candidates else None
