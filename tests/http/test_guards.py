"""Who gets in, what a client can hold, and how the server stops."""

import json
import signal
import socket
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, suppress

import httpx
import pytest

from listing_tagger import UserError
from listing_tagger.streams.broker import free_ports
from listing_tagger.web import server
from listing_tagger.web.api import app
from listing_tagger.web.api.backend import Backend
from listing_tagger.web.settings import ServerSettings
from tests.monitoring.support import scrape
from tests.support.streams import command, wait_until

MUG = {"title": "Mug"}
TOKEN = "a-token-for-this-test"
SHOP = "https://shop.example"
START = b"POST /v1/tag HTTP/1.1\r\nHost: localhost\r\n"


def connect(client):
    return socket.create_connection((client.base_url.host, client.base_url.port), timeout=60)


def reply(connection):
    received = b""
    with suppress(ConnectionResetError):
        while not received.endswith(b"}") and (more := connection.recv(65_536)):
            received += more
    return received


@pytest.mark.parametrize("host", ["0.0.0.0", "", "::", "localhost.example"])
def test_an_address_that_others_can_reach_needs_a_token_or_a_proxy(host):
    with pytest.raises(UserError, match="--behind-proxy"):
        ServerSettings(host=host)
    with pytest.raises(UserError, match="empty"):
        ServerSettings(host=host, token="")
    assert TOKEN not in repr(ServerSettings(host=host, token=TOKEN))
    assert ServerSettings(host=host, behind_proxy=True).host == host


def test_a_token_guards_the_api_and_named_origins_may_call(serve, sample_store):
    client = serve(sample_store, {"token": TOKEN, "allow_origin": [f"{SHOP}/"]})
    for wrong in ({}, {"Authorization": "Bearer x"}, {"Authorization": TOKEN}):
        assert client.post("/v1/tag", json=MUG, headers=wrong).status_code == 401
    assert client.get("/v1/taxonomy").status_code == 401
    assert client.get("/readyz").status_code == client.get("/").status_code == 200

    asking = {"Access-Control-Request-Method": "POST", "Origin": SHOP}
    asking["Access-Control-Request-Headers"] = "authorization, content-type"
    assert client.options("/v1/tag", headers=asking).status_code == 200
    right = {"Authorization": f"Bearer {TOKEN}", "Origin": SHOP}
    allowed = client.post("/v1/tag", json=MUG, headers=right)
    assert (allowed.status_code, allowed.headers["access-control-allow-origin"]) == (200, SHOP)
    other = client.post("/v1/tag", json=MUG, headers=right | {"Origin": "https://other.example"})
    assert other.status_code == 403


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": SHOP},
        {"Origin": "null"},
        {"Origin": "http://127.0.0.1:1"},
        {"Host": "shop.example", "Origin": "http://shop.example"},
    ],
)
def test_by_default_no_other_site_may_call(api, headers):
    refused = api.post("/v1/tag", json=MUG, headers=headers)
    assert refused.status_code == 403 and "access-control-allow-origin" not in refused.headers


def test_a_body_past_the_limit_is_refused_before_it_is_sent(api):
    with connect(api) as connection:
        connection.sendall(START + b"Content-Length: %d\r\n\r\n" % (app.MAX_BODY_BYTES + 1))
        assert reply(connection).startswith(b"HTTP/1.1 413")
    chunked = api.post("/v1/tag", content=(b" " * 2**20 for _ in range(9)))
    assert chunked.status_code == 413


def test_endless_headers_and_other_protocols_are_refused_in_json(api):
    for sent, status in ((START + b"X: " + b"x" * 70_000, b"431"), (b"HELLO\r\n", b"400")):
        with connect(api) as connection:
            connection.sendall(sent)
            head, body = reply(connection).split(b"\r\n\r\n")
        assert status in head and "error" in json.loads(body)


@pytest.mark.parametrize("sent", [b"", START, START + b"Content-Length: 9\r\n\r\n{"])
def test_a_slow_client_is_cut_off(api, monkeypatch, sent):
    monkeypatch.setattr(server, "CLIENT_SECONDS", 0.1)
    with connect(api) as connection:
        connection.sendall(sent)
        assert reply(connection) == b""


def test_connections_past_the_limit_are_refused(api, monkeypatch):
    monkeypatch.setattr(server, "MAX_CONNECTIONS", 3)
    with ExitStack() as held:
        *_, last = (held.enter_context(connect(api)) for _ in range(5))
        last.sendall(START + b"\r\n")
        assert reply(last).startswith(b"HTTP/1.1 503")


def test_an_overloaded_server_refuses_at_once_and_its_probes_answer(api, monkeypatch):
    freed, usual = threading.Event(), Backend.categories
    monkeypatch.setattr(app, "MAX_REQUESTS_IN_HAND", 2)
    monkeypatch.setattr(Backend, "categories", lambda *given: freed.wait(60) and usual(*given))
    with ThreadPoolExecutor(5) as pool:
        answers = as_completed([pool.submit(api.get, "/v1/taxonomy") for _ in range(5)])
        refused = [next(answers).result() for _ in range(3)]
        assert api.get("/healthz").status_code == 200
        freed.set()
        assert [answer.result().status_code for answer in answers] == [200, 200]
    assert {(r.status_code, r.headers["retry-after"]) for r in refused} == {(503, "1")}


def test_workers_share_their_metrics_and_drain_on_sigterm(sample_store):
    [port] = free_ports(1)
    options = "--port=0", "--workers=2", f"--metrics-port={port}", f"--models={sample_store}"
    with (
        command("serve", *options, stdout=subprocess.PIPE) as process,
        httpx.Client(base_url=process.stdout.readline().strip(), timeout=120) as client,
    ):
        wait_until(lambda: client.get("/readyz").status_code == 200)
        for _ in range(10):
            client.post("/v1/tag", json=[MUG, MUG], headers={"Connection": "close"})
        client.post("/v1/tag", json={})
        metrics = scrape(port)
        assert metrics["http_listings_total"] == 20
        assert metrics["http_request_seconds_count /v1/tag"] == 10
        assert metrics["http_requests_total /v1/tag 422"] == 1

        with connect(client) as connection:
            body = json.dumps(MUG).encode()
            expect = b"Expect: 100-continue\r\nContent-Length: %d\r\n\r\n" % len(body)
            connection.sendall(START + expect)
            assert b"100 Continue" in connection.recv(100)
            process.send_signal(signal.SIGTERM)
            probe = f"http://127.0.0.1:{port}/readyz"
            wait_until(lambda: "is stopping" in httpx.get(probe).text)
            connection.sendall(body)
            assert reply(connection).startswith(b"HTTP/1.1 200")
        assert process.wait(60) == 0
