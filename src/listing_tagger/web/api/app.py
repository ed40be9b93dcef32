"""The routes of the HTTP API."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from listing_tagger.events import CategoryPath, parse_path
from listing_tagger.web.access import JSON, Refusal, guarded
from listing_tagger.web.api import openapi
from listing_tagger.web.api.answers import Batcher, read_json, read_listing, read_request
from listing_tagger.web.api.backend import Backend
from listing_tagger.web.api.metrics import ApiMetrics, Recorder
from listing_tagger.web.settings import ServerSettings

MAX_BODY_BYTES = 8 * 2**20
MAX_REQUESTS_IN_HAND = 512
MAX_BYTES_IN_HAND = 64 * 2**20
# A larger body is work enough to hold up other requests, so it goes to a thread.
_SMALL_BODY_BYTES = 16 * 1024

_PAGE_FILES = {
    "/": ("index.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    "/page.js": ("page.js", "text/javascript"),
}
_PAGE_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
}
_PUBLIC = {*_PAGE_FILES, "/openapi.json", "/healthz", "/readyz"}

Answer = Callable[[Request, bytes], Awaitable[bytes]]


def make_app(
    backend: Backend, settings: ServerSettings, metrics: ApiMetrics, recorder: Recorder
) -> ASGIApp:
    api = _Api(backend, recorder)
    document = msgspec.json.encode(openapi.document(bool(settings.token), backend.explains))
    routes = [
        Route("/v1/tag", api.admitted(api.tag), methods=["POST"]),
        Route("/v1/explain", api.admitted(api.explain), methods=["POST"]),
        Route("/v1/taxonomy", api.admitted(api.taxonomy)),
        Route("/v1/version", api.admitted(api.version)),
        Route("/openapi.json", partial(_fixed, document, JSON)),
        Route("/healthz", partial(_probe, metrics.why_unhealthy)),
        Route("/readyz", partial(_probe, metrics.why_unready)),
    ]
    for path, (name, kind) in _PAGE_FILES.items():
        content = (Path(__file__).parent / "page" / name).read_bytes()
        routes.append(Route(path, partial(_fixed, content, kind)))
    app = Starlette(routes=routes, exception_handlers={HTTPException: _failed, 500: _failed})
    app.router.redirect_slashes = False
    return _measured(guarded(app, settings, _PUBLIC), recorder)


class _Api:
    def __init__(self, backend: Backend, recorder: Recorder) -> None:
        self._backend, self._recorder = backend, recorder
        self._batcher = Batcher(backend.tag)
        self._thread = ThreadPoolExecutor(1)
        self._requests = self._bytes = 0

    def admitted(self, answer: Answer) -> Callable[[Request], Awaitable[Response]]:
        """Reads the body, and refuses at once whatever would wait behind too much else."""

        async def endpoint(request: Request) -> Response:
            body = bytearray()
            try:
                _check_size(int(request.headers.get("content-length", 0)))
                async for chunk in request.stream():
                    body += chunk
                    self._bytes += len(chunk)
                    _check_size(len(body))
                    # Large uploads must not take the room that a seller's keystroke needs.
                    if self._bytes > MAX_BYTES_IN_HAND and len(body) > _SMALL_BODY_BYTES:
                        raise _overloaded()
                if self._requests >= MAX_REQUESTS_IN_HAND:
                    raise _overloaded()
                self._requests += 1
                try:
                    return Response(await answer(request, bytes(body)), media_type=JSON)
                finally:
                    self._requests -= 1
            except Refusal as refusal:
                return refusal.response()
            except ClientDisconnect:
                return Response(status_code=400)
            finally:
                self._bytes -= len(body)

        return endpoint

    async def tag(self, _: Request, body: bytes) -> bytes:
        if len(body) <= _SMALL_BODY_BYTES:
            asked = read_request(body)
            results = await self._batcher.tag(asked.listings)
        else:
            asked = await self._in_thread(read_request, body)
            results = await self._in_thread(self._backend.tag, asked.listings)
        self._recorder.tagged(len(results))
        return asked.answer(results)

    async def explain(self, request: Request, body: bytes) -> bytes:
        if not self._backend.explains:
            raise Refusal(403, "Explanations show training rows. Start serve with --explain.")
        why_not = _path(_parameter(request, "why_not", openapi.LONGEST_QUERY))

        def work() -> bytes:
            listing = read_listing(read_json(body))
            return msgspec.json.encode(self._backend.explainer().explain(listing, why_not))

        return await self._in_thread(work)

    async def taxonomy(self, request: Request, _: bytes) -> bytes:
        query, limit = _parameter(request, "q", openapi.LONGEST_QUERY), _limit(request)
        return await self._in_thread(
            lambda: msgspec.json.encode(self._backend.categories(query, limit))
        )

    async def version(self, _: Request, __: bytes) -> bytes:
        return msgspec.json.encode(self._backend.version())

    def _in_thread(self, work: Callable[..., Any], *arguments: Any) -> Awaitable[Any]:
        return asyncio.get_running_loop().run_in_executor(self._thread, work, *arguments)


def _check_size(size: int) -> None:
    if size > MAX_BODY_BYTES:
        raise Refusal(413, f"The body is over {MAX_BODY_BYTES:,} bytes. Send shorter lists.")


def _overloaded() -> Refusal:
    return Refusal(503, "The server is overloaded. Try again.", headers={"Retry-After": "1"})


def _parameter(request: Request, name: str, longest: int) -> str:
    first, *more = request.query_params.getlist(name) or [""]
    if more or len(first) > longest:
        raise Refusal(422, f"Give {name} once, with at most {longest} characters.", name)
    return first


def _limit(request: Request) -> int | None:
    if "limit" not in request.query_params:
        return None
    text = _parameter(request, "limit", 10)
    if not (text.isascii() and text.isdigit() and 1 <= int(text) <= openapi.MOST_FOUND):
        raise Refusal(422, f"Give limit as a number from 1 to {openapi.MOST_FOUND:,}.", "limit")
    return int(text)


def _path(text: str) -> CategoryPath:
    try:
        return parse_path(text)
    except ValueError as error:
        raise Refusal(422, f"The {error}. Give a path such as A > B.", "why_not") from None


async def _fixed(content: bytes, kind: str, _: Request) -> Response:
    return Response(content, headers=_PAGE_HEADERS, media_type=kind)


async def _probe(faults: Callable[[], list[str]], _: Request) -> Response:
    found = faults()
    return PlainTextResponse("\n".join(found or ["ok"]) + "\n", 503 if found else 200)


async def _failed(_: Request, error: Exception) -> Response:
    if not isinstance(error, HTTPException):
        return Refusal(500, "The server failed. Its log has the cause.").response()
    message = f"{error.detail}. /openapi.json lists the paths and their methods."
    return Refusal(error.status_code, message, headers=error.headers).response()


def _measured(app: ASGIApp, recorder: Recorder) -> ASGIApp:
    async def measured(scope: Scope, receive: Receive, send: Send) -> None:
        started = time.perf_counter()

        def recording(message: Message) -> Awaitable[None]:
            if "status" in message:
                recorder.answered(scope["path"], message["status"], time.perf_counter() - started)
            return send(message)

        await app(scope, receive, recording)

    return measured
