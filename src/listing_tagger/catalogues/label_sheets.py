"""The sheets that `select` hands to people. Once filled in, a sheet is a file of labels."""

import logging
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import asdict

from listing_tagger.catalogues.formats import Source
from listing_tagger.catalogues.formats.delimited import csv_text
from listing_tagger.catalogues.options import FileOptions
from listing_tagger.catalogues.reader import open_catalogue
from listing_tagger.errors import UserError
from listing_tagger.events import MAX_ID_LENGTH, Label, Listing, path_text
from listing_tagger.serving.decoding.cells import as_text
from listing_tagger.serving.tagger import Tagger

logger = logging.getLogger(__name__)

_SUGGESTIONS = ("suggestion_1", "suggestion_2", "suggestion_3")
# What a person reads and fills in comes first. The rest is there for training.
_FIRST_COLUMNS = ("id", "title", "category", *_SUGGESTIONS)
_OTHER_FIELDS = (*Listing.__struct_fields__[2:], "group_id")


def is_sheet(output: Path | None) -> bool:
    suffix = Path(output.name.lower().removesuffix(".gz")).suffix if output else ""
    if suffix not in (".csv", ".jsonl", ".ndjson", ".json", ""):
        raise UserError(
            f"Cannot write {suffix} files. Name the output .csv for a spreadsheet, or .jsonl."
        )
    return suffix == ".csv"


def read_with_groups(source: Source, options: FileOptions) -> list[Listing]:
    """Any labels are ignored. Only a Label has a group id, so a listing with one becomes that."""
    listings: list[Listing] = []
    with open_catalogue(source, options) as catalogue:
        [column] = (catalogue.fields.sources if catalogue.fields else {}).get("group_id", [""])
        for row in catalogue:
            if (listing := row.listing) and not row.is_variant:
                group = (as_text(row.cells.get(column)) or "")[:MAX_ID_LENGTH] if column else ""
                listings.append(Label(**asdict(listing), group_id=group) if group else listing)
    return listings


def explain_shortage(found: int, wanted: int, audit: bool) -> None:
    if found < wanted:
        logger.warning(
            "The file has only %s %s that the version has no label for.",
            *(f"{found:,}", "listings" if audit else "different products"),
        )


def rows_to_label(listings: list[Listing], tagger: Tagger, audit: bool) -> list[dict[str, Any]]:
    """`category` is left empty, so that a row that nobody looked at never becomes a label."""
    fields = [f for f in _OTHER_FIELDS if any(getattr(x, f, None) is not None for x in listings)]
    rows = []
    for listing, result in zip(listings, tagger.tag(listings), strict=True):
        paths = (path_text(candidate.path) for candidate in result.category.candidates)
        rows.append(
            dict.fromkeys(_FIRST_COLUMNS)
            | {"id": listing.id, "title": listing.title}
            | dict(zip(_SUGGESTIONS, paths, strict=False))
            | {field: getattr(listing, field, None) for field in fields}
            | {"audit" if audit else "chosen": True}
        )
    return rows


def as_csv(rows: list[dict[str, Any]]) -> bytes:
    header = list(rows[0] if rows else _FIRST_COLUMNS)
    cells = ([1 if cell is True else cell for cell in row.values()] for row in rows)
    # Without the byte order mark, Excel takes UTF-8 for the local code page.
    return csv_text([header, *cells]).encode("utf-8-sig", "replace")


def as_json_lines(rows: list[dict[str, Any]]) -> bytes:
    return msgspec.json.Encoder().encode_lines(rows)
