"""Fits the logistic and the kernel members."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression, Ridge

from listing_tagger.featurizers.text import Tokens
from listing_tagger.featurizers.title.terms import TERM_COUNT, TitleTerms, character_terms
from listing_tagger.featurizers.vocabulary import Vocabulary
from listing_tagger.models.quality.members.algebra import Affine, Scaler
from listing_tagger.models.quality.members.tabular import (
    Kernel,
    Logistic,
    SpelledWords,
    kernel_points,
)
from listing_tagger.models.quality.recipe import KernelRecipe, LogisticRecipe
from listing_tagger.models.quality.training_data import GradedTitles
from listing_tagger.parts import Array


def logistic_fitter(recipe: LogisticRecipe, data: GradedTitles) -> Callable[[Array], Logistic]:
    features = data.features
    scaler = Scaler.fit(features.table)
    blocks = [
        sparse.csr_array(scaler.scale(features.table)),
        _counted(features.word_terms),
        _counted(features.character_terms(np.ones(len(features.numbers), np.bool_))),
    ]
    # Scaling a block sets how hard the one penalty holds its weights back.
    widths = [block.shape[1] for block in blocks]
    scales = np.repeat([recipe.table, recipe.words, recipe.characters], widths)
    matrix = sparse.hstack(blocks, format="csr")
    used = np.flatnonzero((np.bincount(matrix.indices, minlength=len(scales)) > 1) & (scales > 0))
    used = np.union1d(used, [0])  # Titles that are all alike would otherwise leave no column.
    matrix = matrix[:, used] @ sparse.diags_array(scales[used])
    vocabulary, spellings = _spellings(data.catalogue)

    def fit(rows: Array) -> Logistic:
        weights = np.zeros((len(scales), len(data.targets)), np.float32)
        bias = np.zeros(len(data.targets))
        for target in data.targets:
            graded = data.graded(rows, target)
            regression = LogisticRegression(tol=3e-4, max_iter=500)
            regression.fit(matrix[graded], data.grades[graded, target])
            weights[used, target] = regression.coef_[0] * scales[used]
            bias[target] = regression.intercept_[0]
        table, words, characters = np.split(weights, np.cumsum(widths[:2]))
        return Logistic(
            scaler,
            Affine.of(table.T, bias),
            words if recipe.words else None,
            characters if recipe.characters else None,
            SpelledWords(vocabulary, np.pad(spellings @ characters, ((0, 1), (0, 0)))),
        )

    return fit


def kernel_fitter(recipe: KernelRecipe, data: GradedTitles, seed: int) -> Callable[[Array], Kernel]:
    scaler = Scaler.fit(data.features.table)
    points = kernel_points(data.features, scaler, recipe.vector_weight).astype(np.float64)
    gamma = recipe.sharpness / max(float(points.var(axis=0).sum()), 1)
    # The landmarks are chosen without grades, so one choice serves every fold.
    basis = Nystroem(
        gamma=gamma, n_components=min(recipe.landmarks, len(points)), random_state=seed
    )
    mapped = basis.fit_transform(points)
    centres = basis.components_
    landmarks = Affine.of(2 * gamma * centres, -gamma * np.square(centres).sum(axis=1))

    def fit(rows: Array) -> Kernel:
        ridges = []
        for target in data.targets:
            graded = data.graded(rows, target)
            ridges.append(Ridge(recipe.alpha).fit(mapped[graded], data.grades[graded, target]))
        weights = np.array([ridge.coef_ for ridge in ridges]) @ basis.normalization_
        output = Affine.of(weights, np.array([ridge.intercept_ for ridge in ridges]))
        return Kernel(scaler, recipe.vector_weight, landmarks, gamma, output)

    return fit


def _spellings(catalogue: Tokens) -> tuple[Vocabulary, sparse.csr_array]:
    """The words that recur, commonest first, and the character n-grams of each."""
    _, firsts, counts = np.unique(catalogue.hashes, return_index=True, return_counts=True)
    words = firsts[np.argsort(-counts, kind="stable")[: np.count_nonzero(counts > 1)]]
    grams = TitleTerms(*character_terms(catalogue, words, np.arange(len(words) + 1)))
    return Vocabulary.of(catalogue.hashes[words]), _counted(grams)


def _counted(titles: TitleTerms) -> sparse.csr_array:
    entries = np.ones(len(titles.terms), np.float32), titles.terms.astype(np.int32), titles.rows
    counts = sparse.csr_array(entries, shape=(len(titles.rows) - 1, TERM_COUNT), copy=True)
    counts.sum_duplicates()
    return counts
