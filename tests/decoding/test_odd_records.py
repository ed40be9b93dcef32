"""Whatever a record holds, it is refused with a reason or goes all the way to its events."""

import json
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import listing_tagger
from listing_tagger import Label, Listing
from listing_tagger.serving.decoding import OPTIONAL_FIELDS, Decoder, Unusable

PIECES = [
    *("&#" + "9" * 4_400, "&#xD800;", "&#0;", "&", "<style>", "<a ", "\0", "\n", " ", "'", "["),
    *("\ufdfa", "\u0301\u0316" * 40, "\u200d", "İ", "手机", "😀", "²", "١٢", "9" * 400, "1e999"),
    *("1,2", "€", "-", ">", "Mouse", "MOUSE", "sale"),
]
KEYS = st.sampled_from(["value", "scale", "units", "nanos", "amount", "currency", "name"])

texts = st.lists(st.sampled_from([*PIECES, "\ud83d"]), max_size=5).map("".join)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=4,
)


@settings(derandomize=True, deadline=None, max_examples=200, database=None)
@given(st.sampled_from(PIECES), st.dictionaries(st.sampled_from(OPTIONAL_FIELDS), values))
def test_no_optional_value_keeps_a_listing_from_its_events(tagger, title, fields):
    event = {"id": "1", "title": title} | fields
    tagged = tagger.tag_as_json([Decoder(Listing).decode(json.dumps(event).encode())])
    [result] = tagger.tag([event])
    assert 0 <= result.category.confidence == json.loads(tagged.category[0])["confidence"] <= 1


@pytest.mark.slow
def test_odd_labels_are_trained_on_and_stored(sample_labels, tmp_path):
    odd = []
    for number, piece in enumerate([*PIECES, "\ud83d"]):
        event = dict.fromkeys(("title", *OPTIONAL_FIELDS), f"Mug {piece}")
        event |= {"id": number, "category": ["Odd", piece], "clarity": number % 2}
        with suppress(Unusable):
            odd.append(Decoder(Label).decode(json.dumps(event).encode()))
    assert len(odd) == len(PIECES)
    built_in_python = Label("half an emoji", "Mug", "\ud83d", category=("Odd",))

    tagger = listing_tagger.train([*sample_labels[:300], *odd, built_in_python], tmp_path)

    assert [result.id for result in tagger.tag(odd)] == [label.id for label in odd]
