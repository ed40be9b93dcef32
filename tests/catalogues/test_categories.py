import json

import pytest

from listing_tagger import Label, UserError
from listing_tagger.catalogues.options import FileOptions
from listing_tagger.catalogues.reader import open_catalogue, read_labels
from listing_tagger.serving.decoding import Decoder
from tests.catalogues.forms import delimited, json_lines


@pytest.fixture
def read(save):
    """The categories of a file with these cells, with " › " between levels."""

    def read(cells, **options):
        path = save(json_lines({"title": "Mug", "category": cell} for cell in cells), "a.jsonl")
        with open_catalogue(path, FileOptions(**options), Label) as catalogue:
            return [row.error or " › ".join(row.listing.category or ()) for row in catalogue]

    return read


TREE = ["Camp › Tents", "Camp › Stoves", "Home › Audio"]


@pytest.mark.parametrize("mark", ["/", " / ", "|", " | ", "\\", " -> ", " » ", "::", " &amp;gt; "])
def test_the_column_shows_what_divides_its_levels(read, mark):
    assert read([path.replace(" › ", mark) for path in TREE]) == TREE


@pytest.mark.parametrize(
    "cells",
    [
        ["Audio/Video", "Books", "Toys", "Garden"],
        ["Home > Audio/Video", "Home > Bath/Shower", "Home > TV/Radio"],
        ["Food, Drink & Tobacco > Tea", "Home > Pots, Pans & Lids", "Home > Pots"],
        ["Fashion > Lingerie, Nightwear > Bras", "Fashion > Shoes"],
        ["Arts, Crafts", "Tops | Tees", "Books", "Toys", "Garden"],
        ["Kits, Sets, Palettes", "Sets", "Brushes"],
        ["A/B", "C/D", "E/F", "G/H", "I/J", "K/L", "Books"],
    ],
)
def test_a_name_keeps_its_slashes_and_commas(read, cells):
    assert read(cells) == [cell.replace(">", "›") for cell in cells]


def test_slashes_with_spaces_leave_those_without_in_the_name(read):
    assert read(["Home / Audio/Video", "Home / Lamps"]) == ["Home › Audio/Video", "Home › Lamps"]


def test_the_evidence_may_come_after_the_first_thousand_rows(read):
    assert read(["Books"] * 1_500 + ["Camp/Tents", "Camp/Stoves"])[-1] == "Camp › Stoves"


def test_what_could_be_either_is_asked_about_and_an_option_settles_it(read):
    cells = ["Audio/Video", "Bath/Shower"]
    with pytest.raises(UserError, match=r"'Audio/Video'.*--level-separator '/'"):
        read(cells)
    assert read(cells, level_separator="/") == ["Audio › Video", "Bath › Shower"]
    assert read(cells, level_separator=">") == cells
    assert read(["Tents+Stoves"], category_separator="+") == ["Tents"]
    assert read(["Camp > Tents, Sale"], category_separator="none") == ["Camp › Tents, Sale"]


@pytest.mark.parametrize("mark", [",", ", ", ";", "|"])
@pytest.mark.parametrize("levels", [" > ", "/"])
def test_of_several_categories_the_place_in_the_tree_is_taken(read, caplog, mark, levels):
    cells = [
        ["Summer Sale › Camp › Half price", "Camp › Tents"],
        ["Camp", "Camp › Stoves"],
        ["Home › Pots, Pans & Lids", "Camp › Stoves"],
        ["Uncategorized", "Home"],
        ["Sale"],
    ]
    found = read([mark.join(cell).replace(" › ", levels) for cell in cells])
    assert found == ["Camp › Tents", "Camp › Stoves", "Home › Pots, Pans & Lids", "Home", "Sale"]
    assert "3 rows have several categories" in caplog.text


def test_a_category_that_every_product_is_in_gives_way(read):
    assert set(read(["23;18", "23;19", "20;23"] * 4, category_separator=";")) == {"18", "19", "20"}


WRITTEN = [
    (["Offers > Winter", "Camp > Tents"], "Camp › Tents"),
    (["Camp > Tents"], "Camp › Tents"),
    ([["Camp"], ["Camp", "Tents"]], "Camp › Tents"),
    ([{"name": "Camp", "url": "/c"}, {"name": "Tents", "url": "/t"}], "Camp › Tents"),
    ({"id": "gid://x/1", "fullName": "Camp > Tents"}, "Camp › Tents"),
    (["Toys", "Age > 3"], "Toys › Age > 3"),
    ("Home &amp; Garden > Men&#039;s", "Home & Garden › Men's"),
    ("R&D&copy > Cut&notch;", "R&D&copy › Cut&notch;"),
]


@pytest.mark.parametrize(("value", "path"), WRITTEN)
def test_files_and_kafka_read_a_category_alike(read, value, path):
    event = json.dumps({"id": "1", "title": "Mug", "category": value}).encode()
    assert " › ".join(Decoder(Label).decode(event).category) == path
    assert read([value]) == [path]
    if not isinstance(value, str):
        assert read([json.dumps(value), str(value)]) == [path, path]


def test_a_list_may_hold_paths_with_another_separator(read):
    assert read([["Sale/Winter", "Camp/Tents"], ["Camp/Stoves"]]) == TREE[:2]


def test_a_placeholder_is_no_label(read, caplog):
    assert read(["Uncategorized", "sin categoría", "Books"]) == ["", "", "Books"]
    assert "2 rows have a placeholder" in caplog.text


@pytest.mark.parametrize(
    "value", [{"url": "/c"}, [[["Camp"]]], "x" * 50_001, ["x" * 30_000] * 2], ids=range(4)
)
def test_what_is_no_category_spoils_only_its_row(read, value):
    error, good = read([value, "Books"])
    assert (error[:16], good) == ("line 1: category", "Books")


@pytest.mark.parametrize("numbers", ["category_id", "category"])
def test_breadcrumbs_are_preferred_to_numbers(save, numbers):
    [label] = read_labels(save(f"title,{numbers},breadcrumb\nTent,55,Camp > Tents\n"))
    assert label.category == ("Camp", "Tents")


def test_paths_under_an_unknown_name_are_pointed_out_beside_numbers(save, caplog):
    list(read_labels(save("title,category_id,pad\nTent,55,Camp > Tents\n")))
    assert "--column category='pad'" in caplog.text


def test_breadcrumbs_lose_the_product_that_they_end_in(save):
    rows = [
        [f"Dome tent no. {n} in green", f"Camp > Tents > Dome tent no. {n} i..."] for n in range(5)
    ]
    labels = read_labels(save(delimited([["title", "breadcrumbs"], *rows])))
    assert {label.category for label in labels} == {("Camp", "Tents")}
    [tent] = read_labels(save("title,category\nTent,Camp > Tent\n"))
    assert tent.category == ("Camp", "Tent")
