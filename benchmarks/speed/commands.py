"""Figures of commands that start, do their work and exit."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

from benchmarks.peers.category import Row
from benchmarks.speed.bench import COMMAND, FASTEST, WARM_UP, Bench, json_lines, kafka_arguments
from benchmarks.speed.listings import FIELDS
from benchmarks.speed.rig import Topics
from benchmarks.speed.streaming import CPU
from benchmarks.speed.table import OURS, Figure
from listing_tagger.catalogues.formats.delimited import csv_text


def replay(bench: Bench) -> Iterator[Figure]:
    def cpu_seconds(listings: list[Row]) -> float:
        with Topics(bench.servers) as topics:
            topics.feed(listings)
            kafka = kafka_arguments(topics.job, output_prefix="output-")
            cpu = _cpu_seconds([*COMMAND, "replay", "--models", bench.models, *kafka])
            topics.check_all_answered()
        return cpu

    yield Figure(CPU, f"{OURS} `replay`", _extra_cost(bench, cpu_seconds))


def tag_file(bench: Bench) -> Iterator[Figure]:
    def cpu_seconds(kind: str, listings: list[Row]) -> float:
        rows = [FIELDS, *(map(listing.get, FIELDS) for listing in listings)]
        with tempfile.NamedTemporaryFile(suffix=f".{kind}") as file:
            content = csv_text(rows).encode() if kind == "csv" else json_lines(listings)
            Path(file.name).write_bytes(content)
            options = "--models", bench.models, "--output-format", kind
            return _cpu_seconds([*COMMAND, "tag", file.name, *options])

    for kind, name in (("jsonl", "JSON Lines"), ("csv", "CSV")):
        costs = _extra_cost(bench, partial(cpu_seconds, kind))
        yield Figure(CPU, f"{OURS} `tag`, {name} in and out", costs)


def cold_start(bench: Bench) -> Iterator[Figure]:
    title = bench.listings[0]["title"]
    ours = [*COMMAND, "tag", f"--title={title}", "--models", bench.models]
    peer = [sys.executable, "-m", "benchmarks.peers.one_title", title, *bench.peer_models(FASTEST)]
    for system, command in ((OURS, ours), (FASTEST, peer)):
        _seconds(command)
        runs = [_seconds(command) for _ in range(bench.repeats)]
        yield Figure("One title from a new process, s", system, runs)


def first_start(bench: Bench) -> Iterator[Figure]:
    command = [*COMMAND, "tag", f"--title={bench.listings[0]['title']}", "--models", bench.models]
    with tempfile.TemporaryDirectory() as empty:
        seconds = _seconds(command, NUMBA_CACHE_DIR=empty)
    yield Figure("The very first start, which compiles, s", OURS, [seconds])


def _extra_cost(bench: Bench, cpu_seconds: Callable[[list[Row]], float]) -> list[float]:
    """Microseconds for each listing that a long input has more than a short one."""
    short, long = bench.listings[:WARM_UP], bench.listings
    return [
        (cpu_seconds(long) - cpu_seconds(short)) / (len(long) - len(short)) * 1e6
        for _ in range(bench.repeats)
    ]


def _seconds(command: Sequence[object], **environment: str) -> float:
    started = time.perf_counter()
    arguments = list(map(str, command))
    subprocess.run(arguments, check=True, stdout=subprocess.DEVNULL, env=os.environ | environment)
    return time.perf_counter() - started


def _cpu_seconds(command: Sequence[object]) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    _seconds(command)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
