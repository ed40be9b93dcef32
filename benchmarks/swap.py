"""How long a swap pauses a worker's output, and whether its memory grows from swap to swap.

python -m benchmarks.swap DATA_FOLDER [--models STORE]
"""

import argparse
import gc
import itertools
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from pathlib import Path

import msgspec
import psutil

from listing_tagger.catalogues.reader import read_listings
from listing_tagger.catalogues.training_set import read_training_set
from listing_tagger.demo.traffic import Traffic
from listing_tagger.lifecycle.recipe import Recipe, load_recipe
from listing_tagger.lifecycle.store import ModelStore
from listing_tagger.lifecycle.training import Trained, train
from listing_tagger.streams.broker import LocalKafka
from listing_tagger.streams.settings import KafkaSettings

LISTINGS_A_SECOND = 1_000
SWAPS = 20


def live_version_of(store: ModelStore) -> Trained:
    manifest = store.manifest(version := store.require_live())
    return Trained(
        store.load_model(version),
        msgspec.convert(manifest.recipe, Recipe),
        store.load_label_rules(version),
        store.load_rows(version),
        store.load_held_out(version),
        manifest.scores,
    )


def longest_pause(traffic: Traffic, until: Callable[[], bool], then_seconds: float) -> float:
    """The longest time, in ms, for which a read_committed reader of a steady stream got nothing."""
    started, before, end = time.monotonic(), traffic.sent, None
    while end is None or time.monotonic() < end:
        traffic.send(before + int((time.monotonic() - started) * LISTINGS_A_SECOND) - traffic.sent)
        traffic.receive()
        if end is None and until():
            end = time.monotonic() + then_seconds
    times = [started, *(answer.at for answer in traffic.answers if answer.at > started)]
    return 1_000 * max(later - earlier for earlier, later in itertools.pairwise(times))


def measure(store: ModelStore, versions: list[str], traffic: Traffic, pid: int) -> None:
    def is_serving(version: str) -> Callable[[], bool]:
        answers = traffic.answers
        return lambda: bool(answers) and answers[-1].category.model_version == version

    longest_pause(traffic, is_serving(versions[1]), 10)
    pauses: dict[str, list[float]] = {"with a swap": [], "with none": []}
    megabytes = []
    with ThreadPoolExecutor(1) as operator:
        for version in versions * (SWAPS // 2):
            started = time.monotonic()
            operator.submit(store.promote, version)
            pauses["with a swap"].append(longest_pause(traffic, is_serving(version), 0.5))
            as_long = time.monotonic() - started
            pauses["with none"].append(longest_pause(traffic, lambda: True, as_long))
            megabytes.append(psutil.Process(pid).memory_info().rss / 1e6)
    for name, longest in pauses.items():
        print(
            f"Longest pause in each of {SWAPS} stretches {name}: "
            f"median {statistics.median(longest):.0f} ms, worst {max(longest):.0f} ms"
        )
    print("Worker's resident MB after each swap:", *(f"{size:.0f}" for size in megabytes))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--models", help="swap this store's live model instead of training one")
    arguments = parser.parse_args()
    files = [arguments.data / f"{name}.train.jsonl.gz" for name in ("lazada", "lazada-quality")]
    if arguments.models:
        trained = live_version_of(ModelStore(arguments.models))
    else:
        trained = train(read_training_set(files), load_recipe("fast"))
    listings = list(read_listings(arguments.data / "lazada.dev.jsonl.gz"))

    with ExitStack() as stack:
        store = ModelStore(stack.enter_context(tempfile.TemporaryDirectory()))
        versions = [store.save(trained), store.save(trained)]
        del trained
        store.promote(versions[1])
        servers = stack.enter_context(LocalKafka()).bootstrap_servers
        kafka = KafkaSettings(bootstrap_servers=servers)
        traffic = stack.enter_context(closing(Traffic(kafka, listings)))
        run = ["run", "--models", store.location, "--bootstrap-servers", servers]
        worker = subprocess.Popen([sys.executable, "-m", "listing_tagger", *run])
        stack.enter_context(worker)
        stack.callback(worker.terminate)
        measure(store, versions, traffic, worker.pid)


if __name__ == "__main__":
    gc.disable()  # A collection in this process would count as a pause of the worker's.
    main()
