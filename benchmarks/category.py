"""Category accuracy on each catalogue's dev part, beside the baselines.

python -m benchmarks.category DATA_DIR [--sets ...] [--recipes ...] [--work DIR]
"""

import argparse
import gzip
import json
import logging
import resource
import tempfile
import time
from pathlib import Path

import msgspec
import numpy as np

from benchmarks.peers import training as peers
from listing_tagger import Label, parts
from listing_tagger.featurizers.batch import Batch
from listing_tagger.lifecycle.evaluation.category import score_categories
from listing_tagger.lifecycle.recipe import load_recipe
from listing_tagger.lifecycle.training import train
from listing_tagger.models.category.model import CategoryModel
from listing_tagger.models.families import find_families

SMALL_SETS = ["mwpd", "lazada", "flipkart", "bigbasket"]
BATCH = 500


def read_labels(data, name, part):
    """Without `seller_category`, which the baselines and MWPD's entrants did not use."""
    with gzip.open(data / f"{name}.{part}.jsonl.gz") as lines:
        labels = list(map(msgspec.json.Decoder(Label).decode, lines))
    for label in labels:
        label.seller_category = None
    return labels


def microseconds(score, rows, repeats=5):
    """CPU time a listing, in batches, tokenising included: the median of several passes."""
    passes = []
    for _ in range(repeats):
        started = time.process_time()
        for start in range(0, len(rows), BATCH):
            score(rows[start : start + BATCH])
        passes.append((time.process_time() - started) / len(rows) * 1e6)
    return round(float(np.median(passes)), 1)


def trained_model(data, name, recipe, work):
    stem = work / "category" / f"{name}-{Path(recipe).stem}"
    costs = {}
    if not stem.with_suffix(".safetensors").exists():
        labels = read_labels(data, name, "train")
        wall, cpu = time.monotonic(), time.process_time()
        model = train(labels, load_recipe(recipe)).model.category
        costs = {
            "train_seconds": round(time.monotonic() - wall),
            "train_cpu_seconds": round(time.process_time() - cpu),
            "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024,
        }
        stem.parent.mkdir(parents=True, exist_ok=True)
        parts.save(model, stem)
    return parts.load(CategoryModel, stem), costs


def measure_ours(data, name, recipe, work):
    model, costs = trained_model(data, name, recipe, work)
    dev = read_labels(data, name, "dev")
    true_paths, predicted = [row.category for row in dev], model.predict(Batch(dev))
    scores = score_categories(true_paths, predicted, model.taxonomy, find_families(dev))
    shown = "top_1 top_6 weighted_f1_over_levels calibration_error coverage precision"
    figures = {key: getattr(scores, key) for key in shown.split()}
    figures |= {key: getattr(scores, key) for key in ("accepted_coverage", "accepted_precision")}
    repeats = 1 if len(model.stack.stages) > 1 else 5
    speed = microseconds(lambda rows: model.predict(Batch(rows)), dev, repeats)
    return (
        {key: value and round(value, 4) for key, value in figures.items()} | costs | {"us": speed}
    )


def measure_peer(data, name, kind, work):
    peer = peers.load(peers.classifier_file(kind, data, name, work))
    dev = peers.read_rows(data, name, "dev")
    return {"top_1": round(peer.accuracy(dev), 4), "us": microseconds(peer.rank, dev)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", default=SMALL_SETS)
    parser.add_argument("--recipes", nargs="*", default=["fast", "accurate"])
    parser.add_argument("--peers", nargs="*", default=["svm", "fasttext"])
    parser.add_argument("--work", type=Path, help="keeps trained models between runs")
    arguments = parser.parse_args()
    logging.basicConfig(level=logging.WARNING)
    work = arguments.work or Path(tempfile.mkdtemp())

    errors = {}
    for name in arguments.sets:
        systems = [(kind, measure_peer) for kind in arguments.peers]
        systems += [(recipe, measure_ours) for recipe in arguments.recipes]
        for system, measure in systems:
            figures = measure(arguments.data, name, system, work)
            errors.setdefault(system, []).append(1 - figures["top_1"])
            print(json.dumps({"set": name, "system": system} | figures), flush=True)
    for recipe in arguments.recipes if "svm" in errors else []:
        fewer = 100 * (1 - np.divide(errors[recipe], errors["svm"]))
        print(f"{recipe}: {fewer.mean():.1f}% fewer errors than TF-IDF + SVM {fewer.round(1)}")


if __name__ == "__main__":
    main()
