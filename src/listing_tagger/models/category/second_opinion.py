"""A pretrained encoder's view of the listings that the other members are unsure of.

The encoder costs a hundred times as much as they do, so it sees no listing that is already clear.
"""

import numpy as np

from listing_tagger.featurizers.batch import Batch
from listing_tagger.featurizers.compiled import compiled
from listing_tagger.featurizers.word_vectors import dot
from listing_tagger.models.category.ranker import Ranker
from listing_tagger.models.category.shortlist import Shortlist
from listing_tagger.models.encoder import Encoder
from listing_tagger.parts import Array, Part

_DESCRIPTION_WORDS = 40
_NEIGHBOUR_SHARPNESS = 12


class Examples(Part):
    """Encoded training rows, in a space where rows of one path vary equally in every direction."""

    centre: Array
    whitening: Array
    rows: Array
    """Sorted by path: path `p` holds `rows[starts[p]:starts[p + 1]]`."""
    starts: Array
    centroids: Array
    names: Array
    """Paths × (the whole path, its last node), as the encoder gave them."""

    def opinions(self, vectors: Array, paths: Array) -> Array:
        space = self.centre, self.whitening, self.rows, self.starts, self.centroids, self.names
        return _likenesses(vectors, paths, *space)


class SecondOpinion(Part):
    encoder: Encoder
    examples: Examples
    ranker: Ranker
    below_confidence: float

    def revise(
        self, batch: Batch, shortlist: Shortlist, context: Array, probabilities: Array
    ) -> None:
        rows = np.flatnonzero(is_unsure(shortlist, probabilities, self.below_confidence))
        vectors = self.encoder.encode(texts_to_encode(batch, rows))
        likenesses = self.examples.opinions(vectors, shortlist.paths[rows])
        opinions = np.dstack([shortlist.opinions[rows], likenesses])
        probabilities[rows] = self.ranker.probabilities(opinions, context[rows])


def is_unsure(shortlist: Shortlist, probabilities: Array, below_confidence: float) -> Array:
    return (probabilities.max(axis=1) < below_confidence) & shortlist.recognised


def texts_to_encode(batch: Batch, rows: Array) -> list[str]:
    """From the tokens, so that markup and white space change nothing here either."""

    def text(row: int) -> str:
        fields = batch.brands, batch.titles, batch.descriptions
        spans = (range(*field.rows[row : row + 2])[:_DESCRIPTION_WORDS] for field in fields)
        brand, title, description = (
            " ".join(map(field.word, span)) for field, span in zip(fields, spans, strict=True)
        )
        return f"{brand} {title}. {description}"

    return list(map(text, rows.tolist()))


@compiled
def _likenesses(
    vectors: Array,
    paths: Array,
    centre: Array,
    whitening: Array,
    examples: Array,
    starts: Array,
    centroids: Array,
    names: Array,
) -> Array:
    """For each candidate: its centroid, its nearest example, all its examples, and its names."""
    opinions = np.empty((*paths.shape, 5), np.float32)
    centred, white = vectors - centre, np.empty((1, len(whitening)), np.float32)
    for row in range(len(paths)):
        for axis in range(len(whitening)):
            white[0, axis] = dot(whitening, axis, centred, row)
        white /= np.sqrt(dot(white, 0, white, 0)) + np.float32(1e-9)
        for rank, path in enumerate(paths[row]):
            nearest, crowd = np.float32(-1), 0.0
            for example in range(starts[path], starts[path + 1]):
                likeness = dot(examples, example, white, 0)
                nearest = max(nearest, likeness)
                crowd += np.exp(_NEIGHBOUR_SHARPNESS * likeness)
            opinion = opinions[row, rank]
            opinion[0], opinion[1] = dot(centroids, path, white, 0), nearest
            opinion[2] = np.log(crowd) / _NEIGHBOUR_SHARPNESS
            opinion[3] = dot(names[path], 0, vectors, row)
            opinion[4] = dot(names[path], 1, vectors, row)
    return opinions
