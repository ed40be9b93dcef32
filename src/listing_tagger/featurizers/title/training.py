"""Fits the title featurizer. It learns from text alone, never from grades."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.extmath import randomized_svd

from listing_tagger.events import CategoryPath
from listing_tagger.featurizers.batch import Batch
from listing_tagger.featurizers.text import Tokens, tokenize
from listing_tagger.featurizers.title import counts
from listing_tagger.featurizers.title.features import (
    Categories,
    FeatureSettings,
    Style,
    TitleFeaturizer,
    style_counts,
)
from listing_tagger.featurizers.title.glossary import Glossary, list_lines
from listing_tagger.featurizers.title.meaning import ANCHORS, text_vectors
from listing_tagger.featurizers.title.prices import Prices
from listing_tagger.featurizers.word_vector_training import Pretrained, learn_word_vectors
from listing_tagger.featurizers.word_vectors import WordVectors
from listing_tagger.parts import Array

# Below this share of graded titles, capitals or punctuation are strays in a cleaned file.
_SHOWN_SHARE = 0.1
_ENCODED_DEPTHS = 3


def fit_featurizer(
    graded: Batch,
    catalogue: Batch,
    predicted: Array,
    paths: Sequence[CategoryPath],
    settings: FeatureSettings,
    pretrained: Pretrained | None,
    seed: int,
) -> TitleFeaturizer:
    """`predicted` holds the path of each listing of the catalogue, or -1."""
    style = _style_of(graded)
    fields = [style.tokens(catalogue), catalogue.descriptions]
    known = learn_word_vectors(fields, settings.dimensions, settings.clusters, seed, pretrained)
    in_titles = known.vocabulary.numbers(style.tokens(graded).hashes)
    frequencies = np.bincount(in_titles[in_titles >= 0], minlength=len(known.idf))
    return TitleFeaturizer(
        style,
        Glossary.of(list_lines(settings.words)),
        known,
        _traits(known, fields, predicted),
        np.argsort(-frequencies, kind="stable").argsort().astype(np.int32),
        settings.counted_words,
        np.array(settings.similarity_thresholds, np.float32),
        _categories(paths, predicted, known, settings, seed),
        Prices.fit(graded, settings.rates),
    )


def _style_of(graded: Batch) -> Style:
    table = style_counts(graded)
    has_case, has_punctuation = (
        bool(table[:, columns].any(axis=1).mean() >= _SHOWN_SHARE)
        for columns in (counts.CASE_COLUMNS, counts.PUNCTUATION_COLUMNS)
    )
    return Style(has_case, has_punctuation)


def _traits(known: WordVectors, fields: list[Tokens], predicted: Array) -> Array:
    numbers = np.concatenate([known.vocabulary.numbers(field.hashes) for field in fields])
    owners = np.concatenate([predicted.repeat(np.diff(field.rows)) for field in fields]) + 1
    word_count = len(known.idf)
    pairs = np.unique((owners.astype(np.int64) * word_count + numbers)[numbers >= 0])
    categories_with = np.bincount(pairs % max(word_count, 1), minlength=word_count)
    by_category = np.log((len(np.unique(predicted)) + 1) / categories_with.clip(min=1))
    anchors = known.vectors @ text_vectors(tokenize(ANCHORS), known).T
    traits = np.column_stack([known.idf, by_category, anchors])
    # An unknown word is as rare as the rarest, and like no anchor.
    unknown = [*traits[:, :2].max(axis=0, initial=0), *[0] * len(ANCHORS)]
    return np.vstack([traits, unknown]).astype(np.float32)


def _categories(
    paths: Sequence[CategoryPath],
    predicted: Array,
    known: WordVectors,
    settings: FeatureSettings,
    seed: int,
) -> Categories:
    paths = [*paths, ()]
    labels = np.column_stack(
        [_numbered([path[: depth + 1] for path in paths]) for depth in range(_ENCODED_DEPTHS)]
    )
    sizes = np.bincount(predicted % len(paths), minlength=len(paths))
    components = _principal_components(labels, sizes, settings.category_components, seed)

    # Titles are compared with the deepest level of the tree that is small enough.
    depth = max(map(len, paths))
    while depth > 1 and len({path[:depth] for path in paths}) > settings.compared_categories:
        depth -= 1
    nodes: Counter[CategoryPath] = Counter()
    for path, size in zip(paths[:-1], sizes.tolist(), strict=False):
        nodes[path[:depth]] += size
    compared = [node for node, _ in nodes.most_common(settings.compared_categories)]

    def vectors_of(routes: Sequence[CategoryPath]) -> Array:
        return text_vectors(tokenize([" ".join(route[-2:]) for route in routes]), known)

    encodings = np.column_stack([labels, components]).astype(np.float32)
    return Categories(encodings, vectors_of(paths), vectors_of(compared))


def _numbered(nodes: list[CategoryPath]) -> list[int]:
    number = {node: index for index, node in enumerate(sorted(set(nodes)))}
    return [number[node] for node in nodes]


def _principal_components(labels: Array, sizes: Array, count: int, seed: int) -> Array:
    """Of the listings' one-hot nodes, found from one row a path, weighted by its listings."""
    if not count:
        return np.empty((len(labels), 0))
    one_hot = OneHotEncoder(sparse_output=False, dtype=np.float32).fit_transform(labels)
    one_hot -= np.average(one_hot, axis=0, weights=sizes)
    axes = randomized_svd(one_hot * np.sqrt(sizes)[:, None], count, random_state=seed)[2]
    return one_hot @ axes.T
