"""Two kinds of load on a server on loopback: as fast as it answers, and at a fixed rate."""

import asyncio
import re
import subprocess
import time
from collections import Counter
from itertools import cycle
from pathlib import Path

import httptools
import uvloop

_SCRIPT = """
local requests, sent = {}, 0
function init(arguments)
  for body in io.lines(arguments[1]) do
    requests[#requests + 1] = wrk.format("POST", nil, {["Content-Type"] = "application/json"}, body)
  end
end
function request()
  sent = sent + 1
  return requests[sent % #requests + 1]
end
"""
_MOST_CONNECTIONS = 900


def wrk(url: str, bodies: Path, connections: int, seconds: int) -> float:
    """Requests a second. `bodies` has one on each line."""
    script = bodies.with_suffix(".lua")
    script.write_text(_SCRIPT)
    options = ["-t1", f"-c{connections}", f"-d{seconds}s", "-s", script]
    report = subprocess.check_output(["wrk", *options, url, "--", bodies], text=True)
    if "Non-2xx" in report:
        raise RuntimeError(f"Some requests failed:\n{report}")
    return float(re.search(r"Requests/sec:\s+(\S+)", report)[1])


def at_rate(port: int, bodies: list[bytes], rate: float, seconds: float):
    """Sends on schedule, whether or not earlier requests were answered, as many sellers would.

    Gives the count of each status, and the seconds that each successful request took.
    """
    head = b"POST /v1/tag HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n"
    requests = cycle([head % len(body) + body for body in bodies])
    statuses, times, idle = Counter(), [], []

    class Client(asyncio.Protocol):
        def connection_made(self, transport):
            self.transport, self.parser = transport, httptools.HttpResponseParser(self)
            idle.append(self)

        def data_received(self, data):
            self.parser.feed_data(data)

        def on_message_complete(self):
            statuses[status := self.parser.get_status_code()] += 1
            if status == 200:
                times.append(time.perf_counter() - self.sent_at)
            idle.append(self)

    async def send():
        for _ in range(_MOST_CONNECTIONS):
            await asyncio.get_running_loop().create_connection(Client, "127.0.0.1", port)
        clients, sent, started = idle[:], 0, time.perf_counter()
        while (now := time.perf_counter()) < started + seconds:
            for _ in range(int((now - started) * rate) - sent):
                sent += 1
                if not idle:
                    statuses["not sent: every connection was waiting"] += 1
                    continue
                # In turn, so that no connection is closed for being idle.
                client = idle.pop(0)
                client.sent_at = time.perf_counter()
                client.transport.write(next(requests))
            await asyncio.sleep(0.001)
        for client in clients:
            client.transport.close()

    uvloop.run(send())
    return statuses, times
