"""A stand-in for Schema Registry on loopback: the few routes that serialisers and readers use."""

import base64
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit


class StandInRegistry(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.schemas = []
        self.login = None
        # A status and a body to give to every request, in place of the true answer.
        self.fault = None
        self.failed_requests = 0
        self.requests = 0
        # The .proto source of a subject, to give whichever format is asked for.
        self.sources = {}

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def register(self, subject, schema):
        """A subject's version is the schema's id, which keeps the bookkeeping to one list."""
        for known in self.schemas:
            if known["schema"] == schema["schema"]:
                return known
        number = len(self.schemas) + 1
        self.schemas.append(schema | {"subject": subject, "id": number, "version": number})
        return self.schemas[-1]

    def look_up(self, number, query):
        if not 0 < number <= len(self.schemas):
            return 404, {"error_code": 40403, "message": f"Schema {number} not found"}
        schema = self.schemas[number - 1]
        if schema["subject"] in self.sources:
            return 200, schema | {"schema": self.sources[schema["subject"]]}
        if schema.get("schemaType") == "PROTOBUF" and "format=serialized" not in query:
            return 200, schema | {"schema": 'syntax = "proto3";'}
        return 200, schema


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url, registry = urlsplit(self.path), self.server
        login = base64.b64decode(self.headers.get("Authorization", "").removeprefix("Basic "))
        registry.requests += 1
        if registry.fault:
            registry.failed_requests += 1
            self._answer(*registry.fault)
        elif registry.login and login.decode() != registry.login:
            self._answer(401, {"error_code": 401, "message": "Unauthorized"})
        elif (number := url.path.rpartition("/")[2]).isdecimal():
            self._answer(*registry.look_up(int(number), url.query))
        else:
            self._answer(404, {"error_code": 404, "message": "Not Found"})

    def do_POST(self):
        schema = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        subject = unquote(urlsplit(self.path).path.split("/")[2])
        self._answer(200, self.server.register(subject, schema))

    def _answer(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body if isinstance(body, bytes) else json.dumps(body).encode())

    def log_message(self, *_):
        pass
