"""One listing is read alike from a record, a file and Python."""

import json
from dataclasses import make_dataclass
from decimal import Decimal

import numpy as np
import pytest

from listing_tagger.catalogues.reader import read_labels, read_listings
from listing_tagger.events import MAX_CODE_LENGTH, MAX_DESCRIPTION_LENGTH, Label, Listing
from listing_tagger.serving.decoding import Decoder, FieldReader

KETTLE = {"id": "1", "title": "Copper kettle"}


def read_everywhere(kind, fields, tmp_path):
    """The one result, and the fields that were left unread."""
    event = KETTLE | fields
    path = tmp_path / "listing.jsonl"
    path.write_text(json.dumps(event))
    decoder, reader = Decoder(kind), FieldReader(kind)
    [from_file] = (read_labels if kind is Label else read_listings)(path)
    assert decoder.decode(path.read_bytes()) == reader.read(event) == from_file
    assert decoder.take_unread() == reader.unread
    assert not decoder.take_unread()
    return from_file, list(reader.unread)


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ({"price": ""}, {}),
        ({"price": float("nan"), "brand": float("nan")}, {}),
        ({"price": 10**400}, {}),
        ({"price": "7,25"}, {"price": 7.25}),
        ({"price": "1,299"}, {"price": 1299}),
        ({"price": "8.00 CHF"}, {"price": 8, "currency": "CHF"}),
        ({"price": "€8", "currency": "DKK"}, {"price": 8, "currency": "DKK"}),
        ({"price": {"value": "1.299"}}, {"price": 1.299}),
        ({"price": {"amount": 8, "currencyCode": "EUR"}}, {"price": 8, "currency": "EUR"}),
        ({"price": {"amountMicros": "8500000"}}, {"price": 8.5}),
        (
            {"price": {"currency_code": "USD", "units": "19", "nanos": 990_000_000}},
            {"price": 19.99, "currency": "USD"},
        ),
        ({"id": 17.0, "title": 2001, "brand": 3}, {"id": "17", "title": "2001", "brand": "3"}),
        ({"description": ["Whistles.", None, "2 l"]}, {"description": "Whistles.\n2 l"}),
        ({"description": [], "seller_category": ["A", "B"]}, {"seller_category": "A > B"}),
    ],
    ids=lambda fields: ascii(fields)[:40],
)
def test_a_loose_value_is_read_as_it_was_meant(tmp_path, written, meant):
    assert read_everywhere(Listing, written, tmp_path) == (Listing(**KETTLE | meant), [])


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("price", "Ask us"),
        ("price", "$5.00 - $8.00"),
        ("price", "5.50||80.00"),
        ("price", [5, 8]),
        ("price", True),
        ("price", {"amount": 500, "divisor": 100}),
        ("price", {"min": 5}),
        ("description", {"en": "Whistles."}),
        ("description", "x" * (MAX_DESCRIPTION_LENGTH + 1)),
        ("brand", False),
        ("currency", "x" * (MAX_CODE_LENGTH + 1)),
        ("country", "x" * (MAX_CODE_LENGTH + 1)),
        ("country", ["DE", "AT"]),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_an_optional_field_never_costs_the_listing(tmp_path, field, value):
    assert read_everywhere(Listing, {field: value}, tmp_path) == (Listing(**KETTLE), [field])


def test_a_label_is_read_alike_everywhere(tmp_path):
    written = {"category": "Home &gt; Kettles", "clarity": "yes", "conciseness": 0.0, "price": "?"}
    meant = Label(**KETTLE, category=("Home", "Kettles"), clarity=1, conciseness=0)
    assert read_everywhere(Label, written, tmp_path) == (meant, ["price"])


@pytest.mark.parametrize("broken", [rb"\ud83d", b"\xe9"])
def test_broken_text_costs_only_its_own_field(broken):
    decoder = Decoder(Listing)
    record = b'{"id": 1, "title": "Copper kettle", "brand": "A%s", "note": "%s"}' % (broken, broken)
    assert decoder.decode(record) == Listing(**KETTLE)
    assert decoder.take_unread() == {"brand": 1}


def test_the_values_of_numpy_and_the_attributes_of_an_object_are_read():
    fields = {
        "id": np.int64(1),
        "title": np.str_("Copper kettle"),
        "brand": np.float32("nan"),
        "price": Decimal("1.299"),
        "category": np.array(["Home", "Kettles"]),
        "clarity": np.True_,
        "conciseness": np.float64("nan"),
    }
    meant = Label(**KETTLE, price=1.299, category=("Home", "Kettles"), clarity=1)
    assert FieldReader(Label).read(fields) == meant
    assert FieldReader(Label).read(make_dataclass("Row", fields)(**fields)) == meant


@pytest.mark.parametrize(
    ("source", "cause"),
    [({"id": 1, "title": np.nan}, "no title"), ({"title": "Mug"}, "no id"), ("Mug", "is a str")],
)
def test_a_listing_needs_an_id_and_a_title(source, cause):
    with pytest.raises(ValueError, match=cause):
        FieldReader(Listing).read(source)
