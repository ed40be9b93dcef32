import pytest
from msgspec.structs import replace

from listing_tagger.catalogues.options import FileOptions
from listing_tagger.catalogues.reader import read_labels, read_listings
from tests.catalogues.forms import FORMS, LABELS


@pytest.fixture(params=FORMS)
def saved(request, tmp_path):
    make, options, lacks = FORMS[request.param]
    path = tmp_path / request.param
    path.write_bytes(make())
    expected = [replace(label, **dict.fromkeys(lacks)) for label in LABELS]
    return path, FileOptions(**options), expected


def test_each_form_gives_the_labels_of_the_clean_file(saved, caplog):
    path, options, expected = saved
    assert list(read_labels(path, options)) == expected
    assert "bad" not in caplog.text


def test_each_form_gives_the_tags_of_the_clean_file(saved, tagger):
    path, options, expected = saved
    assert tagger.tag(list(read_listings(path, options))) == tagger.tag(expected)
