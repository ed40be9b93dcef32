import html
import json
from dataclasses import dataclass

import msgspec
import pandas as pd
import polars as pl
import pyarrow as pa
import pydantic
import pytest

import listing_tagger
from listing_tagger import Listing, UserError
from listing_tagger.catalogues.sample import sample_labels
from listing_tagger.events import path_text
from listing_tagger.lifecycle.store import ModelStore

LABELS = sample_labels(60, seed=4)
COLUMNS = {
    "id": [row.id for row in LABELS],
    "title": [row.title for row in LABELS],
    "category": [path_text(row.category) for row in LABELS],
}
RECORDS = [dict(zip(COLUMNS, row, strict=True)) for row in zip(*COLUMNS.values(), strict=True)]


@dataclass
class Offer:
    id: int
    title: str
    price: str


class Product(pydantic.BaseModel):
    id: str
    title: str
    price: float
    brand: str | None = None


@pytest.mark.parametrize(
    "data",
    [
        pytest.param(lambda: pd.DataFrame(COLUMNS), id="pandas"),
        pytest.param(lambda: pl.DataFrame(COLUMNS), id="polars"),
        pytest.param(lambda: pa.table(COLUMNS), id="arrow"),
        pytest.param(lambda: [pa.table(COLUMNS)[:9], pa.table(COLUMNS)[9:]], id="two tables"),
        pytest.param(lambda: iter(RECORDS), id="dicts"),
        pytest.param(lambda: [listing_tagger.Label(**row) for row in RECORDS], id="labels"),
    ],
)
def test_any_form_of_labels_is_evaluated_as_the_file_is(data, sample_store, cli, tmp_path):
    pd.DataFrame(COLUMNS).to_csv(tmp_path / "rows.csv", index=False)
    printed = json.loads(
        cli("evaluate", tmp_path / "rows.csv", "--models", sample_store, "--json").out
    )
    scores = listing_tagger.evaluate(data(), models=sample_store)
    assert scores.rows == 60
    assert json.loads(msgspec.json.encode(scores.category)) == printed["category"]


def test_training_on_a_table_gives_the_live_tagger(tmp_path):
    frame = pd.DataFrame(COLUMNS).rename(columns={"title": "Naam"})
    tagger = listing_tagger.train(frame, models=tmp_path, columns={"title": "Naam"})
    store = ModelStore(tmp_path)
    assert tagger.version == store.require_live()
    assert [row.category for row in store.load_rows(tagger.version)] == [r.category for r in LABELS]
    tagged = tagger.tag_frame(frame, columns={"title": "Naam"})
    assert (tagged["tagged_category"] == frame["category"]).mean() > 0.8


def test_an_evaluation_shows_itself(sample_store):
    scores = listing_tagger.evaluate(LABELS, models=sample_store)
    assert f"{scores.category.top_1:.1%}" in repr(scores) == str(scores)
    assert scores.to_html() in html.unescape(scores._repr_html_())
    assert "<script" not in scores._repr_html_()


def test_loose_objects_are_tagged_as_the_listing_is(tagger):
    title, nan = "Wireless Optical Mouse", float("nan")
    loose = [
        {"id": 7, "title": title, "price": "9.50", "description": nan, "colour": "red"},
        Offer(7, title, "9,50"),
        Product(id="7", title=title, price=9.5),
        *pd.DataFrame({"id": [7], "title": title, "price": 9.5, "brand": nan}).itertuples(),
    ]
    assert tagger.tag(iter(loose)) == tagger.tag([Listing("7", title, price=9.5)]) * 4


@pytest.mark.parametrize(
    ("given", "remedy"),
    [
        (pd.DataFrame(COLUMNS), "tag_frame"),
        ("Optical Mouse", "a list of listings"),
        (RECORDS[0], "a list of listings"),
        ([RECORDS[0], {"id": 1}], "index 1 cannot be used: it has no title"),
    ],
)
def test_what_cannot_be_tagged_names_its_remedy(tagger, given, remedy):
    with pytest.raises(UserError, match=remedy):
        tagger.tag(given)
