import gzip

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from listing_tagger import Listing, UserError
from listing_tagger.catalogues.formats.delimited import guarded, unguarded
from listing_tagger.catalogues.formats.table import PREVIEW_ROWS
from listing_tagger.catalogues.formats.text import MAX_LINE_LENGTH
from listing_tagger.catalogues.options import FileOptions
from listing_tagger.catalogues.reader import open_catalogue, read_labels, read_listings
from listing_tagger.serving.decoding import FieldReader
from listing_tagger.serving.decoding.cells import listing_id
from tests.catalogues.forms import delimited, grid, json_lines, parquet, workbook


def outcomes(path):
    with open_catalogue(path) as catalogue:
        return [row.error or row.id for row in catalogue]


def test_a_bad_row_is_reported_with_its_line_and_the_rest_go_on(save, caplog):
    lines = [
        "id,title,price",
        '1,"Two\nlines",5',
        "2,,5",
        "3,Mug,call us",
        "4,Mug, large,5",
        '5,"Never closed,5',
        "6,Lamp,5",
        f"7,{'x' * 5_001},5",
        "1.2E+12,Lamp,5",
        '="0010",Tent',
    ]
    found = outcomes(save("\n".join(lines)))
    starts = [
        "1",
        "line 4: it has no title",
        "3",
        "line 6: it has 4 cells",
        "line 7: a quote is not closed",
        "6",
        "line 9: title has 5,001 characters",
        "line 10: a spreadsheet has rounded the id",
        "0010",
    ]
    assert [outcome[: len(start)] for outcome, start in zip(found, starts, strict=True)] == starts
    assert "file.csv, line 4: it has no title" in caplog.text


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (b"plain text", "not valid JSON"),
        (b"[1, 2]", "not a JSON object"),
        (b'{"id": 1}', "no title"),
        (b'{"id": 1, "title": {"en": "Mug"}}', "must be text"),
        (b'{"id": 1, "title": "\\ud800"}', "not valid JSON"),
        (b'{"id": 1, "title": "Caf\xe9"}', "--encoding"),
        (b'{"a":' * 100_000, "not valid JSON"),
        (b"x" * (MAX_LINE_LENGTH + 200_000), "longer than the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_first_json_line_spoils_no_other(save, line, reason):
    error, good = outcomes(save(line + b'\n\n{"id": 2, "title": "Mug", "price": NaN}', "a.jsonl"))
    assert error.startswith("line 1: ")
    assert reason in error
    assert good == "2"


@settings(derandomize=True, deadline=None)
@given(
    st.lists(
        st.sampled_from(
            [None, "", " ", "a", " é ", "9,50", "5 EUR", '="07"', "1E+12", "x" * 5_001]
        ),
        min_size=8,
        max_size=8,
    )
)
def test_the_shortcut_for_text_changes_no_listing(texts):
    if listing := FieldReader(Listing).listing_of_texts(texts):
        assert listing == FieldReader(Listing).make(listing_id(texts[0]), *texts[1:])


def test_a_feed_that_never_quotes_keeps_the_sellers_quotes(save):
    feed = save('id\ttitle\n1\t"Big" box\n2\t"Open\n3\tLamp\n', "feed.tsv")
    assert [row.title for row in read_listings(feed)] == ['"Big" box', '"Open', "Lamp"]


def test_a_single_column_keeps_its_commas(save):
    titles = ["Mug, large, red", "Lamp", "Tent; green"]
    assert [row.title for row in read_listings(save("\n".join(["Title", *titles])))] == titles


def test_a_json_field_is_read_however_late_it_first_appears(save):
    rows = [{"id": number, "title": "Mug", "category": "Home"} for number in range(PREVIEW_ROWS)]
    rows.append({"id": "last", "title": "Mug", "Vendor": "Pellam", "clarity": "yes"})
    *_, last = read_labels(save(json_lines(rows), "late.jsonl"))
    assert (last.brand, last.clarity) == ("Pellam", 1)


def test_derived_ids_depend_on_the_listing_and_not_on_its_place_or_format(save):
    header, *rows = (row[1:] for row in grid())
    ids = [row.id for row in read_labels(save(delimited([header, *rows])))]
    book = save(workbook(Sheet=[header, *reversed(rows)]), "other.xlsx")
    assert [row.id for row in read_listings(book)] == ids[::-1]
    [other] = read_listings(save("title\nLamp", "third.csv"))
    assert len({*ids, other.id}) == 4


def test_the_formula_for_derived_ids_is_fixed(save):
    [listing] = read_listings(save("title,brand,price\nLamp,Pellam,5"))
    assert listing.id == "84b1ccd1ead87b082be8"


def test_numbers_in_a_sheet_are_read_as_they_are_shown(save):
    book = save(workbook(Sheet=[["id", "title", "category"], [17, 1984, 784]]), "books.xlsx")
    [label] = read_labels(book)
    assert (label.id, label.title, label.category) == ("17", "1984", ("784",))


def test_a_merged_cell_counts_for_each_of_its_rows(tmp_path):
    book = openpyxl.Workbook()
    for row in (["title", "lvl1", "lvl2"], ["Mug", "Home", "Cups"], ["Lamp", None, "Lamps"]):
        book.active.append(row)
    book.active.merge_cells("B2:B3")
    book.save(tmp_path / "merged.xlsx")
    paths = [label.category for label in read_labels(tmp_path / "merged.xlsx")]
    assert paths == [("Home", "Cups"), ("Home", "Lamps")]


def test_the_sellers_category_is_an_input_unless_it_is_the_label(save):
    both = save("title,google_product_category,product_type\nMug,Home,Cups\n")
    alone = save("title,product_type\nMug,Cups\n", "alone.csv")
    untagged = save("title,google_product_category,product_type\nMug,,Cups\n", "untagged.csv")
    assert [(r.category, r.seller_category) for r in read_labels(both)] == [(("Home",), "Cups")]
    assert [(r.category, r.seller_category) for r in read_labels(alone)] == [(("Cups",), None)]
    assert [r.seller_category for r in read_listings(alone)] == [None]
    assert [r.seller_category for r in read_listings(untagged)] == ["Cups"]


def test_a_file_to_be_tagged_needs_no_label_column_and_its_labels_are_not_checked(save):
    options = FileOptions(column=["title=naam", "category=groep"])
    assert len(list(read_listings(save("naam,clarity\nMok,perhaps\n"), options))) == 1


@pytest.mark.parametrize(
    ("cells", "decimal", "amounts"),
    [
        (["1,299", "9.50"], None, [1299, 9.5]),
        (["1.299", "9,50"], None, [1299, 9.5]),
        (["1,299", "9,50"], None, [1.299, 9.5]),
        (["Rp 15.000"], ",", [15_000]),
        (["Rs. 1,29,900", "1 299,00 €"], None, [129_900, 1299]),
        (["CHF 1'299.50", "１２.５"], None, [1299.5, 12.5]),
        (["-1", "1e3", "0.125", "12,-", "n/a", "#DIV/0!"], None, [-1, 1000, 0.125, 12, None, None]),
    ],
)  # fmt: skip
def test_prices_are_read_as_the_file_writes_them(save, caplog, cells, decimal, amounts):
    path = save(delimited([["title", "price"], *(["Mug", cell] for cell in cells)]))
    assert [row.price for row in read_listings(path, FileOptions(decimal=decimal))] == amounts
    assert "--decimal" not in caplog.text


def test_a_price_that_could_be_read_either_way_is_pointed_out(save, caplog):
    assert [row.price for row in read_listings(save('title,price\nMug,"1,299"'))] == [1299]
    assert "the price 1,299" in caplog.text
    assert "--decimal ," in caplog.text


@pytest.mark.parametrize("cell", ["10-20", "1.2.3", "1,2.50", "2 for 5", "free"])
def test_a_price_is_not_made_up_from_something_else(save, caplog, cell):
    rows = read_listings(save(delimited([["title", "price"], ["Mug", 1], ["Mug", cell]])))
    assert [row.price for row in rows] == [1, None]
    assert f"left unread in 1 of the listings. The first: price is {cell!r}" in caplog.text


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.csv", "sku,naam,prijs\n1,Mok,5", {}, "Found: sku, naam, prijs.*--column title="),
        ("a.csv", "title,groep\nMok,Huis", {}, "no category column. Found: title, groep"),
        ("a.csv", "nr,naam,soort\n1,Mok,product\n2,Les,dienst", {}, "no title column"),
        ("a.jsonl", '{"title": "Mok", "groep": "Huis"}', {}, "no category column"),
        ("a.csv", "title,category\nMok,", {}, "has a category or a grade"),
        ("a.csv", "title,clarity\nMok,perhaps", {}, "No row .* could be used"),
        ("a.csv", "title,category\nMok,Huis", {"column": ["title=naam"]}, "no column 'naam'"),
        ("a.csv", "title,category\nMok,Huis", {"column": ["titel=title"]}, "FIELD=COLUMN"),
        ("a.csv", b"title,category\nMug,A\nCaf\xe9,B", {}, "line 3, is not UTF-8.*--encoding"),
        ("a.csv", "title,category\nMug,A".encode("utf-16"), {}, "not UTF-8.*--encoding utf-16"),
        ("a.json", '[{"title": "Café"}]'.encode("cp1252"), {}, "not UTF-8.*--encoding"),
        ("a.csv", "title,category", {"encoding": "klingon"}, "no text encoding 'klingon'"),
        ("a.json", '[{"title": "Mug"}, {"tit', {}, "not valid JSON after item 1"),
        ("a.csv.gz", gzip.compress(delimited(grid()))[:-20], {}, "cut short"),
        ("a.parquet", parquet([{"title": "Mug"}])[:-20], {}, "cannot be read as Parquet"),
        ("a.xlsx", workbook(A=grid())[:-50], {}, "cut short"),
        ("a.xlsx", workbook(A=grid()), {"sheet": "B"}, "no sheet 'B'. Found: A"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_an_unusable_file_gets_its_cause_and_a_remedy(save, name, content, options, message):
    with pytest.raises(UserError, match=message):
        list(read_labels(save(content, name), FileOptions(**options)))


@settings(derandomize=True, deadline=None, max_examples=300)
@given(
    st.sampled_from(["a.csv", "a.json", "a"]),
    st.lists(
        st.sampled_from(
            [*'\n\r\0,;\t"[]{}>=1 ', "title", "id", "category", "price", "é", '{"title": 1}']
        ),
        max_size=25,
    ),
)  # fmt: skip
def test_any_text_is_read_or_refused(tmp_path_factory, name, pieces):
    path = tmp_path_factory.getbasetemp() / name
    path.write_text("".join(pieces), "utf-8")
    try:
        assert all(label.id and label.title for label in read_labels(path))
    except UserError as refusal:
        assert name in str(refusal)


@settings(derandomize=True)
@given(st.text("'=+-@ \t1a"))
def test_the_guard_against_formulas_can_be_undone(text):
    assert unguarded(guarded(text)) == text
    assert not guarded(text).lstrip().startswith(("=", "@"))
