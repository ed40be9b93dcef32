"""Cross-validates quality recipes beside the LightGBM baseline, on the same folds.

    python -m benchmarks.quality DATA_DIR --recipes fast accurate --seeds 0 1 2

Everything is fitted inside each outer fold, the category model included, so that quality
only ever meets predicted categories.
"""

import argparse
import gzip
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import msgspec
import numpy as np

from benchmarks.quality_baseline import QualityBaseline
from listing_tagger import parts
from listing_tagger.events import Label
from listing_tagger.featurizers.batch import Batch
from listing_tagger.lifecycle.recipe import Recipe, load_recipe
from listing_tagger.models.category.acceptance_training import Sampling
from listing_tagger.models.category.training import fit_category
from listing_tagger.models.predictions import CategoryPredictions
from listing_tagger.models.quality.model import QualityModel
from listing_tagger.models.quality.training import fit_quality
from listing_tagger.models.stacking import assign_folds
from listing_tagger.models.taxonomy import Taxonomy

FOLDS = 5


def read_labels(path: Path) -> list[Label]:
    with gzip.open(path) as lines:
        return [msgspec.json.decode(line, type=Label) for line in lines]


def grades_of(rows: list[Label]) -> np.ndarray:
    return np.array([(row.clarity, row.conciseness) for row in rows], np.float32)


def taxonomy_of(rows: list[Label]) -> Taxonomy:
    paths = sorted({row.category for row in rows})
    return Taxonomy(paths, [None] * len(paths))


def predicted_categories(
    train: Batch, test: Batch, seed: int, cache: Path | None
) -> list[CategoryPredictions]:
    """By the `fast` recipe: out of fold for the training rows, then for the test rows."""
    if cache and cache.with_suffix(".safetensors").exists():
        return parts.load(list[CategoryPredictions], cache)
    recipe, taxonomy = load_recipe("fast"), taxonomy_of(train.listings)
    paths = taxonomy.numbers([row.category for row in train.listings])
    sampling = Sampling.of(train.listings)
    folds = assign_folds(train.titles, recipe.folds, seed)[sampling.families]
    model, held_out = fit_category(train, paths, taxonomy, folds, sampling, recipe.category, seed)
    predictions = [held_out, model.predict(test)]
    if cache:
        parts.save(predictions, cache)
    return predictions


def fitted(
    recipe: Recipe, train: Batch, categories: CategoryPredictions, seed: int
) -> QualityModel:
    folds = assign_folds(train.titles, recipe.folds, seed)
    grades, taxonomy = grades_of(train.listings).T, taxonomy_of(train.listings)
    return fit_quality(train, *grades, categories, taxonomy, folds, recipe.quality, seed)[0]


def stages(
    model: QualityModel, test: Batch, categories: CategoryPredictions
) -> Iterator[tuple[str, np.ndarray]]:
    """The rows of the paper's Table 3."""
    stack, paths = model.stack, categories.candidates[:, 0]
    scores = stack.member_scores(stack.featurizer.features(test, model.lexicon, paths), paths)
    names = [f"1 {name}" for name in stack.first_layer] + [
        f"2 {name}" for name in stack.second_layer
    ]
    members = dict(zip(names, np.hsplit(scores, len(names)), strict=True))
    yield from members.items()
    if {"1 xgboost", "1 lstm", "1 cnn"} <= members.keys():
        trio = members["1 xgboost"] + members["1 lstm"] + members["1 cnn"]
        yield "2 mean of xgboost, lstm and cnn", trio / 3
    yield "3 ridge", stack.ridge.apply(scores)
    yield "3 ridge, calibrated", np.column_stack(model.predict(test, categories))


def cross_validate(
    rows: list[Label], recipes: list[Recipe], seed: int, cache: Path | None
) -> dict[tuple[str, str], np.ndarray]:
    everything = Batch(rows)
    # Another seed than the inner folds', or each inner fold would be an outer one.
    folds = assign_folds(everything.titles, FOLDS, 1_000 + seed)
    predictions = defaultdict(lambda: np.zeros((len(rows), 2)))
    for fold in range(FOLDS):
        tested = np.flatnonzero(folds == fold)
        train, test = everything.take(np.flatnonzero(folds != fold)), everything.take(tested)
        predictions["mean", ""][tested] = grades_of(train.listings).mean(axis=0)
        baseline = QualityBaseline(msgspec.to_builtins(train.listings), seed)
        titles = [row.title for row in test.listings]
        predictions["baseline", ""][tested] = np.column_stack(baseline.predict(titles))
        held_out, served = predicted_categories(
            train, test, seed, cache and cache / f"{seed}-{fold}"
        )
        for recipe in recipes:
            for stage, scores in stages(fitted(recipe, train, held_out, seed), test, served):
                predictions[recipe.name, stage][tested] = scores
    return predictions


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--recipes", nargs="+", default=["fast"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--cache", type=Path, help="a folder that keeps predicted categories")
    options = parser.parse_args()
    if options.cache:
        options.cache.mkdir(parents=True, exist_ok=True)
    rows = read_labels(options.data / "lazada-quality.train.jsonl.gz")
    recipes = [load_recipe(name) for name in options.recipes]

    errors = defaultdict(list)
    for seed in options.seeds:
        for system, scores in cross_validate(rows, recipes, seed, options.cache).items():
            errors[system].append((scores - grades_of(rows)) ** 2)

    # The recipes were designed on the file's first row and every second one after it.
    print("RMSE: the mean over seeds (least to most), on all rows and on those not used in design")
    print("| System | Clarity | Conciseness | Clarity, unused rows | Conciseness, unused rows |")
    for system, squares in errors.items():
        cells = [
            f"{by_seed.mean():.4f} ({by_seed.min():.4f} to {by_seed.max():.4f})"
            for subset in (slice(None), slice(1, None, 2))
            for by_seed in np.sqrt(np.array(squares)[:, subset].mean(axis=1)).T
        ]
        print("|", " | ".join([" ".join(system).strip(), *cells]), "|")
    print(f"{time.process_time():.0f} s of CPU")


if __name__ == "__main__":
    main()
