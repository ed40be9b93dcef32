"""The member that compares a listing, through a sentence encoder, with each candidate path."""

import numpy as np
from msgspec.structs import astuple

from listing_tagger.featurizers.batch import Batch
from listing_tagger.featurizers.compiled import compiled
from listing_tagger.featurizers.word_vectors import dot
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

    def similarities(self, vectors: Array, paths: Array) -> Array:
        return _similarities(vectors, paths, astuple(self))


class SimilarityMember(Part, tag="similarity"):
    """It scores candidates that another member chose."""

    encoder: Encoder
    examples: Examples

    def score(self, batch: Batch, shortlist: Shortlist) -> Shortlist:
        vectors = self.encoder.encode(texts_to_encode(batch))
        return shortlist.adding(self.examples.similarities(vectors, shortlist.paths))


def texts_to_encode(batch: Batch) -> list[str]:
    """From the tokens, so that markup and white space change nothing here either."""

    def text(row: int) -> str:
        fields = batch.brands, batch.titles, batch.descriptions
        spans = (range(*field.rows[row : row + 2])[:_DESCRIPTION_WORDS] for field in fields)
        brand, title, description = (
            " ".join(map(field.word, span)) for field, span in zip(fields, spans, strict=True)
        )
        return f"{brand} {title}. {description}"

    return list(map(text, range(len(batch))))


@compiled
def _similarities(vectors: Array, paths: Array, fields: tuple) -> Array:
    """For each candidate: its centroid, its nearest example, all its examples, and its names."""
    centre, whitening, examples, starts, centroids, names = fields
    scores = np.empty((*paths.shape, 5), np.float32)
    centred, white = vectors - centre, np.empty((1, len(whitening)), np.float32)
    for row in range(len(paths)):
        for axis in range(len(whitening)):
            white[0, axis] = dot(whitening, axis, centred, row)
        white /= np.sqrt(dot(white, 0, white, 0)) + np.float32(1e-9)
        for rank, path in enumerate(paths[row]):
            nearest, crowd = np.float32(-1), 0.0
            for example in range(starts[path], starts[path + 1]):
                similarity = dot(examples, example, white, 0)
                nearest = max(nearest, similarity)
                crowd += np.exp(_NEIGHBOUR_SHARPNESS * similarity)
            own = scores[row, rank]
            own[0], own[1] = dot(centroids, path, white, 0), nearest
            own[2] = np.log(crowd) / _NEIGHBOUR_SHARPNESS
            own[3] = dot(names[path], 0, vectors, row)
            own[4] = dot(names[path], 1, vectors, row)
    return scores
