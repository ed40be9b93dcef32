import numpy as np
import pytest

from listing_tagger.featurizers.vocabulary import Vocabulary


@pytest.mark.parametrize("size", [0, 1, 3_000])
@pytest.mark.parametrize("spacing", [1, 2**20], ids=["spread", "all in one slot"])
def test_a_vocabulary_numbers_hashes_as_a_dict_would(size, spacing):
    generator = np.random.default_rng(0)
    hashes = generator.choice(2**40, 5_000, replace=False).astype(np.uint64) * np.uint64(spacing)
    asked = generator.choice(hashes, 10_000)
    number = {key: index for index, key in enumerate(hashes[:size].tolist())}

    found = Vocabulary.of(hashes[:size]).numbers(asked)

    assert found.tolist() == [number.get(key, -1) for key in asked.tolist()]
