"""The taxonomy file and the mapping file, read into label rules."""

import re
from pathlib import Path

from listing_tagger.catalogues.columns import fold
from listing_tagger.catalogues.formats import open_table
from listing_tagger.catalogues.formats.table import Unreadable
from listing_tagger.catalogues.options import FileOptions
from listing_tagger.errors import UserError
from listing_tagger.events import parse_path, path_text
from listing_tagger.lifecycle.label_rules import LabelRules, Move, OfficialCategory
from listing_tagger.serving.decoding.categories import CategoryReader

# Google writes "123 - A > B" or just "A > B"; Shopify writes "gid://shopify/…/aa-1   : A > B".
_ID_AND_PATH = re.compile(r"(?:(\d+) - |(\S+)\s+: )?(.*)")
_NAMES_FOR_OLD = {"old", "from", "source", "oldcategory", "oldpath"}


def read_label_rules(taxonomy: Path | None, mapping: Path | None) -> LabelRules:
    rules = LabelRules(_taxonomy(taxonomy) if taxonomy else [], _moves(mapping) if mapping else [])
    for move in rules.moves:
        rules.destination(move.old)  # Refuses a circle now, and not when some label first meets it.
    return rules


def _taxonomy(path: Path) -> list[OfficialCategory]:
    categories = []
    try:
        for line in map(str.strip, path.read_text("utf-8-sig").splitlines()):
            if line and not line.startswith("#") and (match := _ID_AND_PATH.fullmatch(line)):
                categories.append(OfficialCategory(parse_path(match[3]), match[1] or match[2]))
    except ValueError as error:
        raise UserError(f"{path} is not a taxonomy in UTF-8 text: {error}") from error
    if not categories:
        raise UserError(f"{path} lists no category. Write one on each line: 123 - Home > Lamps")
    return categories


def _moves(path: Path) -> list[Move]:
    moves: dict[tuple[str, ...], Move] = {}
    with open_table(path, FileOptions(header=False)) as table:
        for index, (number, row) in enumerate(table.rows):
            try:
                if isinstance(row, Unreadable):
                    raise ValueError(row.reason)
                values = list(row.values())
                if index == 0 and fold(str(values[0])) in _NAMES_FOR_OLD:
                    continue
                old, new, *rest = (CategoryReader().read(value) or () for value in [*values, None])
                if not old or any(rest) or len(table.columns or row) < 2:
                    raise ValueError("it must have two cells, the old category and the new")
                if moves.setdefault(old, Move(old, new)).new != new:
                    raise ValueError(f"an earlier row moves {path_text(old)} somewhere else")
            except ValueError as error:
                raise UserError(
                    f"{path}, {table.numbered_by} {number}: {error}. "
                    'A mapping is a table with rows such as "Home > Lamps","Home > Lighting".'
                ) from error
    return list(moves.values())
