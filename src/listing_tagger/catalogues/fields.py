"""A row's cells as a listing or a label."""

import logging
import re
from contextlib import suppress
from typing import Any

from listing_tagger.catalogues.columns import Columns, missing_column
from listing_tagger.catalogues.formats.table import PREVIEW_ROWS, Cells, Table
from listing_tagger.catalogues.options import FileOptions
from listing_tagger.catalogues.platforms import FIELDS, PLATFORMS, Names
from listing_tagger.catalogues.separators import category_reader
from listing_tagger.errors import UserError
from listing_tagger.events import MAX_ID_LENGTH, CategoryPath, Label, Listing, too_long
from listing_tagger.serving.decoding import OPTIONAL_FIELDS, FieldReader, cells
from listing_tagger.serving.decoding.categories import CategoryReader
from listing_tagger.serving.decoding.prices import PriceReader

logger = logging.getLogger(__name__)

LABEL_FIELDS = ("category", "clarity", "conciseness", "audit")
_OTHER_LABEL_FIELDS = ("group_id", "chosen")


class Fields:
    """Where one file keeps each field, worked out from its first rows."""

    def __init__(
        self,
        kind: type[Listing],
        table: Table,
        first_rows: list[Cells],
        file: str,
        options: FileOptions,
    ) -> None:
        self.kind, self.file = kind, file
        preview = first_rows[:PREVIEW_ROWS]
        self.names = dict.fromkeys(table.columns or (name for row in preview for name in row))
        self.is_json = table.columns is None
        self._header = header = Names(self.names)
        self.platform = PLATFORMS[table.platform] if table.platform else header.platform()
        self.columns = Columns(options.column)
        if kind is Listing:
            # One set of --column options serves `train` and `tag`, whose files need no labels.
            self.columns.optional.update(LABEL_FIELDS, _OTHER_LABEL_FIELDS)
        poor = self._poor_columns(preview)
        self.sources = self.columns.locate(header.all, self.platform, file, poor)
        if "id" in self.sources and self.sources["id"][0] in poor:
            del self.sources["id"]
        self._index_sources()
        # A JSON row with an `id` is an event, and Kafka would refuse one that lacks it.
        self._needs_id = self.is_json and self._column["id"] == "id" and not table.platform
        self._row_kinds = [
            (column, product.casefold())
            for name, product in self.platform.product_rows.items()
            for column in header.find([name])
        ]
        prices = (row.get(self._column["price"]) for row in preview)
        price_reader = PriceReader(prices, file, options.decimal, table.delimiter)
        self.reader = FieldReader(kind, price_reader, derive_ids=True)
        self._ends_in_title = False
        if kind is Label and "category" in self.sources:
            self._judge_categories(first_rows, options, bool(table.platform))
        is_plain = not (self.platform.variants or self._row_kinds or self.platform.example_id)
        texts = {*self.listing_columns} - {None, self._column["price"]}
        self.has_shortcut = kind is Listing and is_plain and texts <= {*table.text_columns}
        """Whether any row with an id and a title is a listing, and its fields are text."""
        self._parents = self._find_parents(first_rows) if kind is Label else {}

    def require_labels(self) -> None:
        if self.sources.keys().isdisjoint(LABEL_FIELDS):
            raise UserError(missing_column("category", list(self.names), self.file))

    def describe(self) -> str:
        return ", ".join(
            field if name == field else f"{field} from {name!r}"
            for field, name in self.used().items()
        )

    def used(self) -> dict[str, str]:
        """Each field that is read, with its column."""
        return {
            field: " > ".join(self.sources[field])
            for field in self.kind.__struct_fields__
            if field in self.sources
        }

    def id_of(self, row: Cells) -> str | None:
        return cells.listing_id(row.get(self._column["id"]))

    def is_variant(self, row: Cells, above: str | None) -> bool:
        """Whether the row only adds a size, a colour or an image to the product above it."""
        for column, product in self._row_kinds:
            if (row_kind := str(row.get(column) or "").strip()) and row_kind.casefold() != product:
                return True
        title, enough = row.get(self._column["title"]), self.platform.variants
        if title is None or (isinstance(title, str) and not title.strip()):
            return above is not None and ("no title" in enough or self.id_of(row) == above)
        return "same id" in enough and above is not None and self.id_of(row) == above

    def read(self, row: Cells) -> Listing:
        """Raises ValueError for a row that cannot be used."""
        if self.is_json and not row.keys() <= self.names.keys():
            self._meet(row)
        listing_id, title, *others = map(row.get, self.listing_columns)
        if type(title) is not str or not title or title.isspace():
            title = self._odd_title(title)
        listing_id = cells.listing_id(listing_id)
        if (listing_id is None or len(listing_id) > MAX_ID_LENGTH) and "id" in self.sources:
            self._do_without(listing_id)
            listing_id = None
        elif listing_id and listing_id == self.platform.example_id:
            raise ValueError("it is the template's own example")
        if self.kind is Listing:
            return self.reader.make(listing_id, title, *others)
        others += self._category(row), *map(row.get, self._label_columns)
        label: Any = self.reader.make(listing_id, title, *others)
        if self._ends_in_title and _ends_in(label.category, title):
            label.category = label.category[:-1]
        group = (label.group_id or "").removeprefix(self.platform.group_prefix).strip()
        is_blank = group == "0" or group.lower() in cells.MISSING
        label.group_id = self._parents.get(label.id) if is_blank else group
        return label

    def _odd_title(self, value: Any) -> str:
        title = cells.text(value, "title")
        # As in a Kafka event, a JSON title may be empty, and the tagger then abstains.
        if title is None or not (title.strip() or (self.is_json and self.kind is Listing)):
            raise ValueError("it has no title")
        return title

    def _do_without(self, listing_id: str | None) -> None:
        """Sellers need not give a SKU, and Etsy joins those of all variants into one cell."""
        error = too_long("id", listing_id, MAX_ID_LENGTH) if listing_id else "it has no id"
        if self._needs_id:
            raise ValueError(error)
        self.reader.leave_unread("id", ValueError(f"{error}, so one is made from its content"))

    def _category(self, row: Cells) -> Any:
        levels = [*map(row.get, self.sources.get("category", ()))]
        return levels[0] if len(levels) == 1 else levels

    def _poor_columns(self, preview: list[Cells]) -> set[str]:
        """Those that should give way to another column that could be the same field."""
        empty = {name for name in self.names if all(row.get(name) in (None, "") for row in preview)}
        sellers = self._header.find(self.platform.names_for("seller_category"))
        candidates = self._header.find(self.platform.names_for("category"))
        own = [name for name in candidates if name not in sellers]
        if self.kind is Listing:
            # A file to be tagged is expected to have an empty category column.
            return {name for name in empty if name not in own and "category" not in name.lower()}
        paths = {name: _paths_in(preview, name) for name in candidates}
        poor = empty | {name for name in own if paths[name] == []}
        if any(len(path) > 1 for name in own for path in paths[name] or ()):
            poor.update(name for name in own if _are_numbers(paths[name]))
        return poor

    def _judge_categories(self, rows: list[Cells], options: FileOptions, is_feed: bool) -> None:
        first, *lower_levels = self.sources["category"]
        if not lower_levels:
            syntax = self.platform.categories
            known = syntax if first in self._header.find(syntax.columns) else None
            values = (row.get(first) for row in rows)
            column = f"{self.file}: the column {first!r}"
            self.reader.categories = category_reader(values, known, options, column)
            # A feed repeats the element for each further category.
            self.reader.categories.lists_are_several |= is_feed
            if _are_numbers(_paths_in(rows[:PREVIEW_ROWS], first)):
                self._suggest_paths(rows[:PREVIEW_ROWS])
        endings = []
        for row in rows[:PREVIEW_ROWS]:
            with suppress(ValueError):
                if path := self.reader.categories.choose(self._category(row)):
                    endings.append(_ends_in(path, str(row.get(self._column["title"]))))
        self._ends_in_title = sum(endings) >= max(5, len(endings) / 2)
        if self._ends_in_title:
            logger.info("%s: categories end in the product's own title, which is cut", self.file)

    def _suggest_paths(self, rows: list[Cells]) -> None:
        taken = {name for source in self.sources.values() for name in source}
        for name in self.names.keys() - taken:
            if 2 * sum(" > " in str(row.get(name)) for row in rows) > len(rows):
                logger.warning(
                    "%s: the categories are read from a column of numbers. If %r holds their "
                    "names, give --column category=%r.",
                    *(self.file, name, name),
                )

    def _find_parents(self, rows: list[Cells]) -> dict[str, str]:
        """The group ids of rows that only another row ties to their family."""

        def texts(column: str) -> list[str]:
            return [str(cells.as_text(row.get(column)) or "").strip() for row in rows]

        ids = texts(self._column["id"])
        parents: dict[str, str] = {}
        for name, pattern in self.platform.children.items():
            for column in self._header.find([name]):
                for parent, listed in zip(ids, texts(column), strict=True):
                    parents |= dict.fromkeys(re.findall(pattern, listed), parent)
        # A variant may name its parent by the SKU, where the ids are in another column.
        named = set(texts(self._column["group_id"])) - {""}
        for column in self._header.find(["SKU"]) if named else ():
            skus = zip(ids, texts(column), strict=True)
            parents |= {parent: sku for parent, sku in skus if sku in named and sku != parent}
        return parents

    def _index_sources(self) -> None:
        # None for a field that the file lacks, which then reads as an empty cell.
        self._column: dict[str, Any] = dict.fromkeys(FIELDS)
        self._column |= {field: source[0] for field, source in self.sources.items()}
        self.listing_columns = [self._column[field] for field in ("id", "title", *OPTIONAL_FIELDS)]
        self._label_columns = [
            self._column[field] for field in (*LABEL_FIELDS[1:], *_OTHER_LABEL_FIELDS)
        ]

    def _meet(self, row: Cells) -> None:
        """A JSON row may bring a field that the first rows lacked."""
        self.names |= dict.fromkeys(row)
        taken = {name for source in self.sources.values() for name in source}
        found = self.columns.locate(list(self.names), self.platform, self.file)
        for field, source in found.items():
            if field != "id" and field not in self.sources and taken.isdisjoint(source):
                self.sources[field] = source
        self._index_sources()


def _paths_in(rows: list[Cells], column: str) -> list[CategoryPath] | None:
    """None for a column that holds something else."""
    reader = CategoryReader()
    try:
        return [path for row in rows if (path := reader.read(row.get(column)))]
    except ValueError:
        return None


def _are_numbers(paths: list[CategoryPath] | None) -> bool:
    return bool(paths) and all(name.isdigit() for path in paths or () for name in path)


def _ends_in(path: CategoryPath | None, title: str) -> bool:
    """A page's breadcrumbs end in the product itself, whose name may be cut short."""
    if not path or len(path) < 2:
        return False
    last, title = path[-1].casefold(), " ".join(title.casefold().split())
    return last == title or (last.endswith(("...", "…")) and title.startswith(last.rstrip(".… ")))
