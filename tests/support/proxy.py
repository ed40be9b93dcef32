"""A real broker behind a proxy, which stands for a service that lacks one kind of request."""

import socket
import threading
from contextlib import suppress
from socketserver import BaseRequestHandler, ThreadingTCPServer

LOOPBACK = "127.0.0.1"


class KafkaProxy(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, broker_address, hang_up_on):
        """`hang_up_on` is the API key of the request."""
        super().__init__((LOOPBACK, 0), _Connection)
        self.broker_port = int(broker_address.split(":")[1])
        self.port = self.server_address[1]
        self.bootstrap_servers = f"{LOOPBACK}:{self.port}"
        self.hang_up_on = hang_up_on
        self.hang_ups = 0
        threading.Thread(target=self.serve_forever, args=[0.05], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class _Connection(BaseRequestHandler):
    def handle(self):
        proxy = self.server
        with suppress(OSError), socket.create_connection((LOOPBACK, proxy.broker_port)) as broker:
            threading.Thread(target=self._pass_answers, args=[broker], daemon=True).start()
            for request in _frames(self.request):
                if int.from_bytes(request[4:6]) == proxy.hang_up_on:
                    proxy.hang_ups += 1
                    break
                broker.sendall(request)
            broker.shutdown(socket.SHUT_RDWR)

    def _pass_answers(self, broker):
        """The broker names its own address, which would take clients past the proxy."""
        ports = self.server.broker_port, self.server.port
        theirs, ours = (LOOPBACK.encode() + port.to_bytes(4) for port in ports)
        with suppress(OSError):
            for answer in _frames(broker):
                self.request.sendall(answer.replace(theirs, ours))


def _frames(connection):
    with connection.makefile("rb") as stream:
        while size := stream.read(4):
            yield size + stream.read(int.from_bytes(size))
