"""A category as exports write it: one path or several, as text, a list or objects."""

import ast
import html.entities
import json
import re
from collections.abc import Collection
from contextlib import suppress
from functools import lru_cache
from typing import Any

from listing_tagger.events import CategoryPath, parse_path, too_long
from listing_tagger.serving.decoding.cells import MAX_PARTS, MISSING, plain, text

# A text, a list of texts, or a list of lists of texts. Tuples stand for lists, to be cached.
Written = str | tuple[Any, ...]

# As it is written, with every path and link that the cell holds.
MAX_CELL_LENGTH = 50_000

# Where an object keeps a category's name, best first.
_NAME_KEYS = ("fullName", "full_name", "name", "title", "label", "text", "value", "path", "id")
_ENTITY = re.compile(r"&(#\d{1,7};|#[xX][\da-fA-F]{1,6};|\w{2,31};)")
# "Age > 3" compares, and is one name.
_ARROW = re.compile(r">(?!\s*[\d=])")
_PROMOTION = re.compile(
    r"\b(sales?|offers?|deals?|clearance|promo(tion)?s?|discount(s|ed)?|specials|featured|trending"
    r"|best ?sell\w+|top (sellers|rated|picks)|staff picks|new (arrivals?|in|products|releases)"
    r"|what.?s new|black friday|cyber monday|(shop|view) (all|by)|all (products|items)"
    r"|angebote?|neuheiten|ofertas?|rebajas|novedades|soldes|nouveautés|offerte|aanbiedingen)\b"
)
# Not promotions for certain, but they say nothing of what a product is.
_VAGUE = re.compile(
    r"new|all|shop|outlet|popular|brands|collections|gifts?( ideas)?|(home|front).?page"
)


class CategoryReader:
    """Reads one source's categories. Of several in one cell, it takes the best by `_rank`."""

    def __init__(
        self,
        levels: str = ">",
        several: str | None = None,
        *,
        prefix: str | None = None,
        lists_are_several: bool = False,
    ) -> None:
        """`levels` and `several` are separators, which a backslash escapes.

        `several` is a regular expression, as is `prefix`, which is cut from the start of each path.
        """
        self.levels, self.several, self.prefix = levels, several, prefix
        self.lists_are_several = lists_are_several
        self.catch_alls: Collection[CategoryPath] = ()
        """Categories that say little, because nearly every product is in them."""
        self.name_endings: Collection[str] = ()
        """What follows a comma that belongs to a name, and so divides nothing."""
        self.had_several = self.had_placeholder = 0
        # The cache also lets a million labels share a few thousand tuples.
        self._choose = lru_cache(maxsize=5_000)(self._choose_among)

    def read(self, value: Any) -> CategoryPath | None:
        """Raises ValueError for a value that is no category."""
        path, several, placeholder = self._choose(as_written(value))
        self.had_several += several
        self.had_placeholder += placeholder
        return path

    def choose(self, value: Any) -> CategoryPath | None:
        """As `read`, but it counts nothing."""
        return self._choose(as_written(value))[0]

    def paths(self, written: Written) -> list[CategoryPath]:
        """Every category that a cell names, in its order."""
        items: Any = written
        if isinstance(written, str):
            items = self._split(written)
        elif not (self.lists_are_several or any(map(self._is_path, written))):
            items = [written]
        return [path for item in items if (path := self._path(item))]

    def _split(self, cell: str) -> list[str]:
        items: list[str] = []
        for item in re.split(rf"(?<!\\){self.several}", cell) if self.several else [cell]:
            if items and item.partition(self.levels)[0].strip() in self.name_endings:
                items[-1] += f",{item}"
            else:
                items.append(item)
        return items

    def _choose_among(self, written: Written) -> tuple[CategoryPath | None, bool, bool]:
        # It brings NumPy, which `--help` should not wait for.
        from listing_tagger.lifecycle.label_rules import is_placeholder

        paths = self.paths(written)
        real = [path for path in paths if not is_placeholder(path)]
        best = min(real, key=self._rank, default=None)
        return best, len(set(real)) > 1, bool(paths and not real)

    def _rank(self, path: CategoryPath) -> tuple[bool, bool, int]:
        """A place in the tree comes before "Sale", and a deep one before a shallow one."""
        is_aside = any(is_promotion(name) or _VAGUE.fullmatch(name.casefold()) for name in path)
        return is_aside, path in self.catch_alls, -len(path)

    def _is_path(self, item: Written) -> bool:
        if not isinstance(item, str):
            return True
        return bool(_ARROW.search(item)) or (self.levels != ">" and self.levels in item)

    def _path(self, item: Written) -> CategoryPath:
        if not isinstance(item, str):
            names = list(item)
            while names and names[-1].strip().lower() in MISSING:
                names.pop()
            return parse_path(names)
        item = re.sub(self.prefix, "", item.strip()) if self.prefix else item.strip()
        if item.lower() in MISSING:
            return ()
        # Whatever a shop's own separator is, the files that we write use ">".
        separator = self.levels if self.levels in item else ">"
        names = re.split(rf"(?<!\\){re.escape(separator)}", item)
        if self.several or self.levels != ">":
            names = [re.sub(r"\\([,;|/>])", r"\1", name) for name in names]
        return parse_path(names)


def is_promotion(name: str) -> bool:
    return bool(_PROMOTION.search(re.sub(r"[\s_-]+", " ", name.casefold())))


def as_written(value: Any) -> Written:
    """With each object replaced by its name, and HTML entities decoded."""
    is_text = type(value) is str
    written = value if is_text else _written(value, 2)
    if len(str(written)) > MAX_CELL_LENGTH:
        raise too_long("category", str(written), MAX_CELL_LENGTH)
    return _from_text(value) if is_text else written


@lru_cache(maxsize=5_000)
def _from_text(cell: str) -> Written:
    cell = cell.strip()
    if cell[:1] + cell[-1:] in ("[]", "{}"):
        for parse in (json.loads, ast.literal_eval):  # pandas writes a list as Python does.
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                value = parse(cell)
                break
        else:
            value = None
        if isinstance(value, list | dict):
            return _written(value, 2)
    return _name(cell)


def _written(value: Any, nesting: int) -> Written:
    if type(value) is not str:
        value = plain(value)
        if isinstance(value, dict):
            key = next((key for key in _NAME_KEYS if value.get(key) is not None), None)
            if key is None and any(value.values()):
                raise ValueError("category is an object with no name")
            value = plain(value.get(key))
        if isinstance(value, list) and nesting and len(value) <= MAX_PARTS:
            return tuple([_written(item, nesting - 1) for item in value])
    return _name(value)


def _name(value: Any) -> str:
    name = text(value, "category") or ""
    # Twice, because a feed escapes again what the shop had stored escaped.
    return _ENTITY.sub(_character, _ENTITY.sub(_character, name)) if "&" in name else name


def _character(entity: re.Match[str]) -> str:
    known = entity[1].startswith("#") or entity[1] in html.entities.html5
    return html.unescape(entity[0]) if known else entity[0]
