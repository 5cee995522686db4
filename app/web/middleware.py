"""What happens to every request and response."""

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.settings import settings

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob: data:; "
    "connect-src 'self'; base-uri 'none'; form-action 'self'"
)
# Witnesses may sit inside a course site's frame, and their addresses carry secrets.
WITNESS_PAGE_HEADERS = {"Content-Security-Policy": POLICY, "Referrer-Policy": "no-referrer"}

DEFAULT_HEADERS = {
    b"content-security-policy": f"{POLICY}; frame-ancestors 'none'".encode(),
    b"referrer-policy": b"no-referrer",
    b"x-content-type-options": b"nosniff",
    b"cache-control": b"no-store",
}
_STATIC_HEADERS = DEFAULT_HEADERS | {b"cache-control": b"no-cache"}


class SiteMiddleware:
    """Applies the path prefix, and gives each response the safe headers that it did not set itself."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app
        self.prefix = settings().path_prefix

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        if self.prefix:
            scope["root_path"] = self.prefix
            if not f"{scope['path']}/".startswith(f"{self.prefix}/"):
                scope["path"] = self.prefix + scope["path"]
            if scope["path"] == self.prefix:
                scope["path"] += "/"
        defaults = _STATIC_HEADERS if scope["path"].startswith(f"{self.prefix}/static/") else DEFAULT_HEADERS

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = list(message.get("headers", []))
                present = {name for name, _ in headers}
                message["headers"] = headers + [item for item in defaults.items() if item[0] not in present]
                # forms.js goes to the Location itself; following it here would load the page twice.
                if message["status"] == 303 and (b"x-form", b"1") in scope["headers"]:
                    message["status"] = 200
            await send(message)

        await self.app(scope, receive, send_with_headers)
