"""What metrics and drift cost a worker, in CPU time, beside the tagging of the same batches.

    python -m benchmarks.monitoring DATA_FOLDER [--models FOLDER]

Kafka's share of a worker's time is left out of the total, so the share in a worker is smaller.
"""

import argparse
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
from prometheus_client import generate_latest

from listing_tagger.catalogues.reader import read_listings
from listing_tagger.cli.app import main as command
from listing_tagger.events import Listing
from listing_tagger.serving.decoding import Decoder
from listing_tagger.serving.live_model import LiveModel
from listing_tagger.streams.monitoring.monitor import Monitor
from listing_tagger.streams.monitoring.readings import Readings, StageSeconds
from listing_tagger.streams.monitoring.workers import WorkerMetrics

BATCH_SIZES = (1, 16, 256, 2_048)
SCRAPES = 100


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--models", help="a store to use, in place of training on lazada")
    options = parser.parse_args()
    files = [str(options.data / f"{name}.train.jsonl.gz") for name in ("lazada", "lazada-quality")]
    records = list(map(msgspec.json.encode, read_listings(Path(files[0]))))
    with TemporaryDirectory() as folder:
        if not options.models:
            command(["train", *files, "--models", folder])
        report(LiveModel(options.models or folder), records)


def report(live, records):
    readings = Readings()
    monitor = Monitor(readings)
    monitor.assigned(1)
    measure(live, monitor, records[:2_000], 100)
    print("batch | tagging µs a batch | monitoring µs a batch | share")
    for size in BATCH_SIZES:
        tagging, monitoring = measure(live, monitor, records, size)
        share = monitoring / (tagging + monitoring)
        print(f"{size} | {tagging * 1e6:,.0f} | {monitoring * 1e6:,.0f} | {share:.1%}")
    started = time.thread_time()
    for _ in range(SCRAPES):
        generate_latest(WorkerMetrics(readings))
    print(f"A scrape: {(time.thread_time() - started) / SCRAPES * 1e3:.1f} ms")


def measure(live, monitor, records, size):
    """Seconds a batch. The two take turns as in a worker, so neither has the caches to itself."""
    decode = Decoder(Listing).decode
    tagger, manifest, reference = live.serving
    starts = range(0, len(records) - size + 1, size)
    tagging = monitoring = 0.0
    for start in starts:
        began = time.thread_time()
        tagged = tagger.tag_as_json(list(map(decode, records[start : start + size])))
        committed = time.thread_time()
        monitor.serving(tagger.version, manifest.created, reference)
        monitor.load_failures(live.failures)
        timestamps = [time.time_ns() // 10**6 for _ in tagged.category]
        monitor.committed(tagged.predictions, timestamps, StageSeconds(0.001, 0.01, 0.002, 0.005))
        monitor.lag(0)
        monitoring += time.thread_time() - committed
        tagging += committed - began
    return tagging / len(starts), monitoring / len(starts)


if __name__ == "__main__":
    main()
