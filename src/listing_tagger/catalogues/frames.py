"""Tags a pandas, Polars or Arrow table, and gives back the same kind of table."""

from typing import Any, TypeVar

import pyarrow as pa

from listing_tagger.catalogues.formats import display_name, is_frame, open_table
from listing_tagger.catalogues.formats.table import frame_library
from listing_tagger.catalogues.options import DEFAULT_OPTIONS, FileOptions
from listing_tagger.catalogues.reader import Catalogue
from listing_tagger.catalogues.tagged_tables import TAG_COLUMNS, tag_columns, tag_schema
from listing_tagger.errors import UserError
from listing_tagger.events import Listing
from listing_tagger.serving.tagger import Tagger

Frame = TypeVar("Frame")


def tag_frame(tagger: Tagger, frame: Frame, options: FileOptions = DEFAULT_OPTIONS) -> Frame:
    """A row that cannot be used keeps its place, with the reason in `tagged_error`."""
    if not is_frame(frame):
        raise UserError(
            f"tag_frame takes a pandas, Polars or Arrow table, not a {type(frame).__name__}. "
            "Call collect() on a lazy table, or give a list of listings to tag()."
        )
    schema = tag_schema(tagger)
    with open_table(frame, options) as table:
        catalogue = Catalogue(table, display_name(frame), options, Listing)
        batches = [
            pa.record_batch(tag_columns(tagger, rows), schema=schema) for rows in catalogue.chunks()
        ]
    catalogue.sum_up()
    return _with_columns(frame, pa.Table.from_batches(batches, schema))


def _with_columns(frame: Any, tags: pa.Table) -> Any:
    """A table that is tagged a second time gets new tags in place of the old."""
    ours = list(TAG_COLUMNS)
    if frame_library(frame) == "pandas":
        import pandas as pd

        # Arrays, unlike series, are not aligned on the index, which may repeat itself.
        added = tags.to_pandas(types_mapper={pa.bool_(): pd.BooleanDtype()}.get)
        own = frame.loc[:, [name not in ours for name in frame.columns]]
        return own.assign(**{name: column.array for name, column in added.items()})
    if frame_library(frame) == "polars":
        import polars as pl

        return frame.drop(ours, strict=False).hstack(pl.DataFrame(tags))
    tagged = frame.drop_columns([name for name in frame.column_names if name in ours])
    for field, column in zip(tags.schema, tags.columns, strict=True):
        is_batch = isinstance(frame, pa.RecordBatch)
        tagged = tagged.append_column(field, column.combine_chunks() if is_batch else column)
    return tagged
