import gzip
import itertools

import pytest

from listing_tagger import Label, UserError
from listing_tagger.catalogues.options import FileOptions
from listing_tagger.catalogues.rule_files import read_label_rules, read_taxonomy
from listing_tagger.catalogues.sample import sample_labels, sample_listings
from listing_tagger.catalogues.training_set import read_for_training, read_training_set
from listing_tagger.lifecycle.label_rules import LabelRules
from tests.catalogues.forms import json_lines, workbook

GOOGLE = """# Google_Product_Taxonomy_Version: 2021-09-21
1 - Home
2 - Home > Lamps
3 - Home > Pots, Pans & Lids
"""
SHOPIFY = """# Shopify Product Taxonomy - Categories
# Format: {GID} : {Ancestor name} > ... > {Category name}

gid://shopify/TaxonomyCategory/hg       : Home
gid://shopify/TaxonomyCategory/hg-2     : Home > Lamps
"""


@pytest.fixture
def files(tmp_path):
    def save(*texts):
        paths = [tmp_path / f"{number}.txt" for number in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text or "", "utf-8")
        return [path if text else None for path, text in zip(paths, texts, strict=True)]

    return save


def resolve(rules, *categories):
    labels, _ = rules.apply(Label("1", "Mug", category=category) for category in categories)
    assert rules.apply(labels)[0] == labels
    return [label.category and " > ".join(label.category) for label in labels]


def test_rows_of_one_listing_are_merged_and_every_row_is_accounted_for(files, caplog):
    caplog.set_level("INFO", "listing_tagger")
    categories = (
        "id,title,category\n1,Mug,Cups\n1,,\n2,Lamp,Lamps\n3,Tent,\n4,,Tents\n2,Lamp,Lights"
    )
    rows = read_training_set(files(categories, "id,title,clarity\n1,Mug,1\n2,Sofa,0"))
    assert rows == [
        Label("1", "Mug", category="Cups", clarity=1),
        Label("2", "Lamp", category="Lights"),
        Label("2", "Sofa", clarity=0),
    ]
    assert "6 rows: 3 used, 1 variants of the row above, 1 without a label, 1 bad" in caplog.text
    assert "Merged 2 rows into an earlier one with the same id and title; 1 changed" in caplog.text
    assert "1 rows reuse an id" in caplog.text


def test_googles_ids_resolve_to_paths(files):
    rules = read_label_rules(*files(GOOGLE, None))
    expected = ["Home > Lamps", "Home > Pots, Pans & Lids", "Home > Lamps", None, None]
    assert resolve(rules, 2, "3", "home>LAMPS", "9", "Home > Sofas") == expected
    assert rules.id_of(("Home", "Lamps")) == "2"


def test_shopifys_ids_resolve_in_full_and_in_short(files):
    rules = read_label_rules(*files(SHOPIFY, None))
    assert resolve(rules, "gid://shopify/TaxonomyCategory/hg-2", "hg") == ["Home > Lamps", "Home"]
    assert rules.id_of(("Home",)) == "gid://shopify/TaxonomyCategory/hg"


def test_a_label_outside_the_taxonomy_is_reported_and_its_grade_is_kept(files, caplog):
    labels = "title,category,clarity\nLamp,2,\nSofa,Home > Sofas,1\nBed,Home > Sofas,"
    catalogue, taxonomy = files(labels, GOOGLE)
    rows = read_training_set([catalogue], rules=read_label_rules(taxonomy, None))
    assert [(row.title, row.category) for row in rows] == [
        ("Lamp", ("Home", "Lamps")),
        ("Sofa", None),
    ]
    assert "outside the taxonomy, and left out: 2 ('Home > Sofas' × 2)" in caplog.text


def test_old_labels_follow_the_mapping(files):
    mapping = "old,new\nHouse,Flat\nFlat,Home\nHouse > Cups,Kitchen\nToys,Toys > Other\nMisc,\n"
    rules = read_label_rules(*files(None, mapping))
    moves = {
        "House > Lamps": "Home > Lamps",
        "House > Cups > Mugs": "Kitchen > Mugs",
        "Toys": "Toys > Other",
        "Toys > Dolls": "Toys > Dolls",
        "Misc > Things": None,
        "Garden": "Garden",
    }
    assert resolve(rules, *moves) == list(moves.values())


def test_a_mapping_may_use_ids_that_the_taxonomy_has_retired(files):
    assert (
        resolve(read_label_rules(*files(GOOGLE, "77;2\nLights;2")), 77, "Lights")
        == ["Home > Lamps"] * 2
    )


@pytest.mark.parametrize(
    ("mapping", "message"),
    [
        ("A,B\nB,A", "in a circle"),
        ("A,B\nA,C", "line 2: an earlier row"),
        ("A -> B", "line 1: it must have two cells"),
        ("Pots, Pans,Kitchen", "line 1: it must have two cells"),
    ],
)
def test_a_mapping_that_makes_no_sense_is_refused(files, mapping, message):
    with pytest.raises(UserError, match=message):
        read_label_rules(*files(None, mapping))


@pytest.mark.parametrize(
    "content",
    [
        '1,Home,,\n2,Home,Lamps,\n3,Home,"Pots, Pans & Lids",',
        "1;Home\n2;Home;Lamps\n3;Home;Pots, Pans & Lids",
        "ID\tLevel 1\tLevel 2\tNote\n1\tHome\t\tx\n2\tHome\tLamps\t\n3\tHome\tPots, Pans & Lids\t",
        'name,path,id\nHome,Home,1\nLamps,Home > Lamps,2\nPots,"Home > Pots, Pans & Lids",3',
        'category_id,parent_id,name\n1,0,Home\n2,1,Lamps\n3,1,"Pots, Pans & Lids"',
        workbook(A=[[1, "Home"], [2, "Home", "Lamps"], [3, "Home", "Pots, Pans & Lids"]]),
        json_lines(
            {"id": n, "full_name": p}
            for n, p in [(1, "Home"), (2, "Home > Lamps"), (3, "Home > Pots, Pans &amp; Lids")]
        ),
        gzip.compress(GOOGLE.encode()),
    ],
    ids=range(8),
)
def test_a_taxonomy_may_be_a_table(save, content):
    assert read_taxonomy(save(content, "table")) == read_taxonomy(save(GOOGLE, "google.txt"))


@pytest.mark.parametrize(
    "content", ["Home,\nHome,Lamps", "Home\nHome > Lamps", "path,note\nHome,\nHome > Lamps,"]
)
def test_a_taxonomy_needs_no_ids(save, content):
    categories = [(category.path, category.id) for category in read_taxonomy(save(content))]
    assert categories == [(("Home",), None), (("Home", "Lamps"), None)]


@pytest.mark.parametrize("other", ["2", "2 - Home > Lamps"])
def test_an_id_and_its_path_are_one_category_or_the_taxonomy_is_asked_for(files, other):
    catalogue, taxonomy = files(f"title,category\nA,Home > Lamps\nB,{other}", GOOGLE)
    rows = read_training_set([catalogue], rules=read_label_rules(taxonomy, None))
    assert {row.category for row in rows} == {("Home", "Lamps")}
    with pytest.raises(UserError, match=r"ids, such as 2, .* Give --taxonomy"):
        read_training_set([catalogue])


def test_a_path_that_two_ids_share_means_the_one_that_is_in_use(files):
    twins = "1 - Mode > Hosen\n2 - Mode > Hosen\n3 - Mode > Hosen"
    catalogue, taxonomy = files("title,category\nA,2\nB,Mode > Hosen\nC,2\nD,1", twins)
    rows, rules = read_for_training([catalogue], FileOptions(), read_label_rules(taxonomy, None))
    assert [rules.id_of(row.category) for row in rows] == ["2", "2", "2", "1"]
    assert rules.apply(rows)[0] == rows


def test_a_mapping_can_collapse_a_subtree(files):
    mapping = "Toys > *,Games\nToys > Bikes,Sport\nPets > *,Pets\nTools > *,Tools > Other"
    moves = {
        "Toys": "Games",
        "Toys > Dolls > Rag": "Games",
        "Toys > Bikes > BMX": "Sport > BMX",
        "Pets > Cats": "Pets",
        "Tools > Saws": "Tools > Other",
    }
    assert resolve(read_label_rules(*files(None, mapping)), *moves) == list(moves.values())


def test_a_subcategory_that_the_taxonomy_lacks_joins_the_one_that_it_moved_under(files):
    rules = read_label_rules(*files(GOOGLE, "Lights,2\nHouse,Home\nToys,Home > Toys"))
    moves = {
        "Lights > Desk > Brass": "Home > Lamps",
        "House > Lamps > Desk": "Home > Lamps",
        "Toys > Dolls": None,
        "Home > Sofas": None,
    }
    assert resolve(rules, *moves) == list(moves.values())


def test_a_placeholder_is_no_label_however_it_arrives():
    rows = [Label("1", "Mug", category="Uncategorized"), Label("2", "Lamp", category="Lamps")]
    assert [row.category for row in LabelRules().apply(rows)[0]] == [None, ("Lamps",)]


def test_the_sample_is_repeatable_and_other_seeds_are_new():
    labels = sample_labels()
    assert labels == sample_labels()
    paths = {label.category for label in labels}
    assert any(path[:-1] in paths for path in paths), "some paths end at an inner node"
    assert not any(label.conciseness > label.clarity for label in labels)
    fresh = {listing.id for listing in itertools.islice(sample_listings(), 2_000)}
    assert len(fresh - {label.id for label in labels}) == 2_000
