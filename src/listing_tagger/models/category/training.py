"""Fits the category ensemble. Each part learns from the held-out answers of the one before."""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from listing_tagger.featurizers.batch import Batch
from listing_tagger.featurizers.word_vector_training import learn_word_vectors, read_pretrained
from listing_tagger.featurizers.word_vectors import WordVectors
from listing_tagger.models.category.acceptance_training import (
    Answers,
    Sampling,
    cross_fit_acceptance,
)
from listing_tagger.models.category.forests.training import cross_fit_forests
from listing_tagger.models.category.linear.expansion import VECTOR_BLOCKS
from listing_tagger.models.category.linear.training import cross_fit_linear, fit_linear
from listing_tagger.models.category.model import (
    CategoryModel,
    CategoryStack,
    Member,
    Stage,
    abstentions,
    is_unsure,
)
from listing_tagger.models.category.novelty_training import (
    Scored,
    fit_novelty,
    score_unseen,
    score_variants,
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
    batch: Batch,
    paths: Array,
    taxonomy: Taxonomy,
    folds: Array,
    sampling: Sampling,
    recipe: CategoryRecipe,
    seed: int,
) -> tuple[CategoryModel, CategoryPredictions]:
    """`paths` is -1 for a row with no category. Every row gets an out-of-sample prediction."""
    if not len(taxonomy):
        return CategoryModel(taxonomy, None), abstentions(len(batch))
    # Fetched first, so that a wrong name costs no training.
    reranker = recipe.reranker
    encoder = Encoder.fetch(reranker.encoder, reranker.most_tokens) if reranker else None
    data = TrainingData.of(batch, paths, folds, sampling.families, taxonomy, seed)

    size, words = min(recipe.ranker.candidates, len(taxonomy)), word_vectors(batch, recipe, seed)
    member, products = cross_fit_first_layer(data, size, words, recipe)
    variants, unseen = [], []
    # Forests have no extra rounds, because each would need folds of its own for the final forest.
    if isinstance(recipe.first_layer, LinearLayer):
        fit = partial(fit_linear, settings=recipe.first_layer, words=words)
        variants, unseen = score_variants(data, size, fit), score_unseen(data, size, fit)
    scored = Scored.joined([products, *variants])
    # From here on the data has a row for each held-out answer, with the variants at its end.
    is_variant = np.arange(len(scored.rows)) >= len(products.rows)
    is_answer = data.member_paths[scored.rows] >= 0
    data = data.take(scored.rows)
    data.is_given[is_variant], data.has_examples[is_variant] = False, True

    stage, probabilities = _cross_fit_stage(member, data, scored, recipe)
    stages = [stage]
    if encoder:
        stage, probabilities = _cross_fit_reranker(encoder, data, scored, probabilities, recipe)
        stages.append(stage)
    novelty = None
    if unseen:
        novelty = fit_novelty(data, scored, is_variant, Scored.joined(unseen), probabilities)
    if novelty:
        novelty.adjust(scored.shortlist.scores, scored.context, probabilities)

    sampling = Sampling(*(column[data.origins] for column in sampling))
    shortlist, target = scored.shortlist, recipe.precision_target
    answers = Answers.of(shortlist, probabilities, data.paths, taxonomy, is_variant, sampling)
    acceptance, predictions = cross_fit_acceptance(
        answers, is_answer, data.folds, shortlist, probabilities, taxonomy, target
    )
    held_out = predictions[np.arange(len(batch))]
    return CategoryModel(taxonomy, CategoryStack(stages, size, acceptance, novelty)), held_out


def cross_fit_first_layer(
    data: TrainingData, size: int, words: WordVectors | None, recipe: CategoryRecipe
) -> tuple[Member, Scored]:
    """Each row is scored as a new product would be, by members that saw none of its family."""
    layer, blank = recipe.first_layer, Shortlist.blank(len(data.batch), size)
    member: Member
    if isinstance(layer, LinearLayer):
        member, shortlist = cross_fit_linear(data, blank, layer, words)
    else:
        assert words is not None
        member, shortlist = cross_fit_forests(data, blank, layer, words)
    context = listing_context(data.batch, shortlist.unknown_word_rate)
    return member, Scored(np.arange(len(data.batch)), shortlist, context)


def _cross_fit_stage(
    member: Member, data: TrainingData, scored: Scored, recipe: CategoryRecipe
) -> tuple[Stage, Array]:
    """Puts a ranker on a member, whose held-out scores the shortlist holds."""
    with step("Categories: fitting the ranker"):
        ranker, held_out = cross_fit_ranker(scored.shortlist, scored.context, data, recipe.ranker)
    return Stage(member, ranker), held_out


def _cross_fit_reranker(
    encoder: Encoder,
    data: TrainingData,
    scored: Scored,
    probabilities: Array,
    recipe: CategoryRecipe,
) -> tuple[Stage, Array]:
    """Only the unsure rows and a sample of examples are encoded, since the encoder is slow."""
    settings = recipe.reranker
    assert settings is not None
    threshold = float(np.quantile(probabilities[data.is_given].max(axis=1), settings.share))
    unsure = is_unsure(scored.shortlist, probabilities, threshold)
    sample = np.random.default_rng(data.seed).permutation(np.flatnonzero(data.member_paths >= 0))
    is_example = np.isin(np.arange(len(unsure)), sample[: settings.most_examples])
    rows = np.flatnonzero(unsure | is_example)

    encoded = replace(data, is_given=is_example).take(rows)
    member, rescored = cross_fit_similarity(encoded, scored.shortlist.take(rows), encoder)
    scored = Scored(rows, rescored, scored.context[rows])
    stage, reranked = _cross_fit_stage(member, encoded, scored, recipe)
    probabilities = probabilities.copy()
    probabilities[unsure] = reranked[unsure[rows]]
    return Stage(member, stage.ranker, threshold), probabilities


def word_vectors(batch: Batch, recipe: CategoryRecipe, seed: int) -> WordVectors | None:
    """None if no member reads them."""
    layer, settings = recipe.first_layer, recipe.word_vectors
    if isinstance(layer, LinearLayer) and not any(
        VECTOR_BLOCKS & member.features.keys() for member in layer.members.values()
    ):
        return None
    pretrained = read_pretrained(Path(settings.file)) if settings.file else None
    # They use no labels, so one set serves every fold.
    with step("Categories: learning word vectors"):
        fields = batch.titles, batch.brands, batch.descriptions
        return learn_word_vectors(fields, settings.dimensions, settings.clusters, seed, pretrained)
