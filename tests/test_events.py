import msgspec
import pytest

from listing_tagger import Label, Listing
from listing_tagger.events import MAX_DESCRIPTION_LENGTH, MAX_TITLE_LENGTH


def test_a_numeric_id_is_taken_as_its_text():
    assert msgspec.json.decode(b'{"id": 17, "title": "Mouse", "x": 1}', type=Listing).id == "17"


@pytest.mark.parametrize("category", ['"A > B/C, D"', '"A>>B/C,  D"', '["A", " B/C, D", ""]'])
def test_a_path_is_a_list_or_a_joined_string(category):
    text = f'{{"id": "1", "title": "Mouse", "category": {category}}}'
    assert msgspec.json.decode(text, type=Label).category == ("A", "B/C, D")


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"id": ""}, "id"),
        ({"title": "a" * (MAX_TITLE_LENGTH + 1)}, "title"),
        ({"description": "a" * (MAX_DESCRIPTION_LENGTH + 1)}, "description"),
        ({"clarity": 2}, "clarity"),
        ({"category": "a>" * 17}, "levels"),
    ],
)
def test_a_field_past_its_limit_is_named(fields, cause):
    with pytest.raises(ValueError, match=cause):
        Label(**{"id": "1", "title": "Mouse"} | fields)


def test_a_price_that_is_not_a_number_is_missing():
    assert Listing("1", "Mouse", price=float("nan")).price is None


def test_events_as_json_are_byte_for_byte_those_of_the_python_interface(tagger, sample_labels):
    listings = [
        *sample_labels[:300],
        Listing('"\n', ""),
        Listing("2", 'SALE!!! "мышь" mouse mouse'),
    ]
    results, tagged = tagger.tag(listings), tagger.tag_as_json(listings)

    assert tagged.category == [msgspec.json.encode(result.category) for result in results]
    assert tagged.quality == [msgspec.json.encode(result.quality) for result in results]
