"""From labels to a model, with an out-of-sample prediction for every label."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from listing_tagger.advice.training import learn_usage
from listing_tagger.errors import UserError
from listing_tagger.events import Label
from listing_tagger.featurizers.batch import Batch
from listing_tagger.lifecycle.label_rules import LabelRules
from listing_tagger.lifecycle.recipe import Recipe
from listing_tagger.models.category.acceptance_training import Sampling
from listing_tagger.models.category.precision import FEWEST_FAMILIES, precision_interval
from listing_tagger.models.category.training import fit_category
from listing_tagger.models.model import Model
from listing_tagger.models.predictions import CategoryPredictions, Predictions
from listing_tagger.models.quality.training import fit_quality
from listing_tagger.models.stacking import assign_folds
from listing_tagger.parts import Array
from listing_tagger.progress import step

# Past this many rows, three folds teach the next layer as well as five, in half the time.
_LARGE_CATALOGUE = 200_000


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


def train(
    rows: Sequence[Label],
    recipe: Recipe,
    label_rules: LabelRules | None = None,
    chosen: Array | None = None,
    was_accepted: Array | None = None,
) -> Trained:
    """Fits both ensembles. `label_rules` must already have been applied to the rows.

    `chosen` marks rows that may be no fair sample, such as corrections of wrong answers.
    `was_accepted` marks those that needed no review under the version that is being retrained.
    """
    label_rules = label_rules or LabelRules()
    paths = sorted({row.category for row in rows if row.category})
    clarity = np.array([row.clarity for row in rows], np.float32)
    conciseness = np.array([row.conciseness for row in rows], np.float32)
    if not paths and np.isnan(clarity).all() and np.isnan(conciseness).all():
        raise UserError("No row has a category, a clarity or a conciseness to learn from.")
    taxonomy = label_rules.taxonomy_of(paths)
    true_paths = taxonomy.numbers([row.category for row in rows])
    batch = Batch(rows)
    sampling = Sampling.of(rows, chosen, was_accepted)
    fold_count = recipe.folds if len(rows) <= _LARGE_CATALOGUE else min(recipe.folds, 3)
    folds = assign_folds(batch.titles, fold_count, recipe.seed)[sampling.families]

    category, categories = fit_category(
        batch, true_paths, taxonomy, folds, sampling, recipe.category, recipe.seed
    )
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
        model.usage = learn_usage(rows, held_out, model, recipe.quality.features.words)
    return Trained(model, recipe, label_rules, rows, held_out, scores)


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
