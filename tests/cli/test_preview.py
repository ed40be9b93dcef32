import json

EXPORT = """Handle,Title,Product Category,Variant Price,Tags
tent,Dome \x1b[2J tent,Camp > Tents > Dome,90,new
tent,,,95,
stove,Gas stove,Camp > Stoves,Call us,
mug,Enamel mug,Uncategorized,6,
"""


def test_preview_shows_the_columns_the_first_listings_and_the_tree(cli, tmp_path):
    (tmp_path / "a.csv").write_text(EXPORT)
    shown = cli("preview", tmp_path / "a.csv", "--rows", 1).out
    lines = [" ".join(line.split()) for line in shown.splitlines()]
    expected = [
        "Columns, read as those of Shopify",
        "price Variant Price",
        "not read Tags",
        "1 variants of the row above",
        r"title Dome \x1b[2J tent",
        "category Camp > Tents > Dome",
        "Camp (2)",
        "Stoves (1)",
    ]
    assert [line for line in lines if line in expected] == expected
    assert "price was left unread in 1" in shown
    assert "Gas stove" not in shown


def test_preview_applies_a_mapping_and_answers_in_json(cli, tmp_path):
    (tmp_path / "a.csv").write_text(EXPORT)
    (tmp_path / "moves.csv").write_text("Camp > *,Outdoor")
    shown = cli("preview", tmp_path / "a.csv", "--mapping", tmp_path / "moves.csv", "--json")
    assert json.loads(shown.out)["tree"] == [{"name": "Outdoor", "rows": 2, "children": []}]


def test_preview_needs_no_labels_but_fails_where_no_row_can_be_used(cli, tmp_path):
    (tmp_path / "a.csv").write_text("id,title\n1,Mug\n")
    assert "Mug" in cli("preview", tmp_path / "a.csv").out
    (tmp_path / "a.csv").write_text("id,title\n1,\n")
    assert "could be used" in cli("preview", tmp_path / "a.csv", status=1).err
