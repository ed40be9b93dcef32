"""Runs an ASGI application on uvicorn, with limits on what a client can hold."""

import asyncio
import socket
import threading
from collections.abc import Callable
from typing import Any

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from listing_tagger.errors import UserError
from listing_tagger.web.access import Refusal
from listing_tagger.web.settings import ServerSettings

# Under the 1,024 open files that a process is often held to.
MAX_CONNECTIONS = 960
MAX_HEADER_BYTES = 64 * 1024
CLIENT_SECONDS = 10.0
"""To send a whole request, and again to take its answer."""
# In this time after SIGTERM, each answer tells its client to take the next request elsewhere.
_LAME_DUCK_SECONDS = 1
_DRAIN_SECONDS = 20


def listen(settings: ServerSettings) -> socket.socket:
    """The socket that all of a server's workers accept from."""
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family, backlog=1024)
    except OSError as error:
        raise UserError(
            f"Cannot listen on {settings.host} port {settings.port}: {error.strerror}. "
            "Choose another --port or --host."
        ) from error


def address(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def run_server(
    app: ASGIApp, listener: socket.socket, stop: threading.Event, tick: Callable[[bool], None]
) -> None:
    """Returns once `stop` is set and the requests in hand are answered.

    The event loop calls `tick` ten times a second, with whether the server is stopping.
    """

    class Server(uvicorn.Server):
        async def on_tick(self, counter: int) -> bool:
            self.should_exit |= stop.is_set()
            tick(self.should_exit)
            return await super().on_tick(counter)

    config = uvicorn.Config(
        app,
        http=_LimitedProtocol,
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_lame_duck=_LAME_DUCK_SECONDS,
        timeout_graceful_shutdown=_DRAIN_SECONDS,
    )
    Server(config).run([listener])


class _LimitedProtocol(HttpToolsProtocol):
    """uvicorn itself waits for a slow client for ever, and takes headers of any size."""

    _timer: asyncio.TimerHandle | None = None
    _header_bytes: int | None = 0
    """None while a body is being read."""

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._start_timer()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
        super().connection_lost(exc)

    def data_received(self, data: bytes | memoryview) -> None:
        if self.cycle is None and len(self.connections) > MAX_CONNECTIONS:
            return self._refuse(503, "The server has too many connections. Try again shortly.")
        if self._header_bytes is not None:
            self._header_bytes += len(data)
        super().data_received(data)
        if (self._header_bytes or 0) > MAX_HEADER_BYTES:
            self._refuse(431, f"Keep the URL and the headers under {MAX_HEADER_BYTES:,} bytes.")
        return None

    def on_message_begin(self) -> None:
        self._start_timer()
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        self._header_bytes = None
        super().on_headers_complete()

    def on_message_complete(self) -> None:
        self._header_bytes = 0
        super().on_message_complete()
        if not self.cycle.response_complete and not self.flow.write_paused:
            self._stop_timer()

    def on_response_complete(self) -> None:
        self._start_timer()
        super().on_response_complete()

    def send_400_response(self, msg: str) -> None:
        self._refuse(400, "The request is not valid HTTP/1.1. Check its first line and headers.")

    def _refuse(self, status: int, message: str) -> None:
        if not self.transport.is_closing():
            response = Refusal(status, message, headers={"Connection": "close"}).response()
            headers = b"".join(b"%b: %b\r\n" % header for header in response.raw_headers)
            self.transport.write(STATUS_LINE[status] + headers + b"\r\n" + response.body)
            self.transport.close()

    def _start_timer(self) -> None:
        self._stop_timer()
        # Closing would wait for a client that does not read.
        self._timer = self.loop.call_later(CLIENT_SECONDS, self.transport.abort)

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
