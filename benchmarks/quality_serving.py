"""Serves raw `lazada` titles with a model trained on the cleaned ones of `lazada-quality`.

    python -m benchmarks.quality_serving DATA_DIR

Prints what the scores cost beside the baseline, and how far cleaning a title moves them.
"""

import argparse
import re
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import msgspec
import numpy as np
from msgspec.structs import replace

from benchmarks.quality import read_labels
from benchmarks.quality_baseline import QualityBaseline
from listing_tagger.events import Label
from listing_tagger.featurizers.batch import Batch
from listing_tagger.featurizers.text import normalise
from listing_tagger.lifecycle.recipe import load_recipe
from listing_tagger.lifecycle.training import train
from listing_tagger.models.model import Model

RUNS = 7


def cleaned(row: Label) -> Label:
    return replace(row, title=re.sub(r"[^a-z0-9 ]", "", normalise(row.title).lower()))


def microseconds(work: Callable[[int], object], batch_count: int, size: int) -> str:
    work(0)
    costs = []
    for _ in range(RUNS):
        started = time.process_time()
        for batch in range(batch_count):
            work(batch)
        costs.append((time.process_time() - started) / (batch_count * size) * 1e6)
    return f"{statistics.median(costs):.1f} ({min(costs):.1f} to {max(costs):.1f})"


def print_costs(model: Model, baseline: QualityBaseline, rows: list[Label], size: int) -> None:
    count = min(len(rows) // size, 500)
    batches = [rows[start : start + size] for start in range(0, count * size, size)]
    categories = [model.category.predict(Batch(batch)) for batch in batches]
    # A new Batch each time, so that tokenizing is counted.
    steps = {
        "scores": lambda n: model.quality.predict(Batch(batches[n]), categories[n]),
        "baseline": lambda n: baseline.predict([row.title for row in batches[n]]),
    }
    for name, work in steps.items():
        print(f"{name}, batches of {size}: {microseconds(work, count, size)} µs of CPU a listing")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--recipe", default="fast")
    options = parser.parse_args()
    graded = read_labels(options.data / "lazada-quality.train.jsonl.gz")
    raw = read_labels(options.data / "lazada.train.jsonl.gz")
    model = train(graded, load_recipe(options.recipe)).model

    as_typed, as_cleaned = model.predict(Batch(raw)), model.predict(Batch(list(map(cleaned, raw))))
    for target in ("clarity", "conciseness"):
        shift = np.abs(getattr(as_typed, target) - getattr(as_cleaned, target)).mean()
        print(f"{target}: raw and cleaned titles differ by {shift:.4f} on average")
    baseline = QualityBaseline(msgspec.to_builtins(graded))
    for size in (500, 1):
        print_costs(model, baseline, raw, size)


if __name__ == "__main__":
    main()
