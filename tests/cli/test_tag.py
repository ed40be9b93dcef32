import csv
import gzip
import io
import json
import sys

import msgspec
import pyarrow.parquet as pq
import pytest

from listing_tagger.catalogues import reader
from listing_tagger.catalogues.formats.table import PREVIEW_ROWS
from listing_tagger.catalogues.reader import read_listings
from tests.catalogues.forms import FORMS, LABELS, json_lines, parquet


@pytest.fixture
def tag(cli, sample_store, tmp_path, monkeypatch):
    """Tags a file that has the given content."""
    monkeypatch.chdir(tmp_path)

    def run(name, content, *options, **expected):
        (tmp_path / name).write_bytes(content)
        return cli("tag", name, "--models", sample_store, *options, **expected)

    return run


def as_lines(results):
    return msgspec.json.Encoder().encode_lines(results).decode()


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def test_each_row_gets_one_line_in_order(tag):
    output = tag("a.csv", b"Handle,Title\nmug,Mug\nmug,\nlamp,\ntent,Dome Tent\n")
    mug, variant, bad, tent = map(json.loads, output.out.splitlines())
    assert variant == mug
    assert bad == {"id": "lamp", "error": "line 4: it has no title"}
    assert list(tent) == ["id", "category", "quality"]
    assert tent["category"]["path"] == ["Sports", "Camping", "Tents"]


@pytest.mark.parametrize("name", ["lines.jsonl.gz", "clean.csv", "typed.parquet", "book.xlsx"])
def test_standard_input_gives_what_python_does(cli, monkeypatch, sample_store, tagger, name):
    piped = io.BufferedReader(io.BytesIO(FORMS[name][0]()))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(piped))
    assert cli("tag", "-", "--models", sample_store).out == as_lines(tagger.tag(LABELS))


def test_workers_change_nothing(tag, monkeypatch, sample_labels, tagger):
    monkeypatch.setattr(reader, "CHUNK_SIZE", 50)
    output = tag("a.jsonl", as_lines(sample_labels).encode(), "--workers", 2)
    assert output.out == as_lines(tagger.tag(sample_labels))


def test_csv_keeps_the_users_columns_and_runs_no_formula(tag, tmp_path):
    content = b"sku,title,,note,note\n007,=HYPERLINK(1) Tent,a,@SUM(1),-5\n008,,b,+cmd,kept\n"
    tag("a.csv", content, "--output", "out.csv")
    tent, bad = read_csv(tmp_path / "out.csv")
    assert list(tent.values())[:5] == ["007", "'=HYPERLINK(1) Tent", "a", "'@SUM(1)", "-5"]
    assert tent["tagged_category"] == "Sports > Camping > Tents"
    assert (bad["note"], bad["tagged_error"]) == ("'+cmd", "line 3: it has no title")
    assert [row.title for row in read_listings(tmp_path / "out.csv")] == ["=HYPERLINK(1) Tent"]


def test_no_kind_of_space_or_sign_hides_a_formula(tag, tmp_path):
    starts = [chr(code) for code in range(1, 0x10000) if chr(code).isspace()] + [*"'＝＋－＠"]
    notes = [f"{start}=1" for start in starts]
    tag("a.jsonl", json_lines({"title": "Mug", "note": note} for note in notes), "-o", "out.csv")
    assert [row["note"] for row in read_csv(tmp_path / "out.csv")] == [f"'{n}" for n in notes]


def test_tagging_a_tagged_file_gives_the_same_file(tag, tmp_path):
    tag("a.xlsx", FORMS["book.xlsx"][0](), "--output", "once.csv.gz")
    once = gzip.decompress((tmp_path / "once.csv.gz").read_bytes())
    assert tag("once.csv", once, "--output-format", "csv").out.encode() == once


def test_parquet_keeps_the_types_of_the_users_columns(tag, tmp_path):
    row = {"id": 7, "title": "Dome Tent", "sizes": [1, 2], "weight": 1.5}
    tag("a.parquet", parquet([row]), "--output", "out.parquet")
    [written] = pq.read_table(tmp_path / "out.parquet").to_pylist()
    assert {name: written[name] for name in row} == row
    assert isinstance(written["tagged_confidence"], float)


def test_a_table_has_a_column_for_a_json_field_that_appears_late(tag, tmp_path):
    rows = [{"title": "Mug"}] * PREVIEW_ROWS + [{"title": "Mug", "sizes": [1, 2]}]
    tag("a.jsonl", json_lines(rows), "--output", "out.parquet")
    assert pq.read_table(tmp_path / "out.parquet")["sizes"].to_pylist()[-2:] == [None, "[1,2]"]


def test_a_failure_leaves_the_earlier_output_as_it_was(tag, tmp_path):
    (tmp_path / "out.csv").write_text("earlier")
    content = b"title\n" + b"Mug\n" * 5_000 + b"Caf\xe9\n"
    assert "line 5002" in tag("a.csv", content, "--output", "out.csv", status=1).err
    assert (tmp_path / "out.csv").read_text() == "earlier"
    assert {path.name for path in tmp_path.iterdir()} == {"a.csv", "out.csv"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--output", "a.csv"], "is the input file"),
        (["--output", "out.xlsx"], "Cannot write .xlsx"),
        (["--output", "absent/out.csv"], "Cannot write absent/out.csv"),
        (["--title", "Mug"], "either a file or --title"),
    ],
)
def test_mistakes_in_the_options_are_named(tag, options, message):
    assert message in tag("a.csv", b"title\nMug", *options, status=1).err


def test_one_title_is_answered_in_words(cli, sample_store):
    title = "[bold] Mouse \x1b[2J optical mouse USB mouse"
    answer = cli("tag", "--title", title, "--models", sample_store).out
    lines = dict(line.split("  ", 1) for line in answer.splitlines() if line[0] != " ")
    assert lines["Title"].strip() == r"[bold] Mouse \x1b[2J optical mouse USB mouse"
    assert "Electronics > Computers > Mice" in lines["Category"]
    assert "mouse" in lines["Because of"]
    assert "\x1b" not in answer


def test_an_empty_title_is_answered_with_an_abstention(cli, sample_store):
    answer = json.loads(cli("tag", "--title", "", "--json", "--models", sample_store).out)
    assert (answer["category"]["path"], answer["words"]) == ([], {})
