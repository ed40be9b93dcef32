"""Excel and OpenDocument workbooks."""

import io
import logging
from typing import Any

from python_calamine import CalamineError, CalamineWorkbook, MergedCellsNotSupported

from listing_tagger.catalogues.formats.table import (
    HEADER_WITHIN,
    Table,
    below,
    find_header,
    unique_names,
)
from listing_tagger.catalogues.options import FileOptions
from listing_tagger.errors import UserError

logger = logging.getLogger(__name__)


def read(stream: io.BufferedIOBase, name: str, options: FileOptions) -> Table:
    try:
        book = CalamineWorkbook.from_filelike(stream)
        if options.sheet and options.sheet not in book.sheet_names:
            found = ", ".join(book.sheet_names)
            raise UserError(f"{name} has no sheet {options.sheet!r}. Found: {found}.")
        names = [options.sheet] if options.sheet else book.sheet_names
        sheets = {sheet: _rows(book, sheet) for sheet in names}
    except CalamineError as error:
        raise UserError(
            f"{name} is not a workbook that can be read ({error}). "
            "Save it as xlsx with no password, or as CSV."
        ) from error
    headers = {
        sheet: find_header(rows[:HEADER_WITHIN], options) for sheet, rows in sheets.items() if rows
    }
    if not headers:
        return Table(iter(()), None)
    sheet = max(headers, key=lambda sheet: headers[sheet][:3])
    if others := ", ".join(other for other in headers if other != sheet):
        logger.warning("%s: reading sheet %s, not %s. Choose with --sheet.", name, sheet, others)
    rows = below(sheets[sheet], headers[sheet], name)
    return Table(
        rows, unique_names(headers[sheet].names), "row", from_spreadsheet=True, grid=sheets[sheet]
    )


def _rows(book: CalamineWorkbook, name: str) -> list[tuple[int, list[Any]]]:
    try:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        merges = sheet.merged_cell_ranges
    except MergedCellsNotSupported:  # In ods.
        sheet, merges = book.get_sheet_by_name(name, load_merged_cells=False), []
    rows = sheet.to_python(skip_empty_area=False)
    for (top, left), (bottom, _) in merges:
        # A category that is merged over several rows is stored in the first alone.
        for cells in rows[top + 1 : bottom + 1]:
            cells[left : left + 1] = rows[top][left : left + 1]
    numbered = enumerate(rows, 1)
    return [(number, cells) for number, cells in numbered if "".join(map(str, cells)).strip()]
