"""Fits the quality ensemble."""

import lightgbm
import numpy as np

from listing_tagger.featurizers.batch import Batch
from listing_tagger.models.predictions import CategoryPredictions
from listing_tagger.models.quality.model import QualityModel, features
from listing_tagger.models.quality.recipe import QualityRecipe
from listing_tagger.models.stacking import cross_fit
from listing_tagger.models.taxonomy import Taxonomy
from listing_tagger.models.tree_conversion import from_lightgbm
from listing_tagger.models.trees import Forest
from listing_tagger.parts import Array


def fit_quality(
    batch: Batch,
    clarity: Array,
    conciseness: Array,
    categories: CategoryPredictions,
    taxonomy: Taxonomy,
    folds: Array,
    recipe: QualityRecipe,
    seed: int,
) -> tuple[QualityModel, Array, Array]:
    table = features(batch)

    def fit_target(grades: Array) -> tuple[Forest | None, Array]:
        if np.isfinite(grades).sum() < 50:
            return None, np.full(len(batch), np.nan, np.float32)

        def fit(rows: Array) -> Forest:
            rows = rows[np.isfinite(grades[rows])]
            parameters = {"num_leaves": 7, "verbose": -1, "num_threads": 1, "seed": seed}
            data = lightgbm.Dataset(table[rows], grades[rows])
            return from_lightgbm(lightgbm.train(parameters, data, recipe.trees))

        return cross_fit(fit, lambda forest, rows: forest.predict(table[rows]).clip(0, 1), folds)

    forests, held_out = zip(fit_target(clarity), fit_target(conciseness), strict=True)
    return QualityModel(list(forests)), held_out[0], held_out[1]
