"""Who gets in, and how a request is refused."""

import hmac
from collections.abc import Collection, Mapping
from functools import lru_cache
from urllib.parse import urlsplit

import msgspec
from starlette.middleware.cors import CORSMiddleware
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from listing_tagger.web.settings import ServerSettings, is_loopback

JSON = "application/json"


class Error(msgspec.Struct, omit_defaults=True):
    error: str
    field: str | None = None


class Refusal(Exception):
    """Its message names the cause and the remedy."""

    def __init__(
        self,
        status: int,
        message: str,
        field: str | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(message)
        self.status, self.field, self.headers = status, field, headers

    def response(self) -> Response:
        body = msgspec.json.encode(Error(str(self), self.field))
        return Response(body, self.status, self.headers, JSON)


def guarded(app: ASGIApp, settings: ServerSettings, public: Collection[str]) -> ASGIApp:
    """`public` has the paths that need no token."""
    guard = _Guard(app, settings, public)
    if not settings.origins:
        return guard
    # Outermost, because a browser sends no token with a preflight, and may read a refusal too.
    return CORSMiddleware(
        guard,
        allow_origins=settings.origins,
        allow_methods=["GET", "POST"],
        allow_headers=["Authorization"],
    )


class _Guard:
    def __init__(self, app: ASGIApp, settings: ServerSettings, public: Collection[str]) -> None:
        self._app, self._public = app, public
        self._token = settings.token.encode() if settings.token else None
        self._origins = {origin.encode() for origin in settings.origins}
        self._local_only = not (settings.token or settings.behind_proxy)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        refusal = self._refusal(scope["path"], dict(scope["headers"]))
        await (refusal.response() if refusal else self._app)(scope, receive, send)

    def _refusal(self, path: str, headers: dict[bytes, bytes]) -> Refusal | None:
        host, origin = headers.get(b"host", b"localhost"), headers.get(b"origin")
        # Any site can point a name of its own at 127.0.0.1, and so pass for our own page.
        if self._local_only and not _names_loopback(host):
            return Refusal(
                403,
                "This server answers only to localhost. To reach it by another name, start it "
                "with --token or --behind-proxy.",
                "Host",
            )
        # A browser sends a plain POST to another site without asking first, so CORS is not enough.
        if origin and not (
            origin in self._origins
            or origin.partition(b"://")[2] == host
            or headers.get(b"sec-fetch-site") == b"same-origin"
        ):
            return Refusal(
                403, "Pages of that site may not call. Name it with --allow-origin.", "Origin"
            )
        if self._token and path not in self._public:
            scheme, _, token = headers.get(b"authorization", b"").partition(b" ")
            if scheme.lower() != b"bearer" or not hmac.compare_digest(token.strip(), self._token):
                return Refusal(
                    401,
                    "The token is missing or wrong. Send it as Authorization: Bearer TOKEN.",
                    "Authorization",
                    {"WWW-Authenticate": "Bearer"},
                )
        return None


@lru_cache(16)
def _names_loopback(host: bytes) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host.decode()}").hostname or "")
    except ValueError:
        return False
