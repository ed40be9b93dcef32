"""Taxonomy files and mapping files, read into label rules."""

import io
import itertools
import logging
import re
from collections.abc import Iterator
from pathlib import Path

from listing_tagger.catalogues.formats import open_table
from listing_tagger.catalogues.formats.archives import open_unpacked
from listing_tagger.catalogues.formats.table import Unreadable
from listing_tagger.catalogues.options import FileOptions
from listing_tagger.catalogues.platforms import fold
from listing_tagger.errors import UserError
from listing_tagger.events import MAX_PATH_DEPTH, CategoryPath, parse_path, path_text
from listing_tagger.lifecycle.label_rules import (
    EVERYTHING_BELOW,
    ID_BEFORE_PATH,
    LabelRules,
    Link,
    Move,
    OfficialCategory,
)
from listing_tagger.serving.decoding.categories import CategoryReader, as_written
from listing_tagger.serving.decoding.cells import as_text

logger = logging.getLogger(__name__)

Rows = list[tuple[str, list[str]]]
"""Each row's place in its file, and its cells."""

# In a line of text, a comma belongs to a name and has a space after it.
_SHEET_LINE = re.compile(r'\A["{\[]|\A\d+[,;]|\t|[,;](?! )')
_ID = re.compile(r"\d+|gid://\S+|[\w.-]*\d[\w.-]*")
_ID_NAMES = re.compile(r"(google|shopify)?(product)?(category|node)?(id|gid|code|number)")
_PARENT_NAMES = re.compile(r"parent(category)?(id|code)?")
# Best first: a sheet may have both a whole path and the last name in it.
_PATH_NAMES = [
    re.compile(r"(full|category)?(path|breadcrumbs?)|fullname"),
    re.compile(r"(category)?(level|lvl|l|tier|category)\d(name)?|(sub)*category"),
    re.compile(r"(category)?(name|title)([a-z]{4})?|googleproductcategory"),
]
_DESCRIPTION_NAMES = re.compile(r"(category)?(description|definition|keywords?|synonyms?)")
_NAMES_FOR_OLD = {"old", "from", "source", "oldcategory", "oldpath", "category", "owncategory"}


def read_label_rules(
    taxonomy: Path | None,
    mapping: Path | None,
    second_taxonomy: Path | None = None,
    second_mapping: Path | None = None,
) -> LabelRules:
    if second_taxonomy and not second_mapping:
        raise UserError(
            "--second-taxonomy needs --second-mapping, which says what each of your categories is "
            "in it. `listing-tagger draft-mapping` drafts one."
        )
    rules = LabelRules(
        read_taxonomy(taxonomy) if taxonomy else [],
        _moves(mapping) if mapping else [],
        _links(second_mapping, second_taxonomy) if second_mapping else [],
    )
    for move in rules.moves:
        rules.destination(move.old)  # Refuses a circle now, and not when some label first meets it.
    return rules


def read_taxonomy(path: Path) -> list[OfficialCategory]:
    """From Google's or Shopify's text file, or from a table."""
    lines = _text_lines(path)
    try:
        if lines is None or 2 * sum(map(_is_sheet_line, lines)) >= len(lines) > 0:
            categories = list(_sheet_categories([cells for _, cells in _rows(path)]))
        else:
            categories = list(map(_category, lines))
    except ValueError as error:
        raise UserError(f"{path} is not a taxonomy: {error}.") from error
    if not (categories := [category for category in categories if category.path]):
        raise UserError(f"{path} lists no category. Write one on each line: 123 - Home > Lamps")
    return categories


def _category(line: str) -> OfficialCategory:
    both = ID_BEFORE_PATH.fullmatch(line)
    return OfficialCategory(_path([both[2] if both else line]), both[1] if both else None)


def _is_sheet_line(line: str) -> bool:
    return bool(_SHEET_LINE.search(line)) and not ID_BEFORE_PATH.fullmatch(line)


def _sheet_categories(rows: list[list[str]]) -> Iterator[OfficialCategory]:
    """An optional id, and then a whole path, a column for each level, or a name and a parent."""
    rows = [row for row in rows if not row[0].startswith("#")]
    width = max(map(len, rows), default=0)
    rows = [[*row, *[""] * (width - len(row))] for row in rows]
    header = list(map(fold, rows[0])) if rows else []

    def named(pattern: re.Pattern[str]) -> list[int]:
        return [number for number, name in enumerate(header) if pattern.fullmatch(name)]

    ids, parents = named(_ID_NAMES)[:1], named(_PARENT_NAMES)[:1]
    whole, levels, names = map(named, _PATH_NAMES)
    columns = whole[:1] or levels or names[:1]
    notes = named(_DESCRIPTION_NAMES)
    if columns or ids or notes:
        rows = rows[1:]
    elif width > 1 and _are_ids([row[0] for row in rows[1:] or rows]):
        ids = [0]
    columns = columns or [number for number in range(width) if number not in ids + parents + notes]
    by_id = {row[ids[0]]: row for row in rows} if ids and parents and not whole else {}
    for row in rows:
        line = [row]
        while by_id and (parent := by_id.get(line[0][parents[0]])) and parent is not line[0]:
            line.insert(0, parent)
            if len(line) > MAX_PATH_DEPTH:
                raise ValueError(f"the parents of {row[ids[0]]} go round in a circle")
        cells = [ancestor[number] for ancestor in line for number in columns]
        if ids or width > 1:
            description = ". ".join(filter(None, (row[number] for number in notes)))
            yield OfficialCategory(
                _path(cells), (row[ids[0]] or None) if ids else None, description
            )
        else:
            yield _category(cells[0])


def _are_ids(cells: list[str]) -> bool:
    """Shopify's short ids are such as aa-1, except at the top, where they have no digit."""
    return len(set(cells)) == len(cells) and 2 * sum(map(bool, map(_ID.fullmatch, cells))) >= len(
        cells
    )


def _path(cells: list[str]) -> CategoryPath:
    return parse_path(" > ".join(str(as_written(cell)) for cell in cells))


def _moves(path: Path) -> list[Move]:
    moves: dict[CategoryPath, Move] = {}
    reader, rows, width = CategoryReader(), _shopifys_mapping(path) or _rows(path), 2
    if rows and fold(rows[0][1][0]) in _NAMES_FOR_OLD:
        # Further columns that the header names are notes, as in a drafted mapping.
        width = max(width, len(rows.pop(0)[1]))
    has_two_columns = width > 2 or any(len(cells) > 1 for _, cells in rows)
    for place, cells in rows:
        try:
            old, new = ((*reader.paths(as_written(cell)), ())[0] for cell in [*cells, ""][:2])
            if not old or any(cells[width:]) or not has_two_columns:
                raise ValueError("it must have two cells, the old category and the new")
            if moves.setdefault(old, Move(old, new)).new != new:
                raise ValueError(f"an earlier row moves {path_text(old)} somewhere else")
        except ValueError as error:
            raise UserError(
                f"{path}, {place}: {error}. "
                'A mapping is a table with rows such as "Home > Lamps","Home > Lighting".'
            ) from error
    return list(moves.values())


def _links(mapping: Path, taxonomy: Path | None) -> list[Link]:
    second = LabelRules(read_taxonomy(taxonomy) if taxonomy else [])
    links, unknown = [], []
    for move in _moves(mapping):
        if not taxonomy and len(move.new) == 1 and re.fullmatch(r"\d+|gid://\S+", move.new[0]):
            raise UserError(f"{mapping} has ids such as {move.new[0]}. Give --second-taxonomy.")
        other = second.find_as_listed(move.new) if taxonomy else OfficialCategory(move.new)
        if other or not move.new:
            own = move.old[:-1] if move.old[-1] == EVERYTHING_BELOW else move.old
            links.append(Link(own, other if move.new else None))
        else:
            unknown.append(path_text(move.new))
    if not any(link.other for link in links):
        raise UserError(
            f"No row of {mapping} leads to a category of the second taxonomy. "
            "Put your own category in the first column, and the other in the second."
        )
    if unknown:
        logger.warning(
            "%s: %s rows are left out, because %s lacks their category. The first: %s",
            *(mapping, f"{len(unknown):,}", taxonomy, unknown[0]),
        )
    return links


def _shopifys_mapping(path: Path) -> Rows:
    """Shopify publishes its mappings as pairs of lines that start with → and ⇒."""
    return [
        (f"the pair for {old[1:].strip()}", [old[1:], new[1:]])
        for old, new in itertools.pairwise(_text_lines(path) or ())
        if old.startswith("→") and new.startswith("⇒")
    ]


def _text_lines(path: Path) -> list[str] | None:
    """Without comments and empty lines. None for a file that is not text, such as a workbook."""
    with open_unpacked(path, str(path)) as (stream, _):
        try:
            lines = io.TextIOWrapper(stream, "utf-8-sig").read().splitlines()
        except UnicodeError:
            return None
    return [line for line in map(str.strip, lines) if line and not line.startswith("#")]


def _rows(path: Path) -> Rows:
    rows: Rows = []
    with open_table(path, FileOptions(header=False)) as table:
        records = [] if table.grid else [(n, row) for n, row in table.rows if isinstance(row, dict)]
        names = list({name: None for _, record in records for name in record})
        listed = ((number, list(map(record.get, names))) for number, record in records)
        for number, cells in table.grid or [(0, names), *listed]:
            if isinstance(cells, Unreadable):
                raise UserError(f"{path}, {table.numbered_by} {number}: {cells.reason}.")
            rows.append(
                (f"{table.numbered_by} {number}", [str(as_text(c) or "").strip() for c in cells])
            )
    return rows
