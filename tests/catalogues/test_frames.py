import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from listing_tagger import UserError
from listing_tagger.catalogues.frames import tag_frame
from listing_tagger.catalogues.options import FileOptions
from listing_tagger.catalogues.reader import read_labels, read_listings
from tests.catalogues.forms import LABELS, parquet, records

KINDS = {
    "pandas": pd.DataFrame,
    "pandas from Arrow": lambda rows: pa.Table.from_pylist(rows).to_pandas(),
    "pandas with nullable types": lambda rows: pd.DataFrame(rows).convert_dtypes(),
    "polars": pl.DataFrame,
    "arrow": pa.Table.from_pylist,
    "arrow batch": pa.RecordBatch.from_pylist,
}


@pytest.fixture(params=KINDS)
def make(request):
    return KINDS[request.param]


def test_a_table_in_memory_gives_the_labels_of_a_file(make):
    assert list(read_labels(make(records(category=list, grade=bool)))) == LABELS


def test_a_price_of_zero_is_a_price(make):
    frame = make([{"id": "1", "title": "Sample", "price": 0.0}])
    assert [listing.price for listing in read_listings(frame)] == [0]


def test_columns_are_named_as_in_python(make):
    frame = make([{"naam": "Mok", "groep": "Huis", "soort": "Mokken", "price": 5}])
    columns = {"title": "naam", "category": ["groep", "soort"], "price": None}
    [label] = read_labels(frame, FileOptions.for_columns(columns))
    assert (label.title, label.category, label.price) == ("Mok", ("Huis", "Mokken"), None)
    with pytest.raises(UserError, match=r"no title column. Found: naam, groep"):
        list(read_labels(frame))


def test_a_table_gets_the_tags_of_the_same_rows_in_parquet(
    make, tagger, cli, sample_store, tmp_path
):
    rows = [*records(), {**records()[0], "id": "9", "title": None}]
    (tmp_path / "in.parquet").write_bytes(parquet(rows))
    cli("tag", tmp_path / "in.parquet", "--models", sample_store, "-o", tmp_path / "out.parquet")
    frame = make(rows)
    tagged = tag_frame(tagger, tag_frame(tagger, frame))
    assert type(tagged) is type(frame)
    assert frame.shape == (4, 9)
    assert pa.table(tagged).to_pylist() == pq.read_table(tmp_path / "out.parquet").to_pylist()


def test_an_empty_table_gains_the_columns(make, tagger):
    assert tag_frame(tagger, make(records())[:0]).shape == (0, 21)


def test_pandas_keeps_its_index_and_its_own_columns_and_types(tagger):
    frame = pd.DataFrame(
        {
            "title": pd.Categorical(["Dome Tent", np.nan, "Optical Mouse"]),
            "price": ["9.50", np.nan, 3],
            "listed": pd.date_range("2024-01-01", periods=3, freq="ns"),
            7: [object(), {1}, "mixed"],
        },
        index=pd.Index([5, 2, 5], name="sku"),
    )
    tagged = tag_frame(tagger, frame)
    pd.testing.assert_frame_equal(tagged.iloc[:, :4], frame)
    assert tagged.tagged_id.tolist() == ["5", "2", "5"]
    assert tagged.tagged_category.iloc[0] == "Sports > Camping > Tents"
    assert tagged.tagged_error.iloc[1] == "row 2: it has no title"
    assert tagged.tagged_needs_review.dtype == "boolean"


@pytest.mark.parametrize("other", [pl.LazyFrame({"title": ["Mug"]}), pd.Series(["Mug"]), [1]])
def test_what_is_no_table_is_refused_with_the_remedy(tagger, other):
    with pytest.raises(UserError, match="collect"):
        tag_frame(tagger, other)
    with pytest.raises(UserError, match="collect"):
        list(read_labels(other))
