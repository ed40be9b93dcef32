"""Fits the quality ensemble: three layers, each on the held-out answers of the one below."""

import logging
import math
import zlib
from collections.abc import Callable
from pathlib import Path

import numpy as np

from listing_tagger.featurizers.batch import Batch, chunks_of
from listing_tagger.featurizers.title.features import FeatureSettings
from listing_tagger.featurizers.title.lexicon_training import learn_lexicon
from listing_tagger.featurizers.title.training import fit_featurizer
from listing_tagger.featurizers.word_vector_training import Pretrained, read_pretrained
from listing_tagger.models.encoder import Encoder
from listing_tagger.models.predictions import CategoryPredictions
from listing_tagger.models.quality.members.linear_training import kernel_fitter, logistic_fitter
from listing_tagger.models.quality.members.tree_training import trees_fitter
from listing_tagger.models.quality.model import (
    TARGETS,
    Member,
    QualityModel,
    QualityStack,
    unscored,
)
from listing_tagger.models.quality.recipe import (
    KernelRecipe,
    LogisticRecipe,
    MemberRecipe,
    QualityRecipe,
    TreesRecipe,
)
from listing_tagger.models.quality.top_training import fit_calibration, fit_ridge
from listing_tagger.models.quality.training_data import GradedTitles, category_priors
from listing_tagger.models.stacking import cross_fit
from listing_tagger.models.taxonomy import Taxonomy
from listing_tagger.parts import Array
from listing_tagger.progress import step

logger = logging.getLogger(__name__)

FEWEST_GRADES, FEWEST_OF_EACH = 50, 5
_MOST_UNGRADED_READ = 30_000
# Graders who pass more unclear titles as concise than this hold the two to be unrelated.
_MOST_EXCEPTIONS = 0.1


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
    """NaN marks a missing grade. Every row gets an out-of-sample clarity and conciseness."""
    with step("Quality: learning the catalogue's words"):
        names = {node[-1] for node in taxonomy.nodes}
        lexicon = learn_lexicon(batch.titles, names, recipe.features.words)

    shuffled = np.random.default_rng(seed).permutation(len(batch))
    has_grade = np.isfinite(clarity) | np.isfinite(conciseness)
    rows = np.sort(shuffled[has_grade[shuffled]][: recipe.most_rows])
    others = shuffled[~np.isin(shuffled, rows)]
    grades = {
        target: values[rows]
        for target, values in zip(TARGETS, (clarity, conciseness), strict=True)
        if _can_learn(target, values[rows], folds[rows])
    }
    held_out = np.array(unscored(len(batch)))
    if not grades:
        return QualityModel(lexicon, None), held_out[0], held_out[1]

    paths, graded = categories.candidates[:, 0], batch.take(rows)
    with step("Quality: learning word vectors"):
        read = np.concatenate([rows, others[:_MOST_UNGRADED_READ]])
        catalogue = batch.take(read)
        featurizer = fit_featurizer(
            graded,
            catalogue,
            paths[read],
            taxonomy.paths,
            recipe.features,
            _pretrained(recipe.features),
            seed,
        )
    features = featurizer.features(graded, lexicon, paths[rows])
    by_target = np.column_stack(list(grades.values()))
    data = GradedTitles(features, by_target, folds[rows], seed, featurizer.style.tokens(catalogue))

    priors, encodings = _fit_priors(paths[rows], data, taxonomy, recipe)
    data = data.preceded_by(encodings)
    first_layer, first = _fit_layer("first", recipe.first_layer, data, recipe.scale)
    # Both targets' answers go in, so each is a feature for the other.
    second_layer, second = _fit_layer(
        "second", recipe.second_layer, data.preceded_by(first), recipe.scale
    )
    first_column = 0 if recipe.top.reads_first_layer else first.shape[1]
    ridge, scores = fit_ridge(np.hstack([first, second]), first_column, data, recipe.top)
    calibrated = [fit_calibration(scores[:, t], t, data, recipe.top) for t in data.targets]

    stack = QualityStack(
        list(grades),
        featurizer,
        priors,
        first_layer,
        second_layer,
        ridge,
        [curve for curve, _ in calibrated],
        _concise_implies_clear(data.grades),
    )
    held_out[:, rows] = stack.reconciled([answers for _, answers in calibrated], features)
    with step("Quality: scoring the rows without grades"):
        for chunk in chunks_of(others):
            held_out[:, chunk] = stack.predict(batch.take(chunk), lexicon, paths[chunk])
    return QualityModel(lexicon, stack), held_out[0], held_out[1]


def _can_learn(target: str, grades: Array, folds: Array) -> bool:
    failed, passed = (folds[grades == grade] for grade in (0, 1))
    # With one grade all in one fold, the copy that holds that fold out would never meet it.
    enough = len(failed) + len(passed) >= FEWEST_GRADES and all(
        len(found) >= FEWEST_OF_EACH and len(np.unique(found)) > 1 for found in (failed, passed)
    )
    if not enough and len(failed) + len(passed):
        logger.warning(
            "The %s score will be null: it needs %d graded titles, with %d of each grade that are "
            "not all near-duplicates. There are %d that pass and %d that fail.",
            *(target, FEWEST_GRADES, FEWEST_OF_EACH, len(passed), len(failed)),
        )
    return enough


def _concise_implies_clear(grades: Array) -> bool:
    if grades.shape[1] < len(TARGETS):
        return False
    of_unclear = grades[grades[:, 0] == 0, 1]
    return bool(np.nansum(of_unclear) <= _MOST_EXCEPTIONS * np.isfinite(of_unclear).sum())


def _pretrained(settings: FeatureSettings) -> Pretrained | None:
    if settings.vectors_file:
        return read_pretrained(Path(settings.vectors_file))
    return Encoder.fetch(settings.encoder).encode_on_every_core if settings.encoder else None


def _fit_priors(
    paths: Array, data: GradedTitles, taxonomy: Taxonomy, recipe: QualityRecipe
) -> tuple[Array, Array]:
    def fit(rows: Array) -> Array:
        return category_priors(paths[rows], data.grades[rows], taxonomy, recipe.prior_strength)

    priors, encodings = cross_fit(fit, lambda priors, rows: priors[paths[rows]], data.folds)
    # Without noise, an exact value would tell a tree the row's fold, and so that fold's grades.
    noise = np.random.default_rng(data.seed).normal(0, recipe.prior_noise, encodings.shape)
    return priors, (encodings + noise).astype(np.float32)


def _fit_layer(
    layer: str, recipes: dict[str, MemberRecipe], data: GradedTitles, scale: float
) -> tuple[dict[str, Member], Array]:
    members, scores = {}, []
    for name, recipe in recipes.items():
        copies = math.ceil(recipe.copies * scale)
        for copy in [f"{name} {n + 1}" if copies > 1 else name for n in range(copies)]:
            seed = zlib.crc32(f"{layer} {copy} {data.seed}".encode()) >> 1
            with step(f"Quality: fitting {copy} in the {layer} layer"):
                members[copy], held_out = cross_fit(
                    _fitter(recipe, data, seed, scale),
                    lambda member, rows: member.score(data.features)[rows],
                    data.folds,
                )
            scores.append(held_out)
    return members, np.hstack(scores)


def _fitter(
    recipe: MemberRecipe, data: GradedTitles, seed: int, scale: float
) -> Callable[[Array], Member]:
    match recipe:
        case TreesRecipe():
            return trees_fitter(recipe, data, seed, scale)
        case LogisticRecipe():
            return logistic_fitter(recipe, data)
        case KernelRecipe():
            return kernel_fitter(recipe, data, seed)
        case _:
            from listing_tagger.models.quality.members.neural_training import network_fitter

            return network_fitter(recipe, data, seed)
