"""Fits the category ensemble: first level, ranker and acceptance, each on held-out answers."""

from pathlib import Path

import numpy as np

from listing_tagger.events import Listing
from listing_tagger.featurizers.batch import Batch
from listing_tagger.featurizers.word_vector_training import learn_word_vectors, read_pretrained
from listing_tagger.featurizers.word_vectors import WordVectors
from listing_tagger.models.category.acceptance import fit_acceptance
from listing_tagger.models.category.forests.training import cross_fit_forests
from listing_tagger.models.category.linear.expansion import VECTOR_BLOCKS
from listing_tagger.models.category.linear.training import cross_fit_linear
from listing_tagger.models.category.model import CategoryModel, FirstLevel, Stack, abstentions
from listing_tagger.models.category.ranker import Ranker, listing_context
from listing_tagger.models.category.ranker_training import fit_ranker
from listing_tagger.models.category.recipe import CategoryRecipe, LinearLevel, RankerSettings
from listing_tagger.models.category.shortlist import Shortlist
from listing_tagger.models.predictions import CategoryPredictions
from listing_tagger.models.stacking import cross_fit
from listing_tagger.models.taxonomy import Taxonomy
from listing_tagger.parts import Array
from listing_tagger.progress import step


def fit_category(
    batch: Batch, paths: Array, taxonomy: Taxonomy, folds: Array, recipe: CategoryRecipe, seed: int
) -> tuple[CategoryModel, CategoryPredictions]:
    """`paths` is -1 for a row with no category. Every row gets an out-of-sample prediction."""
    if not len(taxonomy):
        return CategoryModel(taxonomy, None), abstentions(len(batch))
    given = np.arange(len(batch))
    words = _word_vectors(batch, recipe, seed)
    batch, origins = with_bare_copies(batch, paths, seed)
    paths, folds = paths[origins], folds[origins]

    taught = np.where(np.arange(len(batch)) < len(given), paths, -1)
    level, size = recipe.first_level, recipe.ranker.candidates
    first_level: FirstLevel
    if isinstance(level, LinearLevel):
        first_level, shortlist = cross_fit_linear(
            batch, taught, taxonomy, folds, level, words, size, seed
        )
    else:
        assert words is not None
        first_level, shortlist = cross_fit_forests(
            batch, taught, taxonomy, folds, level, words, size, seed
        )
    with step("Categories: fitting the second level"):
        context = listing_context(batch, shortlist.unknown_word_rate)
        ranker, probabilities = cross_fit_ranker(
            shortlist, context, paths, folds, recipe.ranker, seed
        )
    labelled = given[paths[given] >= 0]
    acceptance = fit_acceptance(
        shortlist.take(labelled),
        probabilities[labelled],
        paths[labelled],
        taxonomy,
        recipe.precision_target,
    )
    stack = Stack(first_level, recipe.ranker.candidates, ranker, acceptance)
    held_out = acceptance.predictions(shortlist.take(given), probabilities[given], taxonomy)
    return CategoryModel(taxonomy, stack), held_out


def with_bare_copies(batch: Batch, paths: Array, seed: int) -> tuple[Batch, Array]:
    """Adds a copy of each labelled row without its optional fields, and gives each row's origin.

    From these the ranker learns which members to believe, and how sure to be, when a listing
    lacks a field that the catalogue had.
    """
    listings, origins = list(batch.listings), list(range(len(batch)))
    title_only = np.random.default_rng(seed).random(len(batch)) < 0.5
    for row in np.flatnonzero(paths >= 0).tolist():
        full = listings[row]
        if title_only[row] and (full.description or full.brand or full.seller_category):
            listings.append(Listing(full.id, full.title))
        elif full.brand or full.seller_category:
            listings.append(
                Listing(
                    full.id, full.title, full.description, None, None, full.price, full.currency
                )
            )
        else:
            continue
        origins.append(row)
    return (Batch(listings) if len(listings) > len(batch) else batch), np.array(origins)


def cross_fit_ranker(
    shortlist: Shortlist,
    context: Array,
    paths: Array,
    folds: Array,
    settings: RankerSettings,
    seed: int,
) -> tuple[Ranker, Array]:
    def fit(rows: Array) -> Ranker:
        rows = np.random.default_rng(seed).permutation(rows[paths[rows] >= 0])
        rows = rows[: settings.most_rows]
        is_true = shortlist.paths[rows] == paths[rows, None]
        return fit_ranker(shortlist.opinions[rows], context[rows], is_true, settings, seed)

    def predict(ranker: Ranker, rows: Array) -> Array:
        return ranker.probabilities(shortlist.opinions[rows], context[rows])

    return cross_fit(fit, predict, folds)


def _word_vectors(batch: Batch, recipe: CategoryRecipe, seed: int) -> WordVectors | None:
    level = recipe.first_level
    if isinstance(level, LinearLevel) and not any(
        VECTOR_BLOCKS & member.features.keys() for member in level.members.values()
    ):
        return None
    settings = recipe.word_vectors
    pretrained = read_pretrained(Path(settings.file)) if settings.file else None
    # They use no labels, so one set serves every fold.
    with step("Categories: learning word vectors"):
        fields = batch.titles, batch.brands, batch.descriptions
        return learn_word_vectors(fields, settings.dimensions, settings.clusters, seed, pretrained)
