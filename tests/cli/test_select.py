import csv
import json

import msgspec
import pytest
from msgspec.structs import replace

from listing_tagger import Label, Listing
from listing_tagger.catalogues.reader import read_labels
from listing_tagger.catalogues.sample import sample_labels
from listing_tagger.lifecycle import selection
from listing_tagger.lifecycle.selection import select
from listing_tagger.models.families import find_families

UNSEEN = sample_labels(400, seed=5)


def write(path, rows):
    path.write_bytes(msgspec.json.Encoder().encode_lines(rows))
    return path


def picked(output):
    return [json.loads(line) for line in output.out.splitlines()]


def test_picks_are_less_certain_than_the_rest_and_spread_out(tagger):
    confidences = [result.category.confidence for result in tagger.tag(UNSEEN)]
    places = select(tagger.model, UNSEEN, 20)
    assert sum(confidences[place] for place in places) / 20 < sum(confidences) / len(UNSEEN)
    assert len({UNSEEN[place].category for place in places}) >= 16


def test_a_large_product_is_picked_once_however_unsure_the_model_is(tagger, monkeypatch):
    # The first sample then holds little else, and there are several blocks.
    monkeypatch.setattr(selection, "_SMALLEST_SAMPLE", 10)
    monkeypatch.setattr(selection, "_BLOCK", 16)
    sizes = [Label(f"v{n}", f"Zorblax Quuxinator Deluxe, {n} cm") for n in range(3_000)]
    rows = [*sizes, *UNSEEN[:100]]
    places = select(tagger.model, rows, 30)
    assert len(set(find_families(rows)[places])) == 30
    assert sum(place < len(sizes) for place in places) == 1


def test_an_id_counts_as_labelled_only_for_the_same_product(tagger):
    rows = [Listing("1", "Wireless optical mouse, black"), Listing("2", "Linen summer dress")]
    labelled = [Listing("1", "Wireless optical mouse"), Listing("2", "Cast iron frying pan")]
    assert select(tagger.model, rows, 5, labelled) == [1]
    assert select(tagger.model, rows, 5, rows) == []


def test_it_leaves_out_labelled_rows_and_variants_that_the_file_names(
    cli, sample_store, sample_labels, tmp_path
):
    grouped = [replace(row, group_id="one product") for row in UNSEEN[:10]]
    file = write(tmp_path / "rows.jsonl", [*sample_labels[:50], *grouped])
    output = cli("select", file, "--models", sample_store, "--count", 5)
    [row] = picked(output)
    assert row["id"] in {row.id for row in grouped}
    assert row["category"] is None
    assert "only 1 different products" in output.err


@pytest.mark.parametrize("audit", [False, True])
def test_a_filled_sheet_is_a_file_of_marked_labels(cli, sample_store, tmp_path, audit):
    rows = [replace(row, title=f"={row.title} é") for row in UNSEEN]
    sheet, truth = tmp_path / "sheet.csv", {row.id: row for row in rows}
    file, options = write(tmp_path / "rows.jsonl", rows), ["--audit"] * audit
    cli("select", file, "--models", sample_store, "--count", 12, "--output", sheet, *options)

    header, *lines = csv.reader(sheet.read_text("utf-8-sig").splitlines(keepends=True))
    assert len(lines) == 12
    assert all(line[1].startswith("'=") for line in lines)
    for line in lines[:10]:
        line[header.index("category")] = " > ".join(truth[line[0]].category)
    with sheet.open("w", encoding="utf-8", newline="") as filled:
        csv.writer(filled).writerows([header, *lines])
    marks = {"clarity": None, "conciseness": None, "audit": audit, "chosen": not audit}
    assert list(read_labels(sheet)) == [replace(truth[line[0]], **marks) for line in lines[:10]]


def test_each_audit_is_a_new_draw_unless_it_has_a_seed(cli, sample_store, tmp_path):
    file = write(tmp_path / "rows.jsonl", UNSEEN)

    def draw(*options):
        return picked(cli("select", file, "--models", sample_store, "--audit", *options))

    assert draw() != draw()
    assert draw("--seed", 1) == draw("--seed", 1)


def test_an_output_that_cannot_be_written_is_refused(cli, sample_store, tmp_path):
    file = write(tmp_path / "rows.jsonl", UNSEEN[:3])
    command = "select", file, "--models", sample_store, "--output"
    assert "Name the output .csv" in cli(*command, tmp_path / "a.xlsx", status=1).err
    assert "is the input file" in cli(*command, file, status=1).err
