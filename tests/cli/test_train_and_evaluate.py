import json

import msgspec
import pytest

from listing_tagger.catalogues.reader import read_labels
from listing_tagger.catalogues.sample import sample_labels as make_labels
from listing_tagger.lifecycle.store import ModelStore
from tests.catalogues.forms import delimited


@pytest.fixture
def evaluate(cli, sample_store, tmp_path):
    def run(rows, *options):
        (tmp_path / "rows.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(rows))
        return cli("evaluate", tmp_path / "rows.jsonl", "--models", sample_store, *options).out

    return run


def test_ids_and_a_mapping_serve_training_tagging_and_evaluation(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LISTING_TAGGER_MODELS", "models")
    given = {"Home": "1", "Toys": "Games", "Beauty": "Other", "Sports": "99"}
    rows = [(row.title, given.get(row.category[0])) for row in make_labels(300)]
    (tmp_path / "export.csv").write_bytes(delimited([("Naam", "Groep"), *rows], ";"))
    (tmp_path / "taxonomy.txt").write_text("1 - Home\n2 - Toys\n")
    (tmp_path / "mapping.csv").write_text("Games,Toys\nOther,\n")
    columns = ("--column", "title=Naam", "--column", "category=Groep")

    rules = ("--taxonomy", "taxonomy.txt", "--mapping", "mapping.csv")
    trained = cli("train", "export.csv", *columns, *rules)
    assert trained.out.strip() == ModelStore("models").require_live()
    assert all(word in trained.err for word in ("moved by", "dropped by", "outside the taxonomy"))

    tagged = json.loads(cli("tag", "--title", "Wobbleton Kids Puzzle", "--json").out)["category"]
    assert (tagged["path"], tagged["category_id"]) == (["Toys"], "2")
    result = json.loads(cli("evaluate", "export.csv", *columns, "--json").out)
    assert sorted(score["path"] for score in result["paths"]) == [["Home"], ["Toys"]]
    assert result["rows_in_training"] == result["rows"]
    assert result["clarity"] is None


def test_new_rows_are_scored_by_the_tags_that_they_get(evaluate, tagger):
    rows = make_labels(300, seed=5)
    result = json.loads(evaluate(rows, "--json"))
    pairs = list(zip(rows, tagger.tag(rows), strict=True))
    right = sum(row.category == tags.category.path for row, tags in pairs)
    squares = sum((row.conciseness - tags.quality.conciseness) ** 2 for row, tags in pairs)
    assert result["rows_in_training"] == 0
    assert result["category"]["top_1"] == pytest.approx(right / 300)
    assert result["conciseness"]["rmse"] == pytest.approx((squares / 300) ** 0.5, abs=1e-3)


def test_training_rows_are_scored_as_held_out_and_it_says_so(evaluate, trained):
    rows = [*reversed(trained.rows)]
    result = json.loads(evaluate(rows, "--json"))
    assert result["category"]["top_1"] == pytest.approx(trained.scores["top_1"])
    assert result["clarity"]["rmse"] == pytest.approx(trained.scores["clarity_rmse"], abs=1e-5)
    mixed = [*rows[:10], *make_labels(5, seed=5), msgspec.structs.replace(rows[0], id="new")]
    summary = evaluate(mixed)
    assert "10 of these 16 rows were in the training data" in summary
    assert "in the training data under another id" in summary


def test_wrong_labels_that_were_trained_on_are_found_and_can_be_read_back(
    evaluate, sample_labels, tmp_path
):
    # The sample gives each brand to one department, and one row in a hundred a random label.
    branded = [row for row in sample_labels if row.brand]
    departments = {}
    for row in branded:
        departments.setdefault(row.brand, []).append(row.category[0])
    usual = {brand: max(seen, key=seen.count) for brand, seen in departments.items()}
    wrong = {row.id for row in branded if row.category[0] != usual[row.brand]}

    evaluate(branded, "--wrong-labels", tmp_path / "wrong.csv")
    listed = [row for row in read_labels(tmp_path / "wrong.csv") if row.category]
    assert len(wrong & {row.id for row in listed}) > len(wrong) / 2
    assert len(listed) < 3 * len(wrong)
    ungraded = [msgspec.structs.replace(row, clarity=None, conciseness=None) for row in branded]
    assert all(row in ungraded for row in listed)
