"""Learns the terms of a catalogue, and how each expands into features."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from listing_tagger.featurizers.batch import Batch
from listing_tagger.featurizers.spelling import gram_keys
from listing_tagger.featurizers.terms import SPELLING, TITLE, Terms, occurrences
from listing_tagger.featurizers.text import Tokens
from listing_tagger.featurizers.vocabulary import Vocabulary
from listing_tagger.parts import Array


@dataclass(frozen=True)
class LearnedTerms:
    terms: Terms
    kinds: Array
    counts: Array
    """How many listings hold each term."""
    words: Array
    """The hash of the word that each term is, or 0."""
    spellings: sparse.csr_array
    """Terms × terms: the n-grams of each title word, and each n-gram itself."""

    def matrix(self, batch: Batch) -> sparse.csr_array:
        weights, terms, rows, *_ = self.terms.weigh(batch)
        rows = rows.astype(np.int32 if len(terms) < 2**31 else np.int64)
        return sparse.csr_array((weights, terms, rows), (len(batch), len(self.kinds)))


def learn_terms(
    batch: Batch, most_terms: int, description_words: int, idf_power: float
) -> LearnedTerms:
    found = occurrences(batch, description_words)
    keys, firsts, counts = np.unique(found.keys, return_index=True, return_counts=True)
    kinds, words, tokens = found.kinds[firsts], found.words[firsts], found.tokens[firsts]

    grams, gram_rows = gram_keys(batch.titles, tokens[kinds == TITLE], SPELLING)
    grams, gram_numbers = np.unique(grams, return_inverse=True)
    word_counts = counts[kinds == TITLE].repeat(np.diff(gram_rows))
    gram_counts = np.bincount(gram_numbers, word_counts).astype(np.int64)

    counts = np.concatenate([counts, gram_counts])
    # Commonest first: the rows that serving reads most often then lie together in memory.
    kept = np.argsort(-counts, kind="stable")[:most_terms]
    keys, counts = np.concatenate([keys, grams])[kept], counts[kept]
    kinds = np.pad(kinds, (0, len(grams)), constant_values=SPELLING)[kept]
    words, tokens = np.pad(words, (0, len(grams)))[kept], np.pad(tokens, (0, len(grams)))[kept]

    def idf(count: Array) -> Array:
        return (1 + np.log((1 + len(batch)) / (1 + np.minimum(count, len(batch))))) ** idf_power

    terms = Terms(
        Vocabulary.of(keys),
        idf(counts).astype(np.float32),
        float(idf(np.array(1))),
        description_words,
    )
    return LearnedTerms(terms, kinds, counts, words, _spellings(terms, batch.titles, tokens, kinds))


def _spellings(terms: Terms, titles: Tokens, tokens: Array, kinds: Array) -> sparse.csr_array:
    spelled = terms.spell(titles, tokens[kinds == TITLE])
    sizes = np.zeros(len(kinds) + 1, np.int32)
    sizes[1:][kinds == TITLE] = np.diff(spelled.rows)
    parts = spelled.weights, spelled.terms, sizes.cumsum(dtype=np.int32)
    grams = sparse.diags_array((kinds == SPELLING).astype(np.float32), format="csr")
    return sparse.csr_array(parts, grams.shape) + grams
