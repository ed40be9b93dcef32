"""Works out what divides a category column's levels, and what divides several categories.

One cell cannot tell: "Audio/Video" is a name, and "Kitchen/Kettles" is a path. A column can. The
paths of a tree share their first names, and in a list of categories the later ones are names that
start other cells.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from contextlib import suppress
from typing import Any

from listing_tagger.catalogues.options import FileOptions
from listing_tagger.catalogues.platforms import CategorySyntax
from listing_tagger.errors import UserError
from listing_tagger.events import CategoryPath
from listing_tagger.lifecycle.label_rules import is_placeholder
from listing_tagger.serving.decoding.categories import (
    CategoryReader,
    Written,
    as_written,
    is_promotion,
)

_ARROWS = ("->", "=>", "›", "»", "→", "::")
_SLASHES = (" / ", "/", "\\")
_LIST_MARKS = ("|", ";", ",")
_PLAIN_ARROW = re.compile(r"(?<![-=])>")
_ENDS_A_NAME = re.compile(r" & | and |^[\da-zа-я]")
# Longer cells are no evidence, and would only slow the search.
_LONGEST_CELL = 2_000


class _Ambiguous(Exception):
    def __init__(self, mark: str, examples: Collection[str]) -> None:
        self.mark, self.example = mark, min(examples)


def category_reader(
    values: Iterable[Any], syntax: CategorySyntax | None, options: FileOptions, column: str
) -> CategoryReader:
    """The user's options come first, then the platform's `syntax`, and then the evidence."""
    cells: Counter[Written] = Counter()
    for value in values:
        with suppress(ValueError):  # Its row is reported when it is read.
            cells[as_written(value)] += 1
    texts = {cell for cell in cells if isinstance(cell, str) and 0 < len(cell) < _LONGEST_CELL}
    given, known = options.category_separator, syntax or CategorySyntax()
    mark = None if given == "none" else given
    try:
        levels = options.level_separator or (syntax and syntax.levels)
        levels = levels or _level_separator(texts, given) or _separator_in_lists(cells) or ">"
        if not (syntax or given):
            mark = _list_separator(texts, levels)
    except _Ambiguous as doubt:
        raise UserError(_question(column, doubt.mark, doubt.example)) from None
    several = re.escape(mark) if mark else None if given else known.several
    reader = CategoryReader(
        levels, several, prefix=known.prefix, lists_are_several=known.lists_are_several
    )
    if mark == "," and not syntax:
        reader.name_endings = _name_endings(texts, levels)
    reader.catch_alls = _catch_alls(cells, reader)
    return reader


def _level_separator(texts: set[str], between_categories: str | None = None) -> str | None:
    guess = ">" if any(">" in text for text in texts) else "/"
    found = (mark for mark in _LIST_MARKS if _share(_listings(texts, mark, guess, False)) >= 0.5)
    if between := between_categories or next(found, None):
        texts = {part for text in texts for part in _parts(text, between)}
        texts = {text for text in texts if not (is_promotion(text) or is_placeholder((text,)))}
    arrowed = sum(bool(_PLAIN_ARROW.search(text)) for text in texts)
    evident: dict[str, float] = {}
    doubts = []
    for mark in (*_ARROWS, *_SLASHES, *_LIST_MARKS):
        marked = [text for text in texts if mark in text and "://" not in text]
        if len(marked) <= 2 * arrowed:
            continue
        verdict = _divides_levels(mark, marked, texts)
        if verdict:
            # Where nearly every path has " / ", a slash without spaces is part of a name.
            evident[mark] = len(marked) * (1.2 if mark == " / " else 1)
        elif verdict is None:
            doubts.append(_Ambiguous(mark.strip(), marked))
    if doubts and not evident:
        raise doubts[0]
    return max(evident, key=evident.__getitem__, default=None)


def _divides_levels(mark: str, marked: list[str], texts: set[str]) -> bool | None:
    """None where it could be either way."""
    if mark in _ARROWS:
        return True
    starts = Counter(_root(text, mark) for text in texts)
    sharing = _share(starts[_root(text, mark)] > 1 for text in marked)
    # A cell that stops at the top of the tree has no mark, and says nothing against it.
    share = len(marked) / len(texts - {_root(text, mark) for text in marked})
    if mark in ",;":
        return None if share > 0.5 and sharing >= 0.5 else False
    if share <= 0.5:
        return None if share > 0.2 and len(marked) > 1 and sharing >= 0.5 else False
    if sharing >= 0.5:
        return True
    if share < 1:
        return False if len(marked) > 5 and sharing < 0.15 else None
    is_deep = _share(text.count(mark) > 1 or text.startswith(mark) for text in marked) > 0.5
    return is_deep or (mark in _SLASHES and len(marked) > 3) or None


def _separator_in_lists(cells: Iterable[Written]) -> str | None:
    """A list's items are levels, unless they are plainly whole paths."""
    lists = (cell for cell in cells if isinstance(cell, tuple))
    items = {item for cell in lists for item in cell if isinstance(item, str)}
    with suppress(_Ambiguous):
        return _level_separator(items, between_categories="\n")
    return None


def _list_separator(texts: set[str], levels: str) -> str | None:
    answers = {mark: _listings(texts, mark, levels) for mark in _LIST_MARKS if mark != levels}
    if evident := [mark for mark in answers if _share(answers[mark]) >= 0.5]:
        return max(evident, key=lambda mark: sum(answers[mark]))
    for mark, lists in answers.items():
        if _share(lists) >= 0.25 and sum(lists) > 2:
            raise _Ambiguous(mark, [text for text in texts if mark in text])
    return None


def _listings(texts: set[str], mark: str, levels: str, is_sure: bool = True) -> list[bool]:
    """For each cell that `mark` would divide, whether it then looks like several categories.

    `is_sure` says that `levels` is known, and not a guess.
    """
    cells = [parts for text in texts if (parts := _parts(text, mark))]
    roots = {_root(parts[0], levels) for parts in cells}
    uses = Counter(part for parts in cells for part in set(parts))
    answers = []
    for first, *others in cells:
        later = [_root(other, levels) for other in others]
        # "Kits, Sets, Palettes" is one name, even in a shop that has a category "Sets".
        is_known = mark != "," or uses[first] > 1 or any(levels in other for other in others)
        if any((is_known and root in roots) or is_promotion(root) for root in later):
            answers.append(True)
        elif others and not (mark == "," and all(map(_ENDS_A_NAME.search, later))):
            # Names hold commas, so "Home > Lamps, Shades > Paper" may well be one path.
            two_paths = is_sure and mark != "," and any(levels in other for other in others)
            stands_alone = first in texts and not _ENDS_A_NAME.search(later[0])
            answers.append(levels in first and (stands_alone or two_paths))
    return answers


def _name_endings(texts: set[str], levels: str) -> set[str]:
    """What follows a comma within a name, as "Pans & Lids" does in "Pots, Pans & Lids".

    It never starts a cell, and the words on the two sides of that comma are never seen apart.
    """
    pairs: Counter[tuple[str, str]] = Counter()
    for text in texts:
        parts = ["", *_parts(text, ","), ""]
        lasts = (part.rpartition(levels)[2].strip() for part in parts)
        pairs.update(zip(lasts, (_root(part, levels) for part in parts[1:]), strict=False))
    befores, afters = (Counter(pair[side] for pair in pairs) for side in (0, 1))
    return {
        after
        for (before, after), count in pairs.items()
        if before and after and afters[after] == 1 and not is_promotion(after)
        if (count > 1 and befores[before] == 1) or _ENDS_A_NAME.search(after)
    }


def _parts(text: str, mark: str) -> list[str]:
    parts = re.split(rf"(?<!\\){re.escape(mark)}", text) if mark in text else [text]
    return [part.strip() for part in parts if part.strip()]


def _catch_alls(cells: Counter[Written], reader: CategoryReader) -> set[CategoryPath]:
    """Categories that nearly every product is in beside its own, as "Shop all" is."""
    beside_others: Counter[CategoryPath] = Counter()
    rows = 0
    for cell, count in cells.items():
        with suppress(ValueError):
            paths = set(reader.paths(cell))
            rows += count * bool(paths)
            beside_others.update(dict.fromkeys(paths, count * (len(paths) > 1)))
    return {path for path, count in beside_others.items() if count >= max(10, 0.9 * rows)}


def _root(path: str, levels: str) -> str:
    return path.removeprefix(levels).partition(levels)[0].strip()


def _share(answers: Iterable[bool]) -> float:
    counts = Counter(answers)
    return counts[True] / max(counts.total(), 1)


def _question(column: str, mark: str, example: str) -> str:
    several = f"--category-separator '{mark}' if it divides several categories; "
    return (
        f"{column} has categories such as {example[:80]!r}, and the meaning of '{mark}' is "
        f"unclear. Give --level-separator '{mark}' if it divides levels; "
        f"{several if mark in _LIST_MARKS else ''}"
        "or --level-separator '>' --category-separator none if it is part of the names."
    )
