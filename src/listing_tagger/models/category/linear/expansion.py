"""How terms expand into the blocks of features that a recipe names."""

import numpy as np
from scipy import sparse

from listing_tagger.featurizers.gwbowv import REPRESENTATIONS, TITLE_WEIGHT, without_idf
from listing_tagger.featurizers.term_training import LearnedTerms
from listing_tagger.featurizers.terms import DESCRIPTION, KINDS
from listing_tagger.featurizers.word_vectors import WordVectors
from listing_tagger.models.category.recipe import FeatureBlock
from listing_tagger.parts import Array

VECTOR_BLOCKS = frozenset(REPRESENTATIONS) - {"tfidf"}


def expansion(
    blocks: dict[FeatureBlock, float], learned: LearnedTerms, words: WordVectors | None
) -> sparse.csr_array:
    """Terms × features."""
    parts = [np.float32(weight) * _block(name, learned, words) for name, weight in blocks.items()]
    joined = sparse.hstack(parts, format="csr")
    # Only features that some term reaches, so that a class's weights stay in the CPU's cache.
    used, columns = np.unique(joined.indices, return_inverse=True)
    shape = joined.shape[0], len(used)
    return sparse.csr_array((joined.data, columns.astype(np.int32), joined.indptr), shape)


def _block(name: str, learned: LearnedTerms, words: WordVectors | None) -> sparse.csr_array:
    term_count = len(learned.kinds)
    if name == "spelling":
        return learned.spellings
    if name in KINDS:
        numbers = np.where(learned.kinds == KINDS.index(name), np.arange(term_count), -1)
        return _one_each(numbers, np.ones(term_count), term_count)

    # The rest read a word as the same word in whichever field it stands.
    if name == "tfidf":
        numbers = np.unique(learned.words, return_inverse=True)[1]
        return _one_each(np.where(learned.words != 0, numbers, -1), np.ones(term_count), term_count)
    assert words is not None
    # Each field has unit length by now, so the title's weight applies to the squares.
    field_weights = np.where(learned.kinds == DESCRIPTION, TITLE_WEIGHT**-0.5, 1)
    rows = REPRESENTATIONS[name](without_idf(words))
    return _one_each(words.vocabulary.numbers(learned.words), field_weights, len(words.idf)) @ rows


def _one_each(columns: Array, values: Array, width: int) -> sparse.csr_array:
    """One value a row, or none where the column is -1."""
    present = columns >= 0
    starts = np.concatenate([[0], np.cumsum(present)]).astype(np.int32)
    parts = values[present].astype(np.float32), columns[present].astype(np.int32), starts
    return sparse.csr_array(parts, (len(columns), width))
