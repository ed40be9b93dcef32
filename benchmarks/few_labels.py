"""Accuracy from a pool of 5,000 listings with no labels, or with a few, on each dev part.

python -m benchmarks.few_labels DATA_DIR [--sets ...] [--recipes ...] [--seed N] [--work DIR]

The taxonomy is every path of the training part. Each line is one model, and the table at the end
holds the means over the catalogues.
"""

import argparse
import json
import logging
import tempfile
from collections import defaultdict
from pathlib import Path
from unittest.mock import patch

import numpy as np
from msgspec.structs import replace

from benchmarks.category import SMALL_SETS, read_labels
from listing_tagger.featurizers.batch import Batch
from listing_tagger.lifecycle.label_rules import LabelRules, OfficialCategory
from listing_tagger.lifecycle.recipe import load_recipe
from listing_tagger.lifecycle.selection import select
from listing_tagger.lifecycle.training import train
from listing_tagger.models.encoder import Encoder

POOL = 5_000
REPORTED = 200, 1_000
PLAIN = "fast, labels alone"


def remembering(encode, file):
    """The encoder is frozen, so each text need be encoded only once."""
    known = {}
    if file.exists():
        with np.load(file) as saved:
            known = dict(zip(json.loads(saved["texts"].tobytes()), saved["vectors"], strict=True))

    def remembered(encoder, texts):
        if new := list({text for text in texts if text not in known}):
            known.update(zip(new, encode(encoder, new), strict=True))
            listed = np.frombuffer(json.dumps(list(known)).encode(), np.uint8)
            np.savez(file, texts=listed, vectors=np.array(list(known.values())))
        return np.array([known[text] for text in texts]) if texts else encode(encoder, texts)

    return remembered


def models(pool, rules, recipe, rounds, unmarked):
    """Each is how its labels were picked, how many they are, and the model."""
    if recipe == PLAIN:
        for count in REPORTED:
            yield "random", count, train(pool[:count], load_recipe("fast")).model
        return

    def fit(labels):
        return train(labels, load_recipe(recipe), rules, unlabelled=pool).model

    labels, model = [], fit([])
    yield "none", 0, model
    for count in rounds:
        places = select(model, pool, count - len(labels), labels)
        # Left unmarked, the labels set thresholds, which shows what the mark protects against.
        labels += [replace(pool[place], chosen=not unmarked) for place in places]
        model = fit(labels)
        if count in REPORTED:
            yield "chosen", count, model
    for count in REPORTED:
        yield "random", count, fit(pool[:count])


def measure(model, dev):
    predicted = model.category.predict(Batch(dev))
    truth = model.category.taxonomy.numbers([row.category for row in dev])
    found = (predicted.candidates == truth[:, None]) & (predicted.candidates >= 0)
    right, accepted = found[:, 0], ~predicted.needs_review
    shuffled = np.random.default_rng(0).permutation(truth)
    shares = {
        "top_1": right,
        "top_6": found.any(axis=1),
        "confidence": predicted.probabilities[:, 0],
        "coverage": accepted,
        "precision": right[accepted],
        "top_1_on_shuffled_truth": (predicted.candidates[:, 0] == shuffled) & (shuffled >= 0),
    }
    return right, {key: round(100 * float(v.mean()), 1) for key, v in shares.items() if len(v)}


def mean_and_interval(by_set):
    """Of the catalogues' means, with rows as the unit of sampling."""
    error = np.sqrt(sum(values.var() / len(values) for values in by_set)) / len(by_set)
    return f"{100 * np.mean([values.mean() for values in by_set]):.1f} ± {196 * error:.1f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", default=SMALL_SETS)
    parser.add_argument("--recipes", nargs="+", default=["accurate", "fast", PLAIN])
    parser.add_argument("--rounds", nargs="*", type=int, default=[200, 600, 1_000])
    parser.add_argument("--seed", type=int, default=0, help="draws the pool")
    parser.add_argument("--unmarked", action="store_true", help="chosen labels pass as random")
    parser.add_argument("--work", type=Path, help="keeps encoded texts between runs")
    arguments = parser.parse_args()
    logging.basicConfig(level=logging.WARNING)
    work = arguments.work or Path(tempfile.mkdtemp())

    results = defaultdict(list)
    for name in arguments.sets:
        rows, dev = (read_labels(arguments.data, name, part) for part in ("train", "dev"))
        rules = LabelRules(list(map(OfficialCategory, sorted({row.category for row in rows}))))
        order = np.random.default_rng(arguments.seed).permutation(len(rows))
        pool = [rows[place] for place in order[:POOL]]
        with patch.object(Encoder, "encode", remembering(Encoder.encode, work / f"{name}.npz")):
            for recipe in arguments.recipes:
                fitted = models(pool, rules, recipe, arguments.rounds, arguments.unmarked)
                for picked, count, model in fitted:
                    right, figures = measure(model, dev)
                    results[recipe, picked, count].append(right.astype(float))
                    line = {"set": name, "recipe": recipe, "labels": f"{count} {picked}"}
                    print(json.dumps(line | figures), flush=True)

    for (recipe, picked, count), by_set in results.items():
        line = f"{recipe}, {count} {picked}: {mean_and_interval(by_set)}"
        for other in (recipe, "random", count), (PLAIN, "random", count):
            if other in results and results[other] is not by_set:
                gains = list(map(np.subtract, by_set, results[other]))
                line += f"; over {other[0]}, random: {mean_and_interval(gains)}"
        print(line)


if __name__ == "__main__":
    main()
