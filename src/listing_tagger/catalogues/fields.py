"""A row's cells as a listing or a label."""

from typing import Any

from listing_tagger.catalogues.columns import ALIASES, Columns, missing_column
from listing_tagger.catalogues.formats.table import Cells, Table
from listing_tagger.catalogues.options import FileOptions
from listing_tagger.errors import UserError
from listing_tagger.events import Label, Listing
from listing_tagger.serving.decoding import FieldReader, cells
from listing_tagger.serving.decoding.prices import PriceReader

LABEL_FIELDS = ("category", "clarity", "conciseness", "audit")


class Fields:
    """Where one file keeps each field, worked out from its first rows."""

    def __init__(
        self,
        kind: type[Listing],
        table: Table,
        preview: list[Cells],
        file: str,
        options: FileOptions,
    ) -> None:
        self.kind, self.file = kind, file
        self.columns = Columns(options.column)
        self.names = dict.fromkeys(table.columns or (name for row in preview for name in row))
        self.is_json = table.columns is None
        empty = {name for name in self.names if all(row.get(name) in (None, "") for row in preview)}
        if kind is Listing:
            # A file to be tagged is expected to have an empty category column.
            self.columns.chosen = _without_absent_labels(self.columns.chosen, self.names)
            empty = {name for name in empty if "category" not in name.lower()}
        self.sources = self.columns.locate(list(self.names), file, empty)
        if "id" in self.sources and self.sources["id"][0] in empty:
            del self.sources["id"]
        if kind is Label and not self.is_json and self.sources.keys().isdisjoint(LABEL_FIELDS):
            raise UserError(missing_column("category", list(self.names), file))
        # None for a field that the file lacks, which then reads as an empty cell.
        self._column: dict[str, Any] = dict.fromkeys(ALIASES)
        self._column |= {field: source[0] for field, source in self.sources.items()}
        prices = (row.get(self._column["price"]) for row in preview)
        price_reader = PriceReader(prices, file, options.decimal, table.delimiter)
        self.reader = FieldReader(kind, price_reader, derive_ids=True)

    def describe(self) -> str:
        used = {
            field: " > ".join(source)
            for field, source in self.sources.items()
            if self.kind is Label or field not in LABEL_FIELDS
        }
        return ", ".join(
            field if name == field else f"{field} from {name!r}" for field, name in used.items()
        )

    def id_of(self, row: Cells) -> str | None:
        return cells.listing_id(row.get(self._column["id"]))

    def lacks_title(self, row: Cells) -> bool:
        title = row.get(self._column["title"])
        return title is None or (isinstance(title, str) and not title.strip())

    def read(self, row: Cells) -> Listing:
        """Raises ValueError for a row that cannot be used."""
        if self.is_json and not row.keys() <= self.names.keys():
            self._meet(row)
        cell, column = row.get, self._column
        title = cells.text(cell(column["title"]), "title")
        if not title or title.isspace():
            # As in a Kafka event, a JSON title may be empty, and the tagger then abstains.
            if not (self.is_json and self.kind is Listing and cell(column["title"]) is not None):
                raise ValueError("it has no title")
            title = title or ""
        listing_id = self.id_of(row)
        if listing_id is None and "id" in self.sources:
            raise ValueError("it has no id")
        labels: tuple[Any, ...] = ()
        if self.kind is Label:
            levels = [*map(cell, self.sources.get("category", ()))]
            grades = (cell(column[field]) for field in LABEL_FIELDS[1:])
            labels = (levels[0] if len(levels) == 1 else levels, *grades)
        return self.reader.make(
            listing_id,
            title,
            cell(column["description"]),
            cell(column["brand"]),
            cell(column["seller_category"]),
            cell(column["price"]),
            cell(column["currency"]),
            cell(column["country"]),
            *labels,
        )

    def _meet(self, row: Cells) -> None:
        """A JSON row may bring a field that the first rows lacked."""
        self.names |= dict.fromkeys(row)
        taken = {name for source in self.sources.values() for name in source}
        for field, source in self.columns.locate(list(self.names), self.file).items():
            if field != "id" and field not in self.sources and taken.isdisjoint(source):
                self.sources[field], self._column[field] = source, source[0]


def _without_absent_labels(chosen: dict[str, str], names: dict[str, None]) -> dict[str, str]:
    """One set of --column options serves `train` and `tag`, whose files need no labels."""
    return {
        field: source
        for field, source in chosen.items()
        if field not in LABEL_FIELDS or source in names
    }
