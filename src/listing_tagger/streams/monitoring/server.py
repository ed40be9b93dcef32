"""/metrics for Prometheus, and /healthz and /readyz for probes."""

import logging
import socket
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Protocol
from wsgiref.simple_server import WSGIRequestHandler
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from prometheus_client import CollectorRegistry, Metric, make_wsgi_app
from prometheus_client.exposition import ThreadingWSGIServer

from listing_tagger.errors import UserError
from listing_tagger.streams.monitoring.settings import MetricsSettings

logger = logging.getLogger(__name__)


class Monitored(Protocol):
    def collect(self) -> Iterable[Metric]: ...

    def why_unhealthy(self) -> list[str]:
        """Faults that a restart could mend."""

    def why_unready(self) -> list[str]: ...


@contextmanager
def serve_metrics(monitored: Monitored, settings: MetricsSettings) -> Iterator[int | None]:
    """Serves from a thread while the block runs, if the settings name a port. Gives the port."""
    if settings.metrics_port is None:
        yield None
        return
    with _bind(settings.metrics_host, settings.metrics_port) as server:
        server.set_app(_application(monitored))
        threading.Thread(target=server.serve_forever, args=[0.2], daemon=True).start()
        logger.info("Serving /metrics on %s port %d", settings.metrics_host, server.server_port)
        try:
            yield server.server_port
        finally:
            server.shutdown()


def _bind(host: str, port: int) -> ThreadingWSGIServer:
    class Server(ThreadingWSGIServer):
        address_family = socket.AF_INET6 if ":" in host else socket.AF_INET

        def handle_error(self, *_: object) -> None:
            logger.debug("A metrics request failed", exc_info=True)

    try:
        # An empty host, as from an unset variable, would mean every interface.
        return Server((host or MetricsSettings.metrics_host, port), _QuietHandler)
    except OSError as error:
        raise UserError(
            f"Cannot serve metrics on {host} port {port}: {error.strerror}. "
            "Choose another --metrics-port or --metrics-host."
        ) from error


class _QuietHandler(WSGIRequestHandler):
    timeout = 10

    def log_message(self, *_: object) -> None:
        pass


def _application(monitored: Monitored) -> WSGIApplication:
    registry = CollectorRegistry()
    registry.register(monitored)
    metrics = make_wsgi_app(registry)
    probes = {"/healthz": monitored.why_unhealthy, "/readyz": monitored.why_unready}

    def application(request: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        path = request["PATH_INFO"]
        if path == "/metrics":
            return metrics(request, start_response)
        if path not in probes:
            status, lines = "404 Not Found", ["Try /metrics, /healthz or /readyz."]
        elif faults := probes[path]():
            status, lines = "503 Service Unavailable", faults
        else:
            status, lines = "200 OK", ["ok"]
        start_response(status, [("Content-Type", "text/plain; charset=utf-8")])
        return [f"{line}\n".encode() for line in lines]

    return application
