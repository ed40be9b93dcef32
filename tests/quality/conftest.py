import msgspec
import numpy as np
import pytest

from listing_tagger.featurizers.batch import Batch
from listing_tagger.lifecycle.recipe import load_recipe
from listing_tagger.models.category.model import abstentions
from listing_tagger.models.quality.recipe import QualityRecipe
from listing_tagger.models.quality.training import fit_quality
from listing_tagger.models.stacking import assign_folds
from listing_tagger.models.taxonomy import Taxonomy

SMALL_TREES = {"model": "lightgbm", "trees": 30, "parameters": {"num_leaves": 4}}


@pytest.fixture(scope="session")
def fit():
    """Fits a small quality ensemble alone. Gives the model and its held-out scores."""

    def fit(rows, **changes):
        small = {"first_layer": {"trees": SMALL_TREES}, "second_layer": {"trees": SMALL_TREES}}
        recipe = msgspec.to_builtins(load_recipe("fast").quality) | small | changes
        batch = Batch(rows)
        grades = np.array([(row.clarity, row.conciseness) for row in rows], np.float32)
        return fit_quality(
            batch,
            *grades.T,
            abstentions(len(rows)),
            Taxonomy([], []),
            assign_folds(batch.titles, 3),
            msgspec.convert(recipe, QualityRecipe),
            seed=0,
        )

    return fit


@pytest.fixture(scope="session")
def score():
    """Rows × (clarity, conciseness)."""
    return lambda model, rows: np.column_stack(model.predict(Batch(rows), abstentions(len(rows))))
