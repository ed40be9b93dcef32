import json
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from listing_tagger.cli.app import main
from listing_tagger.events import Label, Listing, Source
from listing_tagger.serving.decoding import Decoder, Unusable

PUBLISHED = Path(__file__).parents[2] / "schemas"


def validator(name):
    schema = json.loads((PUBLISHED / f"{name}.schema.json").read_text())
    Draft202012Validator.check_schema(schema)
    return Draft202012Validator(schema)


def contents(folder):
    return {file.name: json.loads(file.read_text()) for file in folder.iterdir()}


def test_the_published_schemas_are_those_of_the_code(tmp_path):
    main(["schemas", str(tmp_path)])
    assert contents(PUBLISHED) == contents(tmp_path), "run: listing-tagger schemas schemas"


def test_the_events_that_we_write_fit_their_schemas(tagger, sample_labels):
    listings = [*sample_labels[:20], Listing("1", ""), Listing("2", "SALE!!! mouse mouse mouse")]
    for sources in (None, [Source("listings.new", 0, 12)] * len(listings)):
        tagged = tagger.tag_as_json(listings, sources)
        for name in ("category", "quality"):
            for event in map(json.loads, getattr(tagged, name)):
                validator(name).validate(event)


@pytest.mark.parametrize(
    ("change", "valid"),
    [
        ({"id": 7, "price": 9.5, "colour": "red"}, True),
        ({"category": "Computers > Mice", "clarity": 0, "audit": True}, True),
        ({"category": ["Computers", "Mice"], "description": None}, True),
        ({"id": ""}, False),
        ({"title": None}, False),
        ({"title": "x" * 5_001}, False),
        ({"category": ["x"] * 17}, False),
        ({"clarity": 2}, False),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_the_label_schema_and_the_decoder_agree(change, valid):
    event = {"id": "A", "title": "Mouse"} | change
    assert validator("label").is_valid(event) == valid
    if valid:
        Decoder(Label).decode(json.dumps(event).encode())
    else:
        with pytest.raises(Unusable):
            Decoder(Label).decode(json.dumps(event).encode())
