"""Trains and tags odd listings. test_bounds.py runs it with numba's bounds checks on."""

import math

from hypothesis import given, settings
from hypothesis import strategies as st

from listing_tagger import Label, Listing, Tagger
from listing_tagger.catalogues.sample import sample_labels
from listing_tagger.events import MAX_CODE_LENGTH
from listing_tagger.lifecycle.recipe import load_recipe
from listing_tagger.lifecycle.training import train

PIECES = [
    *("<", ">", "</", "<style>", "<script", "</s", "<a ", "&", "&#0;", "&amp;", " ", "\n", "\x00"),
    *("\ud800", "\U0010ffff", "\U00020000", "\ufdfa", "İ", "ß", "手机壳", "ก", "\u0301", "'"),
    *("mouse", "Mouse", "MOUSE", "shirt", "2 x 2", "9" * 30, "a" * 70, "!!!", "free shipping"),
]
texts = st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=40).map("".join)
optional = st.none() | texts
codes = st.none() | texts.map(lambda text: text[:MAX_CODE_LENGTH])
listings = st.builds(
    Listing, st.just("1"), texts, optional, optional, optional, st.none() | st.floats(), codes
)

odd_labels = [Label(str(n), piece * 3, piece, category=("Odd",)) for n, piece in enumerate(PIECES)]
tagger = Tagger(train(sample_labels(300) + odd_labels, load_recipe()).model, "checked")
neighbour = sample_labels(1, seed=3)[0]
[alone] = tagger.tag([neighbour])


@settings(derandomize=True, deadline=None, max_examples=300, database=None)
@given(st.lists(listings, max_size=4))
def odd_listings_get_finite_scores_and_leave_their_neighbours_alone(batch):
    first, *results, last = tagger.tag([neighbour, *batch, neighbour])
    assert first == last == alone
    for result in results:
        assert 0 <= result.category.confidence <= 1
        assert math.isfinite(result.quality.clarity + result.quality.conciseness)


odd_listings_get_finite_scores_and_leave_their_neighbours_alone()
longest = [Listing("1", (piece * 5_000)[:5_000], (piece * 200_000)[:200_000]) for piece in PIECES]
assert tagger.tag([*longest, neighbour])[-1] == alone
