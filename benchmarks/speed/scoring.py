"""Figures of the models alone, with no Kafka and no files."""

import multiprocessing
import time
from collections.abc import Callable, Iterator, Sequence
from statistics import median

import msgspec

from benchmarks.peers import training
from benchmarks.peers.category import Row
from benchmarks.speed.bench import FASTEST, PEERS, Bench
from benchmarks.speed.listings import without_labels
from benchmarks.speed.table import OURS, Figure, ratios
from listing_tagger import Listing
from listing_tagger.events import parse_path

BATCH_SIZE = 1_000
SINGLE_CALLS = 300

Tag = Callable[[Sequence], object]
Prepare = Callable[[list[Row]], Sequence]


def accuracy(bench: Bench) -> Iterator[Figure]:
    measure = "Top-1 on the dev part, %"
    results = bench.tagger.tag(_as_listings(list(map(without_labels, bench.dev))))
    pairs = zip(results, bench.dev, strict=True)
    right = sum(result.category.path == parse_path(row["category"]) for result, row in pairs)
    yield Figure(measure, OURS, [100 * right / len(results)])
    for system in PEERS:
        classifier = training.load(bench.peer_models(system)[0])
        yield Figure(measure, system, [100 * classifier.accuracy(bench.dev)])


def one_listing(bench: Bench) -> Iterator[Figure]:
    for system, tag, prepare in _scorers(bench):
        runs = [
            median(_seconds(tag, [listing]) for listing in prepare(rows)) * 1e6
            for rows in bench.runs(min(bench.size, SINGLE_CALLS))
        ]
        yield Figure("One listing in Python, µs", system, runs)


def long_descriptions(bench: Bench) -> Iterator[Figure]:
    if not any(row.get("description") for row in bench.dev):
        return
    for system, tag, prepare in _scorers(bench):
        plain, long = [], []
        for rows in bench.runs(min(bench.size, 2 * BATCH_SIZE)):
            texts = [row.get("description", "") for row in rows]
            longer = [
                row | {"description": " ".join(texts[at - back] for back in range(10))}
                for at, row in enumerate(rows)
            ]
            plain.append(_seconds(tag, prepare(rows), time.process_time))
            long.append(_seconds(tag, prepare(longer), time.process_time))
        yield Figure("Cost with descriptions ten times as long", system, ratios(long, plain))


def two_workers(bench: Bench) -> Iterator[Figure]:
    for system, tag, prepare in _scorers(bench):
        gains = []
        for rows in bench.runs(bench.size // 2):
            listings = prepare(rows)
            gains.append(2 * _slowest(1, tag, listings) / _slowest(2, tag, listings))
        yield Figure("Two processes' rate over one's, scoring alone", system, gains)


def _scorers(bench: Bench) -> Iterator[tuple[str, Tag, Prepare]]:
    for system, tag, prepare in (
        (OURS, bench.tagger.tag, _as_listings),
        (FASTEST, bench.scorer.tag, list),
    ):
        tag(prepare(bench.listings[:BATCH_SIZE]))
        yield system, tag, prepare


def _as_listings(rows: list[Row]) -> list[Listing]:
    return msgspec.convert(rows, list[Listing])


def _seconds(tag: Tag, listings: Sequence, clock: Callable[[], float] = time.perf_counter) -> float:
    started = clock()
    for start in range(0, len(listings), BATCH_SIZE):
        tag(listings[start : start + BATCH_SIZE])
    return clock() - started


def _slowest(count: int, tag: Tag, listings: Sequence) -> float:
    """Forked processes have the warm model already, and each tags all the listings."""
    context = multiprocessing.get_context("fork")
    barrier, times = context.Barrier(count), context.Queue()

    def work() -> None:
        barrier.wait()
        times.put(_seconds(tag, listings))

    processes = [context.Process(target=work) for _ in range(count)]
    for process in processes:
        process.start()
    for process in processes:
        process.join()
    return max(times.get(timeout=1) for _ in processes)
