"""Learns the terms of a catalogue, and how each expands into features."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from listing_tagger.featurizers.batch import Batch
from listing_tagger.featurizers.compiled import compiled
from listing_tagger.featurizers.terms import (
    MOST_GRAMS,
    SPELLING,
    TITLE,
    TermRows,
    Terms,
    gram_keys,
    occurrences,
    spell,
)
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
        return as_matrix(self.terms.weigh(batch), len(self.kinds))


def as_matrix(weighed: TermRows, term_count: int) -> sparse.csr_array:
    rows = weighed.rows.astype(np.int32 if len(weighed.terms) < 2**31 else np.int64)
    return sparse.csr_array((weighed.weights, weighed.terms, rows), (len(rows) - 1, term_count))


def learn_terms(
    batch: Batch, most_terms: int, description_words: int, rarity_power: float
) -> LearnedTerms:
    found = occurrences(batch, description_words)
    keys, firsts, counts = np.unique(found.keys, return_index=True, return_counts=True)
    kinds, words, tokens = found.kinds[firsts], found.words[firsts], found.tokens[firsts]

    grams, owners = _all_gram_keys(batch.titles, tokens[kinds == TITLE])
    grams, gram_numbers = np.unique(grams, return_inverse=True)
    gram_counts = np.bincount(gram_numbers, counts[kinds == TITLE][owners]).astype(np.int64)

    counts = np.concatenate([counts, gram_counts])
    # Commonest first: the rows that serving reads most often then lie together in memory.
    kept = np.argsort(-counts, kind="stable")[:most_terms]
    keys, counts = np.concatenate([keys, grams])[kept], counts[kept]
    kinds = np.pad(kinds, (0, len(grams)), constant_values=SPELLING)[kept]
    words, tokens = np.pad(words, (0, len(grams)))[kept], np.pad(tokens, (0, len(grams)))[kept]

    def rarity(count: Array) -> Array:
        return (1 + np.log((1 + len(batch)) / (1 + np.minimum(count, len(batch))))) ** rarity_power

    terms = Terms(
        Vocabulary.of(keys),
        rarity(counts).astype(np.float32),
        float(rarity(np.array(1))),
        description_words,
    )
    spellings = _spell_all(batch.titles, tokens, kinds, terms.lookup)
    return LearnedTerms(terms, kinds, counts, words, sparse.csr_array(spellings, (len(keys),) * 2))


@compiled
def _all_gram_keys(titles: Tokens, tokens: Array) -> tuple[Array, Array]:
    keys = np.empty(MOST_GRAMS * len(tokens), np.uint64)
    owners = np.empty(len(keys), np.int32)
    count = 0
    for owner, token in enumerate(tokens):
        word = titles.letters[titles.starts[token] : titles.starts[token + 1]]
        written = gram_keys(word, keys[count:])
        owners[count : count + written] = owner
        count += written
    return keys[:count], owners[:count]


@compiled
def _spell_all(
    titles: Tokens, tokens: Array, kinds: Array, lookup: tuple
) -> tuple[Array, Array, Array]:
    size = len(kinds) + MOST_GRAMS * np.count_nonzero(kinds == TITLE)
    weights, grams = np.empty(size, np.float32), np.empty(size, np.int32)
    rows, scratch = np.zeros(len(kinds) + 1, np.int32), np.empty(MOST_GRAMS, np.uint64)
    count = 0
    for term, token in enumerate(tokens):
        if kinds[term] == SPELLING:
            grams[count], weights[count] = term, 1
            count += 1
        elif kinds[term] == TITLE:
            word = titles.letters[titles.starts[token] : titles.starts[token + 1]]
            count += spell(word, lookup, scratch, grams[count:], weights[count:])[0]
        rows[term + 1] = count
    return weights[:count], grams[:count], rows
