import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from listing_tagger.errors import UserError
from listing_tagger.events import MAX_DESCRIPTION_LENGTH, MAX_TITLE_LENGTH, Label, Listing
from listing_tagger.serving.decoding import Decoder, DecodingSettings, Reason, Unusable
from listing_tagger.serving.decoding.failures import MAX_CONTAINERS, MAX_NESTING, MAX_RECORD_BYTES

MOUSE = Listing(id="7", title="Optical mouse")
PLAIN = Decoder(Listing)
SHOP_FIELDS = ("id=sku", "title=product.names.0", "price=offer.amount")
MAPPED = Decoder(Listing, DecodingSettings(field=SHOP_FIELDS))

seeded = settings(derandomize=True, max_examples=300, deadline=None, database=None)


def encoded(**fields):
    return json.dumps({"id": "7", "title": "Optical mouse"} | fields).encode()


def nested(levels):
    return b'{"id": 7, "title": "Optical mouse", "extra": %s}' % (b"[" * levels + b"]" * levels)


def outcome(record, decoder=PLAIN):
    """The listing or the reason. Either must be fit to send on."""
    try:
        listing = decoder.decode(record)
    except Unusable as refusal:
        assert len(refusal.detail.encode()) < 2_000
        return Reason(refusal.reason)
    f"{listing.id}{listing.title}{listing.description}{listing.brand}".encode()
    return listing


@pytest.mark.parametrize(
    "record",
    [
        encoded(),
        encoded(id=7),
        encoded(description=None, seller={"rating": [5]}),
        encoded(price=float("nan")),
        encoded(price=float("-inf")),
        b"\xef\xbb\xbf" + encoded() + b"\r\n",
        b"\x00\x00\x00\x00\x2a" + encoded(),
        nested(MAX_NESTING - 1),
        encoded(note='\\"' + "[{" * 500),
        encoded(variants=[{"size": size} for size in range(500)]),
    ],
    ids=lambda record: ascii(record[-24:]),
)
def test_the_same_listing_is_read_however_it_was_written(record):
    assert outcome(record) == MOUSE


def test_a_price_may_be_text_and_an_id_keeps_its_zeros():
    assert outcome(encoded(id="007", price="9.50")) == Listing("007", MOUSE.title, price=9.5)


def test_the_longest_fields_fit_in_a_record_even_when_escaped():
    title, description = "я" * MAX_TITLE_LENGTH, "я" * MAX_DESCRIPTION_LENGTH
    assert outcome(encoded(title=title, description=description)).description == description


@pytest.mark.parametrize(
    ("record", "reason"),
    [
        (b"", Reason.MALFORMED),
        (b"Optical mouse", Reason.MALFORMED),
        (encoded()[:-1], Reason.MALFORMED),
        (b'{"id": 7, "title": "\xff\xfe"}', Reason.MALFORMED),
        (encoded(title="\ud83d"), Reason.MALFORMED),
        (b'"' + b'\\"' * 400_000 + b"[" * 100, Reason.MALFORMED),
        (b"[1]", Reason.INVALID_FIELD),
        (b'{"id": 7}', Reason.INVALID_FIELD),
        (b'{"id": %s, "title": "x"}' % (b"9" * 100_000), Reason.INVALID_FIELD),
        (encoded(id=""), Reason.INVALID_FIELD),
        (encoded(title="x" * (MAX_TITLE_LENGTH + 1)), Reason.INVALID_FIELD),
        (encoded(padding=" " * MAX_RECORD_BYTES), Reason.TOO_LARGE),
        (encoded(variants=[{}] * MAX_CONTAINERS), Reason.TOO_LARGE),
        (nested(MAX_NESTING), Reason.TOO_DEEP),
        (b"[" * MAX_RECORD_BYTES, Reason.TOO_DEEP),
        (b'{"a":' * 100_000, Reason.TOO_DEEP),
        (b"\x00\x00\x00\x00\x2a\x027\x0amouse", Reason.UNKNOWN_SCHEMA),
    ],
    ids=lambda value: ascii(value[:16]),
)
def test_an_unusable_record_is_refused_with_its_reason(record, reason):
    assert outcome(record) == reason


def test_a_label_is_read_with_its_path():
    label = Decoder(Label).decode(encoded(category="Computers > Mice", clarity=1))
    assert (label.category, label.clarity) == (("Computers", "Mice"), 1)


def test_a_category_is_not_parsed_past_its_limit():
    with pytest.raises(Unusable, match=r"category has .* the limit is 50,000"):
        Decoder(Label).decode(encoded(category=str([1] * 20_000 + ["a"])))


def test_a_mapping_reads_nested_fields_and_leaves_the_rest_under_their_own_names():
    event = {
        "sku": 7,
        "product": {"names": ["Mouse", "Maus"]},
        "offer": {"amount": 9},
        "brand": "B",
    }
    assert outcome(json.dumps(event).encode(), MAPPED) == Listing("7", "Mouse", brand="B", price=9)


def test_a_mapped_field_is_never_taken_from_its_default_place():
    assert outcome(encoded(sku=7, product={"names": []}), MAPPED) == Reason.INVALID_FIELD


@pytest.mark.parametrize("pair", ["name=product.name", "title", "title="])
def test_a_wrong_mapping_is_refused_before_any_record(pair):
    with pytest.raises(UserError, match="NAME=PATH"):
        Decoder(Listing, DecodingSettings(field=(pair,)))


json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=9),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.just("names"), inner),
    max_leaves=4,
)
field_names = st.sampled_from([*Label.__struct_fields__, "sku", "product", "offer"])


@seeded
@given(st.dictionaries(field_names, json_values, max_size=3))
def test_any_json_gives_a_listing_or_a_reason(fields):
    for decoder in (PLAIN, MAPPED, Decoder(Label)):
        assert isinstance(outcome(encoded(**fields), decoder), Listing | Reason)


@seeded
@given(st.integers(0, 90), st.integers(0, 90), st.binary(max_size=6))
def test_any_damage_gives_a_listing_or_a_reason(start, length, noise):
    whole = encoded(sku=1, product={"names": ["é😀"]}, price=1.5)
    for decoder in (PLAIN, MAPPED):
        damaged = whole[:start] + noise + whole[start + length :]
        assert isinstance(outcome(damaged, decoder), Listing | Reason)


@seeded
@given(st.integers(MAX_NESTING - 3, MAX_NESTING + 3), st.text('[]{}"\\', max_size=12))
def test_only_real_nesting_counts_whatever_the_strings_hold(levels, text):
    inner = text
    for _ in range(levels - 1):
        inner = [text, inner]
    assert outcome(encoded(extra=inner)) == (MOUSE if levels <= MAX_NESTING else Reason.TOO_DEEP)
