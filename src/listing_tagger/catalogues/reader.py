"""The one reader behind every command that takes a file."""

import itertools
import logging
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import cast

from msgspec import Struct

from listing_tagger.catalogues.columns import Columns, missing_column
from listing_tagger.catalogues.fields import Fields
from listing_tagger.catalogues.formats import Source, display_name, is_frame, open_table
from listing_tagger.catalogues.formats.table import PREVIEW_ROWS, Cells, Table, Unreadable
from listing_tagger.catalogues.options import DEFAULT_OPTIONS, FileOptions
from listing_tagger.catalogues.platforms import Names
from listing_tagger.errors import UserError
from listing_tagger.events import Label, Listing

logger = logging.getLogger(__name__)

CHUNK_SIZE = 2_048
BAD_ROWS_LOGGED = 100
# A file that is sorted by category shows little of its tree in the first thousand.
CATEGORY_PREVIEW_ROWS = 20_000
USED, BAD, VARIANT, UNLABELLED = "used", "bad", "variants of the row above", "without a label"


class Row(Struct, gc=False):
    cells: Cells
    """As the file has them."""
    id: str | None
    listing: Listing | None = None
    error: str | None = None
    is_variant: bool = False
    """Many shops give each further size, colour or image of a product a row of its own."""


class Catalogue:
    """An open file, to be iterated once. A bad row is logged, and the rest go on."""

    def __init__(self, table: Table, name: str, options: FileOptions, kind: type[Listing]) -> None:
        self.table, self.name = table, name
        self.counts: Counter[str] = Counter()
        wanted = CATEGORY_PREVIEW_ROWS if kind is Label else PREVIEW_ROWS
        self._first_rows = list(itertools.islice(table.rows, wanted))
        self._first_listings: list[Listing] = []
        preview = [cells for _, cells in self._first_rows if isinstance(cells, dict)]
        self.fields = None
        if preview or table.columns:
            self.fields = Fields(kind, table, preview, name, options)
            platform = self.fields.platform.name
            taken_for = f"{name} ({platform})" if platform else name
            logger.info("%s: reading %s", taken_for, self.fields.describe())

    def __iter__(self) -> Iterator[Row]:
        above, fields, first = Row({}, None), self.fields, self._first_listings
        for number, cells in itertools.chain(self._first_rows, self.table.rows):
            if isinstance(cells, Unreadable) or fields is None:
                reason = cells.reason if isinstance(cells, Unreadable) else "the start is damaged"
                above = self._bad(number, {}, None, reason)
            elif fields.has_shortcut and (
                listing := fields.reader.listing_of_texts(map(cells.get, fields.listing_columns))
            ):
                self.counts[USED] += 1
                above = Row(cells, listing.id, listing)
            else:
                above = self._row(fields, number, cells, above)
            if len(first) < PREVIEW_ROWS and above.listing and not above.is_variant:
                first.append(above.listing)
            yield above

    def chunks(self) -> Iterator[list[Row]]:
        rows = iter(self)
        return iter(lambda: list(itertools.islice(rows, CHUNK_SIZE)), [])

    def remarks(self) -> list[str]:
        """What the reader had to decide or leave out, in the rows read so far."""
        if not self.fields:
            return []
        categories, remarks = self.fields.reader.categories, self.fields.reader.describe_unread()
        if categories.had_several:
            remarks.append(
                f"{categories.had_several:,} rows have several categories. Each takes its deepest, "
                'and one such as "Sale" only if it has no other.'
            )
        if categories.had_placeholder:
            remarks.append(
                f'{categories.had_placeholder:,} rows have a placeholder such as "Uncategorized", '
                "which is no label."
            )
        titles = {(listing.id, listing.title) for listing in self._first_listings}
        if reused := len(titles) - len(dict(titles)):
            remarks.append(
                f"{reused:,} of the first {len(self._first_listings):,} listings reuse an id under "
                "another title. Name a better column with --column id=NAME, or give --column id= "
                "to have ids made from the content."
            )
        return remarks

    def sum_up(self) -> None:
        counts = self.counts
        outcomes = ", ".join(f"{count:,} {outcome}" for outcome, count in counts.items())
        logger.info("%s: %s rows: %s", self.name, f"{counts.total():,}", outcomes or "it is empty")
        for remark in self.remarks():
            logger.warning("%s: %s", self.name, remark)

    def finish(self) -> None:
        """Sums up the file, and refuses one in which no row could be used."""
        self.sum_up()
        counts = self.counts
        if counts[UNLABELLED] and not counts[USED] and self.fields:
            if "category" in self.fields.sources:
                raise UserError(f"No row of {self.name} has a category or a grade. Fill some in.")
            raise UserError(missing_column("category", list(self.fields.names), self.name))
        self.refuse_if_all_bad()

    def refuse_if_all_bad(self) -> None:
        if self.counts[BAD] and not (self.counts[USED] or self.counts[UNLABELLED]):
            raise UserError(f"No row of {self.name} could be used. Mend the rows reported above.")

    def _row(self, fields: Fields, number: int, cells: Cells, above: Row) -> Row:
        try:
            if fields.is_variant(cells, above.id if above.listing else None):
                if not above.listing:
                    raise ValueError("it is a variant, and has no usable product above it")
                self.counts[VARIANT] += 1
                return Row(cells, above.id, above.listing, is_variant=True)
            listing = fields.read(cells)
        except (ValueError, OverflowError) as error:
            listing_id = None
            with suppress(ValueError):
                listing_id = fields.id_of(cells)
            return self._bad(number, cells, listing_id, str(error))
        self.counts[USED if _is_usable(listing) else UNLABELLED] += 1
        return Row(cells, listing.id, listing)

    def _bad(self, number: int, cells: Cells, listing_id: str | None, reason: str) -> Row:
        self.counts[BAD] += 1
        error = f"{self.table.numbered_by} {number}: {reason}"
        level = logging.WARNING if self.counts[BAD] <= BAD_ROWS_LOGGED else logging.DEBUG
        logger.log(level, "%s, %s", self.name, error)
        if self.counts[BAD] == BAD_ROWS_LOGGED + 1:
            logger.warning("%s has more bad rows, which --log-level debug lists", self.name)
        return Row(cells, listing_id, error=error)


@contextmanager
def open_catalogue(
    source: Source, options: FileOptions = DEFAULT_OPTIONS, kind: type[Listing] = Listing
) -> Iterator[Catalogue]:
    with open_table(source, options) as table:
        catalogue = Catalogue(table, display_name(source), options, kind)
        if kind is Label and table.columns and (fields := catalogue.fields):
            fields.require_labels()
        yield catalogue
        catalogue.finish()


def read_listings(source: Source, options: FileOptions = DEFAULT_OPTIONS) -> Iterator[Listing]:
    return _read(source, options, Listing)


def read_labels(source: Source, options: FileOptions = DEFAULT_OPTIONS) -> Iterator[Label]:
    """The rows that have a category or a grade."""
    return cast(Iterator[Label], _read(source, options, Label))


def with_column_names(options: FileOptions, sources: list[Source]) -> FileOptions:
    """Names each column that was chosen by its number, since a later file may order them anew."""
    columns, source = Columns(options.column), sources[0] if sources else None
    can_reopen = is_frame(source) or (isinstance(source, str | PathLike) and Path(source).is_file())
    if not (can_reopen and any(map(str.isdigit, re.split("[=,]", ",".join(options.column))))):
        return options
    with open_table(source, options) as table:
        if not table.columns:
            return options
        found = columns.locate(table.columns, Names(table.columns).platform(), display_name(source))
    return replace(
        options, column=[f"{key}={','.join(found.get(key, ()))}" for key in columns.chosen]
    )


def _read(source: Source, options: FileOptions, kind: type[Listing]) -> Iterator[Listing]:
    with open_catalogue(source, options, kind) as catalogue:
        for row in catalogue:
            if row.listing and not row.is_variant and _is_usable(row.listing):
                yield row.listing


def _is_usable(listing: Listing) -> bool:
    return not isinstance(listing, Label) or listing.is_labelled
