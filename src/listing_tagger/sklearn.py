"""gwBoWV as a scikit-learn transformer, on the code that the category models use."""

from collections.abc import Iterable
from numbers import Integral
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.preprocessing import normalize
from sklearn.utils import Tags, check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted

from listing_tagger.featurizers.gwbowv import count_words, gwbowv, tfidf, without_idf
from listing_tagger.featurizers.text import Tokens, tokenize
from listing_tagger.featurizers.word_vector_training import learn_word_vectors, read_pretrained


class GwBoWVVectorizer(TransformerMixin, BaseEstimator):
    """Turns texts into graded weighted bags of word vectors (Gupta et al., Algorithm 1).

    `fit` learns a vector for each word and clusters the words. A text's row then holds, for each
    cluster, the sum of the vectors of its words in that cluster, and the sum of their idf.

    Parameters
    ----------
    dimensions : The length of a word vector. Longer pretrained vectors are cut to their main axes.
    n_clusters : How many clusters the words form, or fewer if there are fewer words.
    min_count : How often a word must occur to be kept.
    vectors : A file of pretrained vectors in word2vec's format, in place of skip-gram.
    use_idf : Whether each word's vector is weighted by its idf, which linear models need.
    norm : How each row is scaled: "l2", "l1", "max" or None. With `use_idf=False` and `norm=None`,
        a row holds the paper's plain sums.
    random_state : Seeds skip-gram and the clustering.

    Attributes
    ----------
    words_ : The vector, idf and cluster of each word that was kept.
    """

    def __init__(
        self,
        *,
        dimensions: int = 50,
        n_clusters: int = 40,
        min_count: int = 1,
        vectors: str | Path | None = None,
        use_idf: bool = True,
        norm: str | None = "l2",
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.dimensions = dimensions
        self.n_clusters = n_clusters
        self.min_count = min_count
        self.vectors = vectors
        self.use_idf = use_idf
        self.norm = norm
        self.random_state = random_state

    def fit(self, X: Iterable[str | None], y: Any = None) -> Self:
        """Learns from a text for each row. Labels are not used."""
        for name in ("dimensions", "n_clusters", "min_count"):
            check_scalar(getattr(self, name), name, Integral, min_val=1)
        if self.norm not in ("l2", "l1", "max", None):
            raise ValueError(f"norm must be 'l2', 'l1', 'max' or None, not {self.norm!r}.")
        pretrained = read_pretrained(Path(self.vectors)) if self.vectors else None
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        words = learn_word_vectors(
            [_tokens(X)], self.dimensions, self.n_clusters, seed, pretrained, self.min_count
        )
        if not len(words.idf):
            raise ValueError(
                f"No word occurs as often as min_count={self.min_count}. Lower it, or add texts."
            )
        self.words_ = words
        return self

    def transform(self, X: Iterable[str | None]) -> sparse.csr_matrix:
        """A row for each text. A missing text, or one with no known word, gives zeros."""
        check_is_fitted(self)
        words, counts = self.words_, count_words(_tokens(X), self.words_)
        if self.use_idf:
            words, counts = without_idf(words), counts @ tfidf(words)
        rows = counts @ gwbowv(words)
        # Made from its parts, a matrix takes 32-bit indices if it can, which liblinear requires.
        matrix = sparse.csr_matrix((rows.data, rows.indices, rows.indptr), rows.shape)
        matrix.sort_indices()
        return normalize(matrix, self.norm, copy=False) if self.norm else matrix

    def fit_transform(self, X: Iterable[str | None], y: Any = None) -> sparse.csr_matrix:
        """`fit` and then `transform`, for texts that may be readable only once."""
        texts = _texts(X)
        return self.fit(texts).transform(texts)

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Each cluster's dimensions, and then each cluster's sum of idf."""
        check_is_fitted(self)
        clusters, axes = range(self.words_.cluster_count), range(self.words_.vectors.shape[1])
        names = [f"cluster{cluster}_{axis}" for cluster in clusters for axis in axes]
        return np.array(names + [f"cluster{cluster}_icf" for cluster in clusters], object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.transformer_tags.preserves_dtype = []
        return tags


def _tokens(texts: Iterable[str | None]) -> Tokens:
    return tokenize(_texts(texts))


def _texts(given: Any) -> list[str | None]:
    # Iterating over a table would give the names of its columns.
    is_stream = not hasattr(given, "shape") and not isinstance(given, str)
    cells = np.asarray(list(given) if is_stream else given, object)
    if cells.ndim == 0 or cells.shape[1:] not in ((), (1,)):
        found = "a single string" if isinstance(given, str) else f"the shape {cells.shape}"
        raise ValueError(f"Give a list or one column of texts, not {found}.")
    texts = cells.ravel().tolist()
    for row, cell in enumerate(texts):
        if isinstance(cell, str):
            continue
        if str(cell) not in ("None", "nan", "<NA>"):
            raise ValueError(f"Row {row} holds {type(cell).__name__}, not text. Convert it to str.")
        texts[row] = None
    return texts
