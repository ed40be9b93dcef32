"""Trains each peer's model once, and keeps it in a work folder."""

import gzip
import json
import pickle
import random
from collections.abc import Callable
from pathlib import Path

from benchmarks.peers.category import FastText, HierarchicalFastText, NapkinXC, Row, TfidfSvm

CLASSIFIERS = {
    "svm": TfidfSvm,
    "fasttext": FastText,
    "fasttext-hs": HierarchicalFastText,
    "napkinxc": NapkinXC,
}
GRADED_SET = "lazada-quality"

# One-against-rest SVMs on a million rows and thousands of paths fit neither the time nor memory.
SVM_MAX_ROWS = 20_000


def read_rows(data: Path, name: str, part: str) -> list[Row]:
    with gzip.open(data / f"{name}.{part}.jsonl.gz", "rt", encoding="utf-8") as lines:
        return list(map(json.loads, lines))


def classifier_file(kind: str, data: Path, name: str, work: Path) -> Path:
    def fit() -> object:
        rows = read_rows(data, name, "train")
        if kind == "svm" and len(rows) > SVM_MAX_ROWS:
            rows = random.Random(0).sample(rows, SVM_MAX_ROWS)
        return CLASSIFIERS[kind](rows)

    return _cached(work / "peers" / f"{name}.{kind}.pickle", fit)


def quality_file(data: Path, work: Path) -> Path:
    from benchmarks.quality_baseline import QualityBaseline

    file = work / "peers" / "quality.pickle"
    return _cached(file, lambda: QualityBaseline(read_rows(data, GRADED_SET, "train")))


def load(file: Path):
    with file.open("rb") as stream:
        return pickle.load(stream)


def _cached(file: Path, fit: Callable[[], object]) -> Path:
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        partial = file.with_suffix(".partial")
        with partial.open("wb") as stream:
            pickle.dump(fit(), stream, pickle.HIGHEST_PROTOCOL)
        partial.replace(file)
    return file
