"""Fits the category ensemble: first level, ranker and acceptance, each on held-out answers."""

from pathlib import Path

from listing_tagger.featurizers.batch import Batch
from listing_tagger.featurizers.word_vector_training import learn_word_vectors, read_pretrained
from listing_tagger.featurizers.word_vectors import WordVectors
from listing_tagger.models.category.acceptance_training import fit_acceptance
from listing_tagger.models.category.forests.training import cross_fit_forests
from listing_tagger.models.category.linear.expansion import VECTOR_BLOCKS
from listing_tagger.models.category.linear.training import cross_fit_linear
from listing_tagger.models.category.model import CategoryModel, FirstLevel, Stack, abstentions
from listing_tagger.models.category.ranker import listing_context
from listing_tagger.models.category.ranker_training import cross_fit_ranker
from listing_tagger.models.category.recipe import CategoryRecipe, LinearLevel
from listing_tagger.models.category.rows import TrainingRows
from listing_tagger.models.category.second_opinion_training import fit_second_opinion
from listing_tagger.models.category.shortlist import Shortlist
from listing_tagger.models.encoder import Encoder
from listing_tagger.models.predictions import CategoryPredictions
from listing_tagger.models.taxonomy import Taxonomy
from listing_tagger.parts import Array
from listing_tagger.progress import step


def fit_category(
    batch: Batch, paths: Array, taxonomy: Taxonomy, folds: Array, recipe: CategoryRecipe, seed: int
) -> tuple[CategoryModel, CategoryPredictions]:
    """`paths` is -1 for a row with no category. Every row gets an out-of-sample prediction."""
    if not len(taxonomy):
        return CategoryModel(taxonomy, None), abstentions(len(batch))
    # Fetched first, so that a wrong name costs no training.
    encoder = _encoder(recipe)
    rows = TrainingRows.of(batch, paths, folds, taxonomy, seed)

    first_level, shortlist = _cross_fit_first_level(
        rows, word_vectors_for(batch, recipe, seed), recipe
    )
    with step("Categories: fitting the second level"):
        context = listing_context(rows.batch, shortlist.unknown_word_rate)
        ranker, probabilities = cross_fit_ranker(
            shortlist, context, rows.paths, rows.folds, recipe.ranker, seed
        )
    second_opinion = None
    if encoder:
        second_opinion = fit_second_opinion(
            encoder, rows, shortlist, context, probabilities, recipe
        )

    labelled, given = rows.taught >= 0, rows.is_given
    acceptance = fit_acceptance(
        shortlist.take(labelled),
        probabilities[labelled],
        rows.paths[labelled],
        taxonomy,
        recipe.precision_target,
    )
    stack = Stack(first_level, recipe.ranker.candidates, ranker, second_opinion, acceptance)
    held_out = acceptance.predictions(shortlist.take(given), probabilities[given], taxonomy)
    return CategoryModel(taxonomy, stack), held_out


def _cross_fit_first_level(
    rows: TrainingRows, words: WordVectors | None, recipe: CategoryRecipe
) -> tuple[FirstLevel, Shortlist]:
    if isinstance(recipe.first_level, LinearLevel):
        return cross_fit_linear(rows, recipe.first_level, words, recipe.ranker.candidates)
    assert words is not None
    return cross_fit_forests(rows, recipe.first_level, words, recipe.ranker.candidates)


def _encoder(recipe: CategoryRecipe) -> Encoder | None:
    settings = recipe.second_opinion
    return Encoder.fetch(settings.encoder, settings.most_tokens) if settings else None


def word_vectors_for(batch: Batch, recipe: CategoryRecipe, seed: int) -> WordVectors | None:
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
