"""From labels to a model, with an out-of-sample prediction for every label."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from listing_tagger.errors import UserError
from listing_tagger.events import Label
from listing_tagger.featurizers.batch import Batch
from listing_tagger.lifecycle.label_rules import LabelRules
from listing_tagger.models.category.training import fit_category
from listing_tagger.models.model import Model
from listing_tagger.models.predictions import Predictions
from listing_tagger.models.quality.training import fit_quality
from listing_tagger.models.recipe import Recipe
from listing_tagger.models.stacking import assign_folds
from listing_tagger.models.taxonomy import Taxonomy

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


def train(rows: Sequence[Label], recipe: Recipe, label_rules: LabelRules | None = None) -> Trained:
    """Fits both ensembles. `label_rules` must already have been applied to the rows."""
    label_rules = label_rules or LabelRules()
    paths = sorted({row.category for row in rows if row.category})
    clarity = np.array([row.clarity for row in rows], np.float32)
    conciseness = np.array([row.conciseness for row in rows], np.float32)
    if not paths and np.isnan(clarity).all() and np.isnan(conciseness).all():
        raise UserError("No row has a category, a clarity or a conciseness to learn from.")
    taxonomy = Taxonomy(paths, [label_rules.id_of(path) for path in paths])
    true_paths = taxonomy.numbers([row.category for row in rows])
    batch = Batch(rows)
    fold_count = recipe.folds if len(rows) <= _LARGE_CATALOGUE else min(recipe.folds, 3)
    folds = assign_folds(batch.titles, fold_count, recipe.seed)

    category, categories = fit_category(
        batch, true_paths, taxonomy, folds, recipe.category, recipe.seed
    )
    # A live listing has no true category, so quality learns from the predicted one.
    quality, *grades = fit_quality(
        batch, clarity, conciseness, categories, taxonomy, folds, recipe.quality, recipe.seed
    )
    held_out = Predictions(categories, grades[0], grades[1], batch.title_lengths)

    losses = {
        "top_1": (categories.candidates[:, 0] == true_paths)[true_paths >= 0],
        "clarity_rmse": (held_out.clarity - clarity) ** 2,
        "conciseness_rmse": (held_out.conciseness - conciseness) ** 2,
    }
    scores = {
        name: float(np.nanmean(values) ** (0.5 if name.endswith("rmse") else 1))
        for name, values in losses.items()
        if np.isfinite(values).any()
    }
    return Trained(Model(category, quality), recipe, label_rules, rows, held_out, scores)
