"""Fits the category ensemble. Each part learns from the held-out answers of the one before."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from listing_tagger.featurizers.batch import Batch
from listing_tagger.featurizers.word_vector_training import learn_word_vectors, read_pretrained
from listing_tagger.featurizers.word_vectors import WordVectors
from listing_tagger.models.category.acceptance_training import fit_acceptance
from listing_tagger.models.category.forests.training import cross_fit_forests
from listing_tagger.models.category.linear.expansion import VECTOR_BLOCKS
from listing_tagger.models.category.linear.training import cross_fit_linear
from listing_tagger.models.category.model import (
    CategoryModel,
    CategoryStack,
    Member,
    Stage,
    abstentions,
    is_unsure,
)
from listing_tagger.models.category.ranker import listing_context
from listing_tagger.models.category.ranker_training import cross_fit_ranker
from listing_tagger.models.category.recipe import CategoryRecipe, LinearLayer
from listing_tagger.models.category.shortlist import Shortlist
from listing_tagger.models.category.similarity_training import cross_fit_similarity
from listing_tagger.models.category.training_data import TrainingData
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
    reranker = recipe.reranker
    encoder = Encoder.fetch(reranker.encoder, reranker.most_tokens) if reranker else None
    data = TrainingData.of(batch, paths, folds, taxonomy, seed)

    size = min(recipe.ranker.candidates, len(taxonomy))
    member, shortlist = cross_fit_first_layer(batch, data, size, recipe)
    stage, probabilities = _cross_fit_stage(member, data, shortlist, recipe)
    stages = [stage]
    if encoder:
        stage, probabilities = _cross_fit_reranker(encoder, data, shortlist, probabilities, recipe)
        stages.append(stage)

    labelled, given = data.member_paths >= 0, data.is_given
    acceptance = fit_acceptance(
        shortlist.take(labelled),
        probabilities[labelled],
        data.paths[labelled],
        taxonomy,
        recipe.precision_target,
    )
    held_out = acceptance.predictions(shortlist.take(given), probabilities[given], taxonomy)
    return CategoryModel(taxonomy, CategoryStack(stages, size, acceptance)), held_out


def cross_fit_first_layer(
    batch: Batch, data: TrainingData, shortlist_size: int, recipe: CategoryRecipe
) -> tuple[Member, Shortlist]:
    layer, blank = recipe.first_layer, Shortlist.blank(len(data.batch), shortlist_size)
    if not isinstance(layer, LinearLayer):
        return cross_fit_forests(data, blank, layer, _word_vectors(batch, recipe, data.seed))
    reads_vectors = any(VECTOR_BLOCKS & member.features.keys() for member in layer.members.values())
    words = _word_vectors(batch, recipe, data.seed) if reads_vectors else None
    return cross_fit_linear(data, blank, layer, words)


def _cross_fit_stage(
    member: Member, data: TrainingData, shortlist: Shortlist, recipe: CategoryRecipe
) -> tuple[Stage, Array]:
    """Puts a ranker on a member, whose held-out scores the shortlist holds."""
    with step("Categories: fitting the ranker"):
        context = listing_context(data.batch, shortlist.unknown_word_rate)
        ranker, probabilities = cross_fit_ranker(
            shortlist, context, data.paths, data.folds, recipe.ranker, data.seed
        )
    return Stage(member, ranker), probabilities


def _cross_fit_reranker(
    encoder: Encoder,
    data: TrainingData,
    shortlist: Shortlist,
    probabilities: Array,
    recipe: CategoryRecipe,
) -> tuple[Stage, Array]:
    """Only the unsure rows and a sample of examples are encoded, since the encoder is slow."""
    settings = recipe.reranker
    assert settings is not None
    threshold = float(np.quantile(probabilities[data.is_given].max(axis=1), settings.share))
    unsure = is_unsure(shortlist, probabilities, threshold)
    sample = np.random.default_rng(data.seed).permutation(np.flatnonzero(data.member_paths >= 0))
    is_example = np.isin(np.arange(len(unsure)), sample[: settings.most_examples])
    rows = np.flatnonzero(unsure | is_example)

    encoded = replace(data, is_given=is_example).take(rows)
    member, rescored = cross_fit_similarity(encoded, shortlist.take(rows), encoder)
    stage, reranked = _cross_fit_stage(member, encoded, rescored, recipe)
    probabilities = probabilities.copy()
    probabilities[unsure] = reranked[unsure[rows]]
    return Stage(member, stage.ranker, threshold), probabilities


def _word_vectors(batch: Batch, recipe: CategoryRecipe, seed: int) -> WordVectors:
    settings = recipe.word_vectors
    pretrained = read_pretrained(Path(settings.file)) if settings.file else None
    # They use no labels, so one set serves every fold.
    with step("Categories: learning word vectors"):
        fields = batch.titles, batch.brands, batch.descriptions
        return learn_word_vectors(fields, settings.dimensions, settings.clusters, seed, pretrained)
