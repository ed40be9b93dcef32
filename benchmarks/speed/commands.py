"""Figures of commands that start, do their work and exit."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from benchmarks.peers.category import Row
from benchmarks.speed.bench import COMMAND, FASTEST, WARM_UP, Bench, json_lines, kafka_arguments
from benchmarks.speed.rig import Topics
from benchmarks.speed.streaming import CPU
from benchmarks.speed.table import OURS, Figure

NO_SLOWER = "at most `run`'s"


def replay(bench: Bench) -> Iterator[Figure]:
    def cpu_seconds(listings: list[Row]) -> float:
        with Topics(bench.servers) as topics:
            topics.feed(listings)
            kafka = kafka_arguments(topics.job, output_prefix="output-")
            cpu = _cpu_seconds([*COMMAND, "replay", "--models", bench.models, *kafka])
            topics.check_all_answered()
        return cpu

    yield Figure(CPU, f"{OURS} `replay`", _extra_cost(bench, cpu_seconds), NO_SLOWER)


def tag_file(bench: Bench) -> Iterator[Figure]:
    def cpu_seconds(listings: list[Row]) -> float:
        with tempfile.NamedTemporaryFile(suffix=".jsonl") as file:
            Path(file.name).write_bytes(json_lines(listings))
            return _cpu_seconds([*COMMAND, "tag", file.name, "--models", bench.models])

    yield Figure(CPU, f"{OURS} `tag FILE`", _extra_cost(bench, cpu_seconds), NO_SLOWER)


def cold_start(bench: Bench) -> Iterator[Figure]:
    title = bench.listings[0]["title"]
    ours = [*COMMAND, "tag", f"--title={title}", "--models", bench.models]
    peer = [sys.executable, "-m", "benchmarks.peers.one_title", title, *bench.peer_models(FASTEST)]
    for system, command, target in ((OURS, ours, "under 1.5"), (FASTEST, peer, "")):
        _seconds(command)
        runs = [_seconds(command) for _ in range(bench.repeats)]
        yield Figure("One title from a new process, s", system, runs, target)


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
