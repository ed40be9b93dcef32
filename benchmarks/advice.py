"""How many low scores the advice explains and mends, how often it is wrong, and what it costs.

    python -m benchmarks.advice DATA_DIR
    python -m benchmarks.advice DATA_DIR --sample 300 > suggestions.txt

The second form draws suggestions from five catalogues for someone to read, since no program can
tell whether a title's meaning changed. Every model also learns the grades of `lazada-quality`.
"""

import argparse
import random
import time
from itertools import islice
from pathlib import Path

import numpy as np
from msgspec.structs import replace
from scipy.stats import binomtest

from benchmarks.quality import read_labels
from listing_tagger import parts
from listing_tagger.advice.advisor import advise
from listing_tagger.advice.rules import TitleRules
from listing_tagger.events import Label
from listing_tagger.featurizers.batch import Batch
from listing_tagger.lifecycle.recipe import load_recipe
from listing_tagger.lifecycle.training import train
from listing_tagger.models.model import Model
from listing_tagger.models.predictions import Predictions

CATALOGUES = ("uhtt", "bigbasket", "flipkart", "mwpd", "lazada")
WORDINESS = {"wordy", "repeated_word", "synonym_stuffing", "promotional_phrase"}
MOST_ROWS = 10_000
RULES = TitleRules()


def fitted(data: Path, name: str, graded: list[Label], cache: Path | None) -> tuple:
    """The model, and what members that never saw them predict for the graded titles."""
    if cache and (cache / f"{name}.json").exists():
        return parts.load(tuple[Model, Predictions], cache / name)
    rows = read_labels(data / f"{name}.train.jsonl.gz")
    rows = random.Random(0).sample(rows, min(len(rows), MOST_ROWS))
    if name != "lazada":
        graded = [replace(row, category=None) for row in graded]
    trained = train(graded + rows, load_recipe("fast"))
    result = trained.model, trained.held_out[np.arange(len(graded))]
    if cache:
        parts.save(result, cache / name)
    return result


def show(what: str, is_so: np.ndarray) -> None:
    low, high = binomtest(int(is_so.sum()), len(is_so)).proportion_ci(method="wilson")
    print(f"{what}: {is_so.sum()} of {len(is_so)}, {is_so.mean():.1%} ({low:.1%} to {high:.1%})")


def print_reach(model: Model, rows: list[Label]) -> None:
    predicted = model.predict(Batch(rows))
    advice = advise(rows, predicted, model, RULES)
    is_named = np.array([any(issue.words for issue in issues) for issues in advice.issues])
    is_mended = np.array([title is not None for title in advice.suggestions])
    passes = np.array(advice.conciseness, float) >= 0.5
    is_low = predicted.conciseness < 0.3
    show("Under 0.3, with an issue that names words", is_named[is_low])
    show("Under 0.3, with a suggestion", is_mended[is_low])
    show("Under 0.3, with a suggestion that scores 0.5", passes[is_low])
    show("Overlong, with a suggestion that fits", is_mended[predicted.title_length > 150])


def print_agreement(model: Model, graded: list[Label], held_out: Predictions) -> None:
    issues = advise(graded, held_out, model, RULES).issues
    is_flagged = np.array([any(issue.code in WORDINESS for issue in found) for found in issues])
    grades = np.array([row.conciseness for row in graded])
    for name, given in (
        ("Graded", grades),
        ("Shuffled", np.random.default_rng(0).permutation(grades)),
    ):
        show(f"{name} concise, with a wordiness issue", is_flagged[given == 1])
        show(f"{name} wordy, with a wordiness issue", is_flagged[given == 0])


def print_cost(model: Model, rows: list[Label]) -> None:
    seconds = []
    for _ in range(30):
        started = time.process_time()
        predicted = model.predict(Batch(rows))
        scored = time.process_time()
        advise(rows, predicted, model, RULES)
        seconds.append((scored - started, time.process_time() - scored))
    both, advice = np.median(seconds, axis=0) / len(rows) * 1e6
    print(f"µs of CPU a listing: {advice:.1f} for advice, {both:.1f} for category and scores")


def print_sample(options: argparse.Namespace, graded: list[Label]) -> None:
    """An equal share from each catalogue. What one cannot fill passes to the next."""
    wanted, drawn = options.sample, random.Random(options.seed)
    for done, name in enumerate(CATALOGUES):
        model, _ = fitted(options.data, name, graded, options.cache)
        rows = read_labels(options.data / f"{name}.{options.part}.jsonl.gz")
        drawn.shuffle(rows)
        suggestions = advise(rows, model.predict(Batch(rows)), model, RULES).suggestions
        pairs = {row.title: title for row, title in zip(rows, suggestions, strict=True) if title}
        for before, after in islice(pairs.items(), wanted // (len(CATALOGUES) - done)):
            print(f"{name}\t{before}\t{after}")
            wanted -= 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--part", default="dev")
    parser.add_argument("--sample", type=int, help="print this many suggestions instead")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--cache", type=Path, help="a folder that keeps the trained models")
    options = parser.parse_args()
    if options.cache:
        options.cache.mkdir(parents=True, exist_ok=True)
    graded = read_labels(options.data / "lazada-quality.train.jsonl.gz")
    if options.sample:
        print_sample(options, graded)
        return
    model, held_out = fitted(options.data, "lazada", graded, options.cache)
    rows = read_labels(options.data / f"lazada.{options.part}.jsonl.gz")
    print_reach(model, rows)
    print_agreement(model, graded, held_out)
    print_cost(model, rows)


if __name__ == "__main__":
    main()
