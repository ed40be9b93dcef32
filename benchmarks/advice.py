"""How many low scores the advice explains and mends, how often it is wrong, and what it costs.

    python -m benchmarks.advice DATA_DIR
    python -m benchmarks.advice DATA_DIR --sample 300 > suggestions.txt

The second form draws suggestions from five catalogues for someone to read, since no program can
tell whether a title's meaning changed.
"""

import argparse
import gzip
import random
import time
from itertools import islice
from pathlib import Path

import msgspec
import numpy as np
from msgspec.structs import replace
from scipy.stats import binomtest

from benchmarks.quality import read_labels
from listing_tagger import parts
from listing_tagger.advice.advisor import advise
from listing_tagger.advice.rules import TitleRules
from listing_tagger.advice.training import learn_usage
from listing_tagger.events import Label
from listing_tagger.featurizers.batch import Batch
from listing_tagger.lifecycle.recipe import load_recipe
from listing_tagger.lifecycle.training import train
from listing_tagger.models.model import Model
from listing_tagger.models.predictions import Predictions

CATALOGUES = ("uhtt", "bigbasket", "flipkart", "mwpd", "lazada")
WORDINESS = {"wordy", "repeated_word", "synonym_stuffing", "promotional_phrase"}
MOST_ROWS = 50_000
RULES = TitleRules()


def fitted(data: Path, graded: list[Label], cache: Path | None) -> tuple[Model, Predictions]:
    """The model, and what members that never saw them predict for the graded titles."""
    if cache and (cache / "lazada.json").exists():
        return parts.load(tuple[Model, Predictions], cache / "lazada")
    trained = train(graded + read_labels(data / "lazada.train.jsonl.gz"), load_recipe("fast"))
    result = trained.model, trained.held_out[np.arange(len(graded))]
    if cache:
        parts.save(result, cache / "lazada")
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


def print_sample(options: argparse.Namespace, lazada: Model) -> None:
    """An equal share from each catalogue. What one cannot fill passes to the next."""
    wanted, drawn = options.sample, random.Random(options.seed)
    skipped = (
        set(options.skip.read_text("utf-8").replace("\n", "\t").split("\t"))
        if options.skip
        else set()
    )
    for done, name in enumerate([*CATALOGUES, "lazada-quality"]):
        # The dev parts give too few suggestions to draw from.
        with gzip.open(options.data / f"{name}.train.jsonl.gz") as lines:
            rows = [msgspec.json.decode(line, type=Label) for line in islice(lines, MOST_ROWS)]
        # Only `lazada` has grades, so its scores serve all. Each set teaches its own usage.
        predicted = lazada.predict(Batch(rows))
        model = replace(lazada, usage=learn_usage(rows, predicted, lazada, {}))
        suggestions = advise(rows, predicted, model, RULES).suggestions
        pairs = {row.title: title for row, title in zip(rows, suggestions, strict=True) if title}
        unread = sorted(pairs.keys() - skipped)
        share = wanted // max(len(CATALOGUES) - done, 1)
        for title in drawn.sample(unread, min(len(unread), share)):
            print(f"{name}\t{title}\t{pairs[title]}")
            wanted -= 1


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sample", type=int, help="print this many suggestions instead")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--skip", type=Path, help="an earlier sample, whose titles are left out")
    parser.add_argument("--cache", type=Path, help="a folder that keeps the trained model")
    options = parser.parse_args()
    if options.cache:
        options.cache.mkdir(parents=True, exist_ok=True)
    graded = read_labels(options.data / "lazada-quality.train.jsonl.gz")
    model, held_out = fitted(options.data, graded, options.cache)
    if options.sample:
        print_sample(options, model)
        return
    rows = read_labels(options.data / "lazada.dev.jsonl.gz")
    print_reach(model, rows)
    print_agreement(model, graded, held_out)
    print_cost(model, rows)


if __name__ == "__main__":
    main()
