"""A replay killed half-way and resumed must give exactly one result for each listing.

python -m benchmarks.replay [--listings 1000000] [--live-topics]
"""

import json
import resource
import subprocess
import sys
import tempfile
from collections import Counter
from itertools import islice

import msgspec
from cyclopts import run

from listing_tagger.catalogues.sample import sample_labels, sample_listings
from listing_tagger.lifecycle.recipe import load_recipe
from listing_tagger.lifecycle.store import ModelStore
from listing_tagger.lifecycle.training import train
from listing_tagger.streams.broker import LocalKafka
from listing_tagger.streams.kafka.clients import make_consumer
from listing_tagger.streams.kafka.offsets import committed_offsets
from listing_tagger.streams.kafka.publish import publish
from listing_tagger.streams.kafka.scan import scan
from tests.support.streams import cli_args, command, fresh_settings, wait_until

PATIENCE_SECONDS = 1_800


def kill_and_resume(kafka, models, listings, live_topics=False, first_run_options=()):
    numbered = enumerate(islice(sample_listings(), listings))
    publish(
        kafka, kafka.listings_topic, (msgspec.structs.replace(x, id=str(n)) for n, x in numbered)
    )
    replay = ["replay", "--models", models, "--job", "backfill", *cli_args(kafka)]
    topics = kafka.category_topic, kafka.quality_topic
    if not live_topics:
        topics = tuple(f"{topic}.backfill" for topic in topics)
        replay += ["--output-category-topic", topics[0], "--output-quality-topic", topics[1]]

    observer = make_consumer(kafka, f"{kafka.group}.replay.backfill")
    with command(*replay, *first_run_options):
        wait_until(lambda: _committed(observer, kafka) >= listings // 2, PATIENCE_SECONDS)
    killed_at, cpu_before = _committed(observer, kafka), _children_cpu_seconds()
    observer.close()
    with command(*replay, stdout=subprocess.DEVNULL) as resumed:
        assert resumed.wait(PATIENCE_SECONDS) == 0
    cpu_seconds = _children_cpu_seconds() - cpu_before
    return {
        "listings": listings,
        "done when killed": killed_at,
        "CPU µs a listing after resuming": round(cpu_seconds / max(listings - killed_at, 1) * 1e6),
        "category": _audit(kafka, topics[0], listings),
        "quality": _audit(kafka, topics[1], listings),
    }


def is_exact(figures):
    exact = {"results": figures["listings"], "missing": 0, "repeated": 0}
    return figures["category"] == figures["quality"] == exact


def _committed(observer, kafka):
    offsets = committed_offsets(observer, kafka.listings_topic, range(kafka.partitions))
    return sum(max(offset, 0) for offset in offsets.values())


def _children_cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _audit(kafka, topic, listings):
    counts = Counter(int(message.key()) for message in scan(kafka, topic))
    return {
        "results": counts.total(),
        "missing": sum(number not in counts for number in range(listings)),
        "repeated": counts.total() - len(counts),
    }


def main(*, listings: int = 1_000_000, live_topics: bool = False):
    """Exits with 1 unless each listing has exactly one event on each output topic."""
    with tempfile.TemporaryDirectory() as models, LocalKafka() as broker:
        store = ModelStore(models)
        store.promote(store.save(train(sample_labels(), load_recipe("fast"))))
        kafka = fresh_settings(broker, partitions=6)
        figures = kill_and_resume(kafka, models, listings, live_topics)
    print(json.dumps(figures, indent=2, ensure_ascii=False))
    sys.exit(not is_exact(figures))


if __name__ == "__main__":
    run(main)
