"""Steps 1 to 3 of the category paper's Algorithm 1: skip-gram vectors, idf and word clusters."""

import warnings
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import BinaryIO

import fsspec
import numpy as np
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize

from listing_tagger.errors import UserError
from listing_tagger.featurizers.skip_gram import skip_gram
from listing_tagger.featurizers.text import Tokens
from listing_tagger.featurizers.vocabulary import Vocabulary
from listing_tagger.featurizers.word_vectors import WordVectors
from listing_tagger.parts import Array

MOST_WORDS = 50_000

Pretrained = Callable[[list[str]], Array]
"""Gives a vector for each word, or zeros for one that it does not know."""


def learn_word_vectors(
    fields: Sequence[Tokens],
    dimensions: int,
    clusters: int,
    seed: int,
    pretrained: Pretrained | None = None,
    min_count: int | None = None,
) -> WordVectors:
    """Each listing's fields are read as one document. `pretrained` replaces skip-gram."""
    listing_count = len(fields[0].rows) - 1
    hashes = np.concatenate([field.hashes for field in fields])
    owners = np.concatenate(
        [np.repeat(np.arange(listing_count), np.diff(field.rows)) for field in fields]
    )
    keys, firsts, counts = np.unique(hashes, return_index=True, return_counts=True)
    kept = np.argsort(-counts, kind="stable")[:MOST_WORDS]
    # Skip-gram learns little about a word from one use.
    kept = kept[counts[kept] >= (min_count or (1 if pretrained else 2))]
    vocabulary = Vocabulary.of(keys[kept])
    if not len(kept):
        none = np.zeros(0, np.float32)
        return WordVectors(vocabulary, none.reshape(0, dimensions), none, none.astype(np.int32), 1)
    numbers = vocabulary.numbers(hashes)
    numbers, owners = numbers[numbers >= 0], owners[numbers >= 0]

    if pretrained is None:
        vectors = skip_gram(numbers, owners, counts[kept], dimensions, seed)
    else:
        vectors = pretrained([_word(fields, first) for first in firsts[kept].tolist()])
    vectors = _centred(vectors, dimensions)
    listings_with = np.bincount(np.unique(owners * len(kept) + numbers) % len(kept))
    idf = np.log((listing_count + 1) / listings_with).astype(np.float32)
    k_means = KMeans(min(clusters, len(kept)), n_init=1, max_iter=30, random_state=seed)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        members = k_means.fit_predict(vectors).astype(np.int32)
    return WordVectors(vocabulary, vectors, idf, members, k_means.n_clusters)


def read_pretrained(path: Path) -> Pretrained:
    """Vectors in word2vec's text format, or its binary one where the name has `.bin`."""
    try:
        with fsspec.open(str(path), compression="infer") as file:
            count, size = map(int, file.readline().split())
            read_entry = _binary_entry if ".bin" in path.suffixes else _text_entry
            known: dict[bytes, Array] = {}
            for _ in range(count):
                word, vector = read_entry(file, size)
                known.setdefault(word, vector.reshape(size))
    except (OSError, ValueError, EOFError) as error:
        raise UserError(
            f"Cannot read word vectors from {path}: {error}. Save them in word2vec's format, "
            "whose first line gives the number of words and of dimensions."
        ) from error
    missing = np.zeros(size, np.float32)
    return lambda words: np.array([known.get(word.encode(), missing) for word in words])


def _text_entry(file: BinaryIO, size: int) -> tuple[bytes, Array]:
    word, *numbers = file.readline().rstrip().rsplit(b" ", size)
    return word, np.array(numbers, np.float32)


def _binary_entry(file: BinaryIO, size: int) -> tuple[bytes, Array]:
    word = bytearray()
    while (letter := file.read(1)) not in (b" ", b""):
        word += letter
    return bytes(word.lstrip(b"\n")), np.frombuffer(file.read(4 * size), "<f4")


def _centred(vectors: Array, dimensions: int) -> Array:
    """Takes out the direction that all words share, and cuts long vectors to their main axes."""
    known = vectors.any(axis=1, keepdims=True)
    vectors = (vectors - vectors.sum(axis=0) / max(known.sum(), 1)) * known
    if vectors.shape[1] > dimensions:
        vectors = vectors @ np.linalg.eigh(vectors.T @ vectors)[1][:, -dimensions:]
    return np.ascontiguousarray(normalize(vectors), np.float32)


def _word(fields: Sequence[Tokens], index: int) -> str:
    for field in fields:
        if index < len(field.hashes):
            break
        index -= len(field.hashes)
    return field.word(index)
