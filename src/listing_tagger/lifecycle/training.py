"""From labels to a model, with an out-of-sample prediction for every label."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from msgspec.structs import astuple

from listing_tagger.advice.training import learn_usage
from listing_tagger.errors import UserError
from listing_tagger.events import Label, Listing
from listing_tagger.featurizers.batch import Batch
from listing_tagger.lifecycle.label_rules import LabelRules
from listing_tagger.lifecycle.recipe import Recipe
from listing_tagger.models.category.acceptance_training import Sampling
from listing_tagger.models.category.few_labels.training import (
    MOST_LABELS,
    MOST_LABELS_WITH_ENCODER,
    fit_few_labels,
)
from listing_tagger.models.category.precision import FEWEST_FAMILIES, precision_interval
from listing_tagger.models.category.recipe import LinearLayer
from listing_tagger.models.category.training import fit_category
from listing_tagger.models.model import Model
from listing_tagger.models.predictions import CategoryPredictions, Predictions
from listing_tagger.models.quality.training import fit_quality
from listing_tagger.models.stacking import assign_folds
from listing_tagger.parts import Array
from listing_tagger.progress import step

# Past this many rows, three folds teach the next layer as well as five, in half the time.
_LARGE_CATALOGUE = 200_000
# Each is read, and perhaps encoded, again at every retraining.
_MOST_UNLABELLED = 20_000
_FEWEST_HELD_BACK = 100
_FEW_LABELS = 1_000


@dataclass(frozen=True)
class Trained:
    model: Model
    recipe: Recipe
    label_rules: LabelRules
    rows: Sequence[Label]
    held_out: Predictions
    """For each row, what members that never saw it predict."""
    scores: dict[str, float]
    """Measured on `held_out`."""
    unlabelled: Sequence[Label] = ()
    traffic: Predictions | None = None
    """What it predicts for unlabelled listings, which are more like live ones than its rows are."""


def train(
    rows: Sequence[Label],
    recipe: Recipe,
    label_rules: LabelRules | None = None,
    chosen: Array | None = None,
    was_accepted: Array | None = None,
    unlabelled: Sequence[Listing] = (),
) -> Trained:
    """Fits both ensembles. `label_rules` must already have been applied to the rows.

    `chosen` marks rows that may be no fair sample, such as corrections of wrong answers.
    `was_accepted` marks those that needed no review under the version that is being retrained.
    Of the `unlabelled` listings, only the text is read.
    """
    label_rules = label_rules or LabelRules()
    pool = _sample_of_unlabelled(unlabelled, rows, recipe.seed)
    everything = [*rows, *pool]
    labels = [row.category for row in rows if row.category]
    most_labels = MOST_LABELS_WITH_ENCODER if recipe.category.reranker else MOST_LABELS
    has_few_labels = not labels or (bool(pool) and len(labels) <= most_labels)
    paths = set(labels)
    # Thousands of unused categories cost accuracy and speed, so only a shop that is starting out
    # gets them. A forest can only ever answer with a path that it has seen.
    if has_few_labels or (pool and isinstance(recipe.category.first_layer, LinearLayer)):
        paths |= label_rules.official_paths()
    clarity = np.array([row.clarity for row in everything], np.float32)
    conciseness = np.array([row.conciseness for row in everything], np.float32)
    if not (paths and everything) and np.isnan(clarity).all() and np.isnan(conciseness).all():
        raise UserError("No row has a category, a clarity or a conciseness to learn from.")
    taxonomy = label_rules.taxonomy_of(sorted(paths))
    true_paths = taxonomy.numbers([row.category for row in everything])
    batch, in_pool = Batch(everything), np.arange(len(everything)) >= len(rows)
    masks = (None if m is None else np.pad(m, (0, len(pool))) for m in (chosen, was_accepted))
    sampling = Sampling.of(everything, *masks)
    fold_count = recipe.folds if len(rows) <= _LARGE_CATALOGUE else min(recipe.folds, 3)
    folds = assign_folds(batch.titles, fold_count, recipe.seed)[sampling.families]

    # Drift is measured against listings that the model has not read, where some can be spared.
    held_back = in_pool & (folds == 0)
    held_back &= _FEWEST_HELD_BACK <= held_back.sum() <= len(pool) * 2 / 3

    data = batch, true_paths, taxonomy, folds, sampling, recipe.category
    if has_few_labels and paths:
        category, categories = fit_few_labels(*data, held_back)
    else:
        category, categories = fit_category(*data, recipe.seed)
    # A live listing has no true category, so quality learns from the predicted one.
    quality, *grades = fit_quality(
        batch, clarity, conciseness, categories, taxonomy, folds, recipe.quality, recipe.seed
    )
    held_out = Predictions(categories, grades[0], grades[1], batch.title_lengths)

    scores = _category_scores(categories, true_paths, sampling.families)
    for name, errors in ("clarity", grades[0] - clarity), ("conciseness", grades[1] - conciseness):
        if np.isfinite(errors).any():
            scores[f"{name}_rmse"] = float(np.sqrt(np.nanmean(errors**2)))
    model = Model(category, quality)
    with step("Advice: learning how sellers use their words"):
        model.usage = learn_usage(everything, held_out, model, recipe.quality.features.words)
    traffic = held_out[held_back if held_back.any() else in_pool] if pool else None
    return Trained(model, recipe, label_rules, rows, held_out[~in_pool], scores, pool, traffic)


def _sample_of_unlabelled(
    listings: Sequence[Listing], rows: Sequence[Label], seed: int
) -> list[Label]:
    """Without those that are among the rows, and without any label that they came with."""
    known = {(row.id, row.title) for row in rows} if listings else set()
    others = list({k: x for x in listings if (k := (x.id, x.title)) not in known}.values())
    sample = np.sort(np.random.default_rng(seed).permutation(len(others))[:_MOST_UNLABELLED])
    return [Label(*astuple(others[at])[: len(Listing.__struct_fields__)]) for at in sample.tolist()]


def review_notes(trained: Trained) -> list[str]:
    """What the labels cannot show, in sentences."""
    stack, labels = trained.model.category.stack, [row for row in trained.rows if row.category]
    selected = sum(row.chosen and not row.audit for row in labels)
    if stack and not labels:
        return [
            "This version has no category labels, so its precision cannot be measured and every "
            "listing needs review. `listing-tagger select` picks the listings to label first."
        ]
    if not stack or not selected:
        return []
    notes = [
        f"{selected:,} of the {len(labels):,} category labels were chosen for what they teach. "
        "They are not typical listings, so the held-out scores do not describe live traffic."
    ]
    if stack.acceptance.whole_path is None:
        notes.append(
            "Every listing needs review, because only labels that were not chosen can show that "
            "the precision target is met. `listing-tagger select --audit` draws such a sample."
        )
    return notes


def better_recipe(trained: Trained) -> str | None:
    """Advice for a catalogue with few labels, from benchmarks/few_labels.py."""
    labels = sum(bool(row.category) for row in trained.rows)
    wanted = {
        "--taxonomy FILE": trained.label_rules.taxonomy,
        "--unlabelled FILE": trained.unlabelled,
        "--recipe accurate": trained.recipe.category.reranker,
    }
    missing = [option for option, given in wanted.items() if not given]
    if trained.model.category.stack is None or labels > _FEW_LABELS or not missing:
        return None
    return (
        f"With {labels:,} category labels, the `accurate` recipe with a taxonomy and unlabelled "
        f"listings usually does best for English text. To try it, add: {' '.join(missing)}"
    )


def describe_scores(scores: dict[str, float]) -> list[str]:
    """`Trained.scores` in sentences."""

    def with_interval(name: str) -> str:
        low, high = scores[f"{name}_low"], scores[f"{name}_high"]
        return f"{scores[name]:.1%} (95% interval {low:.1%} to {high:.1%})"

    lines = []
    if "top_1" in scores:
        products = f"{scores['families']:,.0f} product{'' if scores['families'] == 1 else 's'}"
        if scores["families"] < FEWEST_FAMILIES:
            lines.append(
                f"The rows hold only {products}, too few for a held-out score to mean anything. "
                "Add labelled listings of other products."
            )
        lines.append(f"Held-out top-1 on {products} is {with_interval('top_1')}.")
        lines.append(
            f"{scores['coverage']:.1%} of held-out listings need no review, and their precision "
            f"is {with_interval('precision')}."
            if "precision" in scores
            else "Every held-out listing needs review: these rows cannot show that new products "
            "would meet the precision target. More labelled products will help."
        )
    for name in ("clarity", "conciseness"):
        if (rmse := scores.get(f"{name}_rmse")) is not None:
            lines.append(f"Held-out RMSE for {name} is {rmse:.4f}.")
    return lines


def _category_scores(
    held_out: CategoryPredictions, true_paths: Array, families: Array
) -> dict[str, float]:
    labelled, right = true_paths >= 0, held_out.candidates[:, 0] == true_paths
    accepted = labelled & ~held_out.needs_review
    scores = {"families": float(len(np.unique(families[labelled])))}
    for name, rows in ("top_1", labelled), ("precision", accepted):
        if rows.any():
            low, high = precision_interval(right[rows], families[rows])
            scores |= {name: float(right[rows].mean()), f"{name}_low": low, f"{name}_high": high}
    if labelled.any():
        scores["coverage"] = float(accepted[labelled].mean())
    return scores
