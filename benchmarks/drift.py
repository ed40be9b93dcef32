"""Drift and estimated accuracy on real catalogues, as a worker with default settings reports them.

    python -m benchmarks.drift DATA_FOLDER [--train lazada lazada-quality] [--then bigbasket]

Streams the dev part of the first training set, then that of another catalogue, with no pause.
"""

import argparse
from datetime import UTC, datetime
from pathlib import Path

from listing_tagger.catalogues.reader import read_labels
from listing_tagger.catalogues.training_set import read_training_set
from listing_tagger.lifecycle.drift import SIGNALS, drift_reference
from listing_tagger.lifecycle.recipe import load_recipe
from listing_tagger.lifecycle.training import train
from listing_tagger.serving.tagger import Tagger
from listing_tagger.streams.monitoring.monitor import Monitor
from listing_tagger.streams.monitoring.readings import Readings, StageSeconds

BATCH_SIZE = 50


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--train", nargs="+", default=["lazada"])
    parser.add_argument("--then", default="bigbasket")
    options = parser.parse_args()

    files = [options.data / f"{name}.train.jsonl.gz" for name in options.train]
    trained = train(read_training_set(files), load_recipe("fast"))
    tagger = Tagger(trained.model, "benchmark")
    familiar, foreign = (
        list(read_labels(options.data / f"{name}.dev.jsonl.gz"))
        for name in (options.train[0], options.then)
    )
    print_windows(tagger, drift_reference(trained), familiar, foreign)
    print_accuracy(tagger, options.train[0], familiar)


def print_windows(tagger, reference, familiar, foreign):
    readings = Readings()
    monitor = Monitor(readings)
    monitor.serving(tagger.version, datetime.now(UTC), reference)
    row = readings.rows[0]
    stream = familiar + foreign
    print("window", "foreign", *SIGNALS, "estimated_accuracy", "alert", sep=" | ")
    window_start = 0
    for start in range(0, len(stream), BATCH_SIZE):
        batch = stream[start : start + BATCH_SIZE]
        windows = row["drift_windows"]
        monitor.committed(tagger.tag_as_json(batch).predictions, [], StageSeconds(0, 0, 0, 0))
        if row["drift_windows"] > windows:
            end = start + len(batch)
            foreign_share = max(end - max(len(familiar), window_start), 0) / (end - window_start)
            print(
                int(row["drift_windows"]),
                f"{foreign_share:.0%}",
                *(f"{distance:.2f}" for distance in row["drift"]),
                f"{row['estimated_accuracy']:.1%}",
                "yes" if row["drifting"].any() else "no",
                sep=" | ",
            )
            window_start = end


def print_accuracy(tagger, name, labels):
    events = [result.category for result in tagger.tag(labels)]
    estimated = sum(event.confidence for event in events) / len(events)
    right = sum(event.path == label.category for event, label in zip(events, labels, strict=True))
    print(f"All of {name}.dev: estimated accuracy {estimated:.1%}, true {right / len(events):.1%}")


if __name__ == "__main__":
    main()
