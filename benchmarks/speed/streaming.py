"""Figures of a worker on Kafka. Each worker tags some listings before anything is measured."""

import gc
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import msgspec
import numpy as np
from confluent_kafka import Producer

from benchmarks.peers.category import Row
from benchmarks.speed.bench import BARE, FASTEST, FAUST, PEERS, WARM_UP, Bench
from benchmarks.speed.rig import PATIENCE, Topics, Worker, running
from benchmarks.speed.table import OURS, Figure, ratios

CPU = "Worker CPU, µs a listing"
FAUST_SHARE = 0.2

STEADY_RATE = 1_000
STEADY_SECONDS = 4
IDLE_SECONDS = 3


@contextmanager
def warm_worker(bench: Bench, system: str, *options: str) -> Iterator[tuple[Topics, Worker]]:
    with Topics(bench.servers) as topics:
        topics.feed(bench.listings[:WARM_UP])
        with running([*bench.command(system, topics.job), *options]) as worker:
            topics.wait_until_tagged(worker)
            yield topics, worker


def throughput(bench: Bench) -> Iterator[Figure]:
    """The systems take turns, so that a slow minute of the machine falls on all of them."""
    systems = OURS, BARE, *PEERS
    costs, rates, resident = defaultdict(list), defaultdict(list), {}
    with ExitStack() as stack:
        rigs = {system: stack.enter_context(warm_worker(bench, system)) for system in systems}
        for listings in bench.runs(bench.size):
            for system, (topics, worker) in rigs.items():
                size = round(bench.size * FAUST_SHARE) if system == FAUST else bench.size
                cpu = worker.cpu_seconds()
                topics.feed(listings[:size])
                started = time.perf_counter()
                topics.wait_until_tagged(worker)
                rates[system].append(size / (time.perf_counter() - started))
                costs[system].append((worker.cpu_seconds() - cpu) / size * 1e6)
        for system, (topics, worker) in rigs.items():
            resident[system] = sum(process.memory_info().rss for process in worker.family()) / 1e6
            topics.check_all_answered()
    for system in systems:
        yield Figure(CPU, system, costs[system])
        yield Figure("Listings a second", system, rates[system])
        yield Figure("Resident memory after the backlog, MB", system, [resident[system]])
    over_limit = ratios(costs[OURS], costs[BARE])
    yield Figure("Our CPU over the bare loop's", OURS, over_limit)
    for system in PEERS:
        advantage = ratios(costs[system], costs[OURS])
        yield Figure("CPU over ours", system, advantage)


def latency(bench: Bench) -> Iterator[Figure]:
    """Also the idle cost, since the worker is there and has nothing more to do."""
    for system in (OURS, FASTEST):
        size = min(bench.size, STEADY_RATE * STEADY_SECONDS)
        with warm_worker(bench, system) as (topics, worker):
            delays = [_delays(topics, listings) for listings in bench.runs(size)]
            idle = [_idle_percent(worker) for _ in range(bench.repeats)]
        for percent in (50, 99):
            runs = [np.percentile(run, percent) * 1e3 for run in delays]
            measure = f"Latency at {STEADY_RATE:,} a second, p{percent}, ms"
            yield Figure(measure, system, runs)
        yield Figure("Idle, % of a core", system, idle)


def second_worker(bench: Bench) -> Iterator[Figure]:
    with warm_worker(bench, OURS, "--workers", "2") as (topics, parent):
        for listings in bench.runs(bench.size // 4):
            topics.feed(listings)
            topics.wait_until_tagged(parent)
        workers = sorted(parent.family(), key=lambda process: process.memory_info().rss)[-2:]
        own = [worker.memory_full_info().uss / 1e6 for worker in workers]
        pages = [
            [area for area in worker.memory_maps() if area.path.startswith(str(bench.models))]
            for worker in workers
        ]
    measure = "Each of two workers, MB"
    yield Figure(measure, "memory of its own", own)
    shared = [sum(area.shared_clean + area.shared_dirty for area in areas) / 1e6 for areas in pages]
    yield Figure(measure, "model pages, shared", shared)


def _delays(topics: Topics, listings: list[Row]) -> list[float]:
    """From the time when a listing was due to be sent, until both its events have been read."""
    gc.freeze()  # Searching this process's many objects would count as the worker's delay.
    with topics.reader() as reader:
        for _ in range(2 * topics.sent):
            reader.poll(PATIENCE)
        producer = Producer(topics.client | {"linger.ms": 0})
        producer.list_topics(topics.job.listings_topic)
        start = time.perf_counter()
        due = {row["id"].encode(): start + n / STEADY_RATE for n, row in enumerate(listings)}
        delays, sent, received = {}, 0, 0
        while received < 2 * len(listings):
            elapsed = time.perf_counter() - start
            if elapsed > PATIENCE:
                raise RuntimeError(f"{received:,} events for {len(listings):,} listings")
            for row in listings[sent : int(elapsed * STEADY_RATE) + 1]:
                producer.produce(topics.job.listings_topic, msgspec.json.encode(row), row["id"])
                sent += 1
            for message in reader.consume(1_000, 0.001):
                delays[message.key()] = time.perf_counter() - due[message.key()]
                received += 1
        producer.flush()
    topics.sent += sent
    return list(delays.values())


def _idle_percent(worker: Worker) -> float:
    cpu = worker.cpu_seconds()
    time.sleep(IDLE_SECONDS)
    return (worker.cpu_seconds() - cpu) / IDLE_SECONDS * 100
