import numpy as np
import pytest

from listing_tagger.models.category.shortlist import pick_best, room_for_leaders


@pytest.mark.parametrize("size", [1, 6, 63, 64, 65, 200, 301, 2_500, 20_000])
@pytest.mark.parametrize("distinct", [1, 3, 10_000])
def test_the_best_scores_are_those_of_a_stable_sort(size, distinct):
    generator = np.random.default_rng(size)
    leaders = room_for_leaders(size)
    for shift in (-10, 0, 10):
        scores = generator.choice(generator.normal(shift, 1, distinct), size).astype(np.float32)
        best = np.empty(min(size, 10), np.int32)
        pick_best(scores, best, leaders)
        assert best.tolist() == np.argsort(-scores, kind="stable")[: len(best)].tolist()
