import pytest

from listing_tagger.demo.material import hold_back, material_from, sample_material
from listing_tagger.errors import UserError
from listing_tagger.events import Label, Listing


def test_streamed_listings_are_unlabelled_and_held_out_from_training(sample_labels):
    for material in (material_from(sample_labels), sample_material()):
        assert {type(listing) for listing in material.listings} == {Listing}
        assert not {row.id for row in material.rows} & {row.id for row in material.listings}


def test_one_whole_department_is_held_back(sample_labels):
    first, held_back = hold_back(sample_labels)
    assert {row.category[0] for row in held_back.labels} == {held_back.department}
    assert held_back.department not in {row.category[0] for row in first}
    assert len(first) + len(held_back.labels) == len(sample_labels)


def test_without_departments_a_tenth_is_held_back():
    first, held_back = hold_back([Label(str(number), "Mouse", clarity=1) for number in range(100)])
    assert (len(first), len(held_back.labels), held_back.department) == (90, 10, None)


def test_too_few_rows_are_refused(sample_labels):
    with pytest.raises(UserError, match="needs 20 labelled rows"):
        material_from(sample_labels[:5])
