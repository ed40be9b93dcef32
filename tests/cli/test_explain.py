import json

import pytest

from listing_tagger.events import path_text
from listing_tagger.lifecycle.label_rules import LabelRules, OfficialCategory
from listing_tagger.models.taxonomy import Taxonomy
from listing_tagger.serving.category_search import CategorySearch


@pytest.fixture
def explain(cli, sample_store):
    return lambda *given, **more: cli("explain", *given, "--models", sample_store, **more)


def test_a_files_row_is_explained_as_it_is_tagged(
    explain, cli, sample_store, sample_labels, tmp_path
):
    text = next(row.description for row in sample_labels if row.description)
    file = tmp_path / "rows.csv"
    file.write_text(f'id,title,description\nA,Mug,\nB,Black,"{text}"\n')
    told = json.loads(explain(file, "--id", "B", "--json").out)
    line = cli("tag", file, "--models", sample_store).out.splitlines()[1]
    assert told["category"] == json.loads(line)["category"]
    typed = explain("--title", "Black", "--description", text, "--json").out
    assert json.loads(typed)["words"] == told["words"]
    assert any(word["word"] in text.lower() for word in told["words"] if word["word"] != "black")
    assert "'C'" in explain(file, "--id", "C", status=1).err


def test_a_training_row_is_its_own_nearest(explain, sample_labels):
    row = sample_labels[0]
    told = json.loads(explain("--id", row.id, "--why-not", path_text(row.category), "--json").out)
    assert told["similar"][0]["title"] == row.title
    assert "did not lose" in told["why_not"]["reason"]


def test_a_path_that_was_never_learned_is_told_with_its_nearest_names(explain):
    shown = explain("--title", "Mug", "--why-not", "Audio > Headphone").out
    assert "never answers" in shown and "Headphones" in shown


@pytest.mark.parametrize(
    ("typed", "first"),
    [
        ("lamp", "Lamps"),
        ("garden lamp", "Solar Lamps"),
        ("decor", "Décor"),
        ("lmaps", "Lamps"),
        ("42", "Clamps"),
        ("灯", "台灯"),
    ],
)
def test_a_picker_finds_what_was_meant(typed, first):
    paths = [("Garden", "Solar Lamps"), ("Home", "Décor"), ("Home", "Lamps"), ("家", "台灯")]
    official = LabelRules([OfficialCategory(("Tools", "Clamps"), "42")])
    found = CategorySearch(Taxonomy(paths, [None] * 4), official).find(typed, 3)
    assert (found[0].path[-1], found[0].learned) == (first, first != "Clamps")
