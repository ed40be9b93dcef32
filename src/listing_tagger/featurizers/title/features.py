"""Every feature family of the paper's section 2.1, assembled for a batch."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Annotated, NamedTuple

import msgspec
import numpy as np

from listing_tagger.featurizers.batch import Batch
from listing_tagger.featurizers.text import Tokens, character_tables, tokenize
from listing_tagger.featurizers.title import counts, meaning, repetition
from listing_tagger.featurizers.title.glossary import Glossary, WordLists
from listing_tagger.featurizers.title.prices import Prices
from listing_tagger.featurizers.title.terms import TitleTerms, character_terms, word_terms
from listing_tagger.featurizers.title.words import Lexicon, Words
from listing_tagger.featurizers.word_vectors import WordVectors
from listing_tagger.parts import Array, Part

_VECTOR_LENGTH = 3

Size = Annotated[int, msgspec.Meta(ge=1, le=10_000)]
SizeOrNone = Annotated[int, msgspec.Meta(ge=0, le=10_000)]


class FeatureSettings(msgspec.Struct, forbid_unknown_fields=True):
    """What a recipe says about the features of a title."""

    dimensions: Size
    clusters: Size
    counted_words: SizeOrNone
    similarity_thresholds: list[float]
    category_components: SizeOrNone
    compared_categories: SizeOrNone
    encoder: str | None = None
    """A sentence encoder, whose vector for each word replaces skip-gram."""
    vectors_file: str | None = None
    """Or word vectors in word2vec's format."""
    rates: dict[str, Annotated[float, msgspec.Meta(gt=0, lt=1e12)]] = {}
    words: WordLists = {}


class Signs(NamedTuple):
    """For each word, the ways in which it says again what an earlier word said."""

    repeats: Array
    restatements: Array
    echoes: Array
    similarities: Array


@dataclass(frozen=True)
class TitleFeatures:
    """What members read. Terms and sequences are made only if a member asks for them."""

    table: Array
    title_vectors: Array
    words: Words
    signs: Signs
    numbers: Array
    """Each word's row in `word_vectors`, or -1."""
    word_vectors: Array

    def preceded_by(self, columns: Array) -> "TitleFeatures":
        return replace(self, table=np.concatenate([columns, self.table], axis=1))

    @cached_property
    def word_terms(self) -> TitleTerms:
        return TitleTerms(*word_terms(self.words, self.signs.repeats, self.signs.restatements))

    def character_terms(self, is_chosen: Array) -> TitleTerms:
        """Of the chosen words of each title."""
        chosen = np.flatnonzero(is_chosen)
        return TitleTerms(
            *character_terms(self.words, chosen, chosen.searchsorted(self.words.rows))
        )

    def sequences(self, length: int, marked: bool) -> tuple[Array, Array]:
        """A vector for each title's first words, end to end, and how many each title has.

        A marked vector also holds the word's signs and kinds.
        """
        starts, sizes = self.words.rows[:-1], np.diff(self.words.rows)
        kept = np.arange(len(self.numbers)) - starts.repeat(sizes) < length
        is_known = self.numbers >= 0
        vectors = np.zeros((len(is_known), self.word_vectors.shape[1]), np.float32)
        # Unit vectors have tiny components, which would drown among the marks.
        vectors[is_known] = self.word_vectors[self.numbers[is_known]] * _VECTOR_LENGTH
        if marked:
            repeats, restatements, echoes, similarities = self.signs
            signs = repeats.clip(max=3), restatements.clip(max=3), echoes / 4, 2 * similarities
            kinds = self.words.kinds[:, None] >> np.arange(counts.KIND_COUNT) & 1
            vectors = np.column_stack([vectors, *signs, self.words.digits > 0, kinds])
        return vectors[kept].astype(np.float32), sizes.clip(max=length)


class Style(Part):
    """What the graded titles show. A model is blind to the rest, so that it cannot shift on it."""

    has_case: bool
    has_punctuation: bool

    def tokens(self, batch: Batch) -> Tokens:
        if self.has_punctuation:
            return batch.titles
        return tokenize(batch.title_characters, join_at_punctuation=True)

    def columns(self, batch: Batch) -> list[Array]:
        shown = [counts.CASE_COLUMNS] * self.has_case
        shown += [counts.PUNCTUATION_COLUMNS] * self.has_punctuation
        table = style_counts(batch) if shown else np.empty(0)
        return [table[:, columns] for columns in shown]


def style_counts(batch: Batch) -> Array:
    return counts.style(*batch.title_characters, *character_tables())


class Categories(Part):
    """A row for each path, and a last one for listings that were given none."""

    encodings: Array
    """The number of the path's node at each depth, then principal components of its one-hot."""
    vectors: Array
    """Of the names along each path."""
    compared: Array
    """The vectors of the categories to which every title is compared."""


class TitleFeaturizer(Part):
    style: Style
    glossary: Glossary
    known: WordVectors
    traits: Array
    """For each known word: its idf by title and by category, and its similarity to the anchors."""
    ranks: Array
    """Each known word's place by frequency in titles."""
    counted_words: int
    thresholds: Array
    categories: Categories
    prices: Prices

    def features(self, batch: Batch, lexicon: Lexicon, paths: Array) -> TitleFeatures:
        """`paths` holds each listing's predicted path, or -1."""
        known, categories = self.known, self.categories
        words = lexicon.annotate(self.style.tokens(batch), self.glossary)
        rows, numbers = words.rows, known.vocabulary.numbers(words.hashes)
        repeats, restatements = repetition.earlier_mentions(words)
        by_characters, echoes = repetition.character_repetition(words, repeats)
        by_meaning, similarities = meaning.word_similarity(
            words, numbers, repeats, known.vectors, self.thresholds
        )
        titles = meaning.summed_vectors(numbers, rows, known.vectors)
        families = [
            categories.encodings[paths],
            repetition.word_repetition(words, repeats, restatements),
            by_characters,
            by_meaning,
            counts.sizes(words),
            counts.attributes(words),
            meaning.tally(rows, numbers, self.ranks, self.counted_words),
            meaning.tally(rows, numbers, known.clusters, known.cluster_count),
            self.prices.logarithms(batch),
            meaning.word_traits(rows, numbers, repeats, self.traits),
            meaning.category_similarity(
                rows, numbers, known.vectors, titles, categories.vectors[paths], categories.compared
            ),
            *self.style.columns(batch),
        ]
        table = np.concatenate(families, axis=1)
        signs = Signs(repeats, restatements, echoes, similarities)
        return TitleFeatures(table, titles, words, signs, numbers, known.vectors)
