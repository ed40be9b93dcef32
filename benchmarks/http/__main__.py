"""python -m benchmarks.http DATA --work FOLDER [--mlserver PROGRAM]

MLServer pins old versions of several libraries, so it is run from an environment of its own.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from statistics import median

import httpx
import numpy as np

import listing_tagger
from benchmarks.http.load import at_rate, wrk
from benchmarks.peers.training import GRADED_SET, classifier_file, quality_file, read_rows
from benchmarks.speed.rig import running
from listing_tagger.lifecycle.store import ModelStore
from listing_tagger.streams.broker import free_ports

COMMAND = sys.executable, "-m", "listing_tagger", "--log-level=warning"
CONNECTIONS = 64
LABELS = {"category", "clarity", "conciseness"}


def check_answers(url: str, listings: list[dict], file: Path, models: Path) -> None:
    lines = subprocess.check_output([*COMMAND, "tag", file, "--models", models]).splitlines()
    with httpx.Client(timeout=60) as client, ThreadPoolExecutor(32) as pool:

        def ask(body):
            return client.post(url, json=body).json()

        ways = list(map(ask, listings)), ask(listings), list(pool.map(ask, listings))
    if any(answers != list(map(json.loads, lines)) for answers in ways):
        raise RuntimeError("An answer differs from that of `tag`.")
    print(f"{len(lines):,} answers equal `tag`'s: one at a time, in a list and 32 at once.")


def mlserver_folder(folder: Path, port: int, files: list[Path]) -> Path:
    """Tuned: no worker processes, metrics or logs, and batches as large as the load allows."""
    server = {"host": "127.0.0.1", "http_port": port, "grpc_port": free_ports(1)[0]}
    server |= {"parallel_workers": 0, "metrics_endpoint": None, "debug": False}
    model = {"name": "peer", "implementation": "benchmarks.peers.mlserver_model.Peer"}
    model |= {"max_batch_size": CONNECTIONS // 2, "max_batch_time": 0.005}
    model["parameters"] = {"extra": {"files": list(map(str, files))}}
    folder.mkdir(exist_ok=True)
    (folder / "settings.json").write_text(json.dumps(server))
    (folder / "model-settings.json").write_text(json.dumps(model))
    return folder


def await_answer(url: str, bodies: Path) -> None:
    body, headers = bodies.read_bytes().splitlines()[0], {"Content-Type": "application/json"}
    for _ in range(600):
        with suppress(httpx.HTTPError):
            httpx.post(url, content=body, headers=headers, timeout=120).raise_for_status()
            return
        time.sleep(0.2)
    raise RuntimeError(f"{url} does not answer")


def overload(worker, port: int, metrics_port: int, bodies: list[bytes], rate: float) -> None:
    memory, probes = [], []
    with ThreadPoolExecutor(1) as pool, httpx.Client() as client:
        load = pool.submit(at_rate, port, bodies, rate, 60)
        while not load.done():
            time.sleep(1)
            memory.append(worker.memory_info().rss / 1e6)
            for probed in (port, metrics_port):
                probe = client.get(f"http://127.0.0.1:{probed}/readyz").raise_for_status()
                probes.append(probe.elapsed.total_seconds())
    print(f"At {rate:,.0f} a second for a minute: {dict(load.result()[0])}")
    print(f"  MB every ten seconds: {[round(size) for size in memory[::10]]}")
    print(f"  The slowest of {len(probes)} probes took {1000 * max(probes):.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--work", type=Path, required=True)
    parser.add_argument("--set", default="lazada")
    parser.add_argument("--mlserver", type=Path)
    given = parser.parse_args()
    data, name, work = given.data, given.set, given.work.resolve()
    os.environ |= {
        "OMP_NUM_THREADS": "1",
        "OPENBLAS_NUM_THREADS": "1",
        "PYTHONPATH": os.pathsep.join(sys.path),
    }

    models = work / f"{name}.models"
    if not ModelStore(models).state().live:
        listing_tagger.train([data / f"{n}.train.jsonl.gz" for n in (name, GRADED_SET)], models)
    peer = [classifier_file("fasttext-hs", data, name, work), quality_file(data, work)]
    rows = read_rows(data, name, "dev")
    listings = [{key: row[key] for key in row.keys() - LABELS} for row in rows]
    texts = list(map(json.dumps, listings))
    plain, wrapped = work / "bodies.jsonl", work / "mlserver-bodies.jsonl"
    plain.write_text("\n".join(texts))
    tensor = {"name": "listing", "shape": [1, 1], "datatype": "BYTES"}
    wrapped.write_text("\n".join(json.dumps({"inputs": [tensor | {"data": [t]}]}) for t in texts))

    ours, metrics, single, batched, other = free_ports(5)
    serve = "serve", f"--models={models}", f"--port={ours}", f"--metrics-port={metrics}"
    fastapi = sys.executable, "-m", "benchmarks.peers.fastapi_app"
    systems = {
        "serve": ([*COMMAND, *serve], f"{ours}/v1/tag", plain),
        "FastAPI": ([*fastapi, single, "single", *peer], f"{single}/v1/tag", plain),
        "FastAPI, batched": ([*fastapi, batched, "batched", *peer], f"{batched}/v1/tag", plain),
    }
    if given.mlserver:
        start = given.mlserver, "start", mlserver_folder(work / "mlserver", other, peer)
        systems["MLServer"] = start, f"{other}/v2/models/peer/infer", wrapped

    with ExitStack() as servers:
        workers, rates = {}, {system: [] for system in systems}
        for system, (command, path, bodies) in systems.items():
            workers[system] = servers.enter_context(running(command))
            await_answer(f"http://127.0.0.1:{path}", bodies)
        check_answers(f"http://127.0.0.1:{ours}/v1/tag", listings, plain, models)
        # The systems take turns, so that a slow minute of the machine falls on all of them.
        for _ in range(5):
            for system, (_, path, bodies) in systems.items():
                rates[system].append(wrk(f"http://127.0.0.1:{path}", bodies, CONNECTIONS, 3))
        for system, found in rates.items():
            print(f"{system}: {median(found):,.0f} a second ({min(found):,.0f}–{max(found):,.0f})")

        bodies = [text.encode() for text in texts]
        statuses, times = at_rate(ours, bodies, 500, 20)
        p50, p99 = np.percentile(times, [50, 99]) * 1000
        print(f"At 500 a second: p50 {p50:.1f} ms, p99 {p99:.1f} ms, {dict(statuses)}")
        overload(workers["serve"], ours, metrics, bodies, 2 * median(rates["serve"]))


if __name__ == "__main__":
    main()
