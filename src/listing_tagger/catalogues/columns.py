"""Which column holds which field: the user's word first, then the names that exports use."""

import re
from collections.abc import Collection, Sequence

from listing_tagger.catalogues.options import REMEMBERED
from listing_tagger.catalogues.platforms import FIELDS, NO_PLATFORM, Names, Platform, fold
from listing_tagger.errors import UserError

Sources = dict[str, list[str]]
"""For each field, its columns. Only a category has several: one for each level."""

_LEVEL = re.compile(r"(?:category|cat|level|lvl|l|(?:category|cat)(?:level|lvl|l))(\d)(?:name)?")
_SUBCATEGORIES = ("subcategory", "subsubcategory")


class Columns:
    def __init__(self, choices: Sequence[str]) -> None:
        """`choices` are as given to --column."""
        self.chosen: dict[str, str] = {}
        self.optional: set[str] = set()
        """The fields whose choice holds only for a file that has the column."""
        for choice in choices:
            key, equals, source = choice.partition("=")
            field = next((field for field in FIELDS if fold(field) == fold(key)), None)
            if not field or not equals:
                raise UserError(
                    f"--column {choice} must read FIELD=COLUMN, as in title=Name. "
                    f"The fields are {', '.join(FIELDS)}."
                )
            self.chosen[field] = source.strip()
            (self.optional.add if key.endswith(REMEMBERED) else self.optional.discard)(field)
        wanted = [part.strip() for source in self.chosen.values() for part in source.split(",")]
        self.by_number = any(wanted) and all(part.isdigit() for part in wanted if part)
        self._named = [part for part in wanted if part and not self.by_number]

    def recognise(self, header: Sequence[str]) -> tuple[bool, bool, int]:
        """Whether a row names a title, whether it is a platform's, and how many fields it names."""
        names = Names(header)
        platform = names.platform()
        titles = platform.names_for("title")
        if "title" in self.chosen and not self.by_number:
            titles = [self.chosen["title"], *(titles if "title" in self.optional else ())]
        has_title = bool(names.find(titles))
        return (
            has_title,
            has_title and platform is not NO_PLATFORM,
            len(self._known(names, platform)),
        )

    def relevant(self, header: Sequence[str]) -> list[str]:
        """The columns that reading a row may need."""
        names = Names(header)
        platform = names.platform()
        if any(source[:1].isdigit() for source in self.chosen.values()):
            return names.all
        others = [
            *self.chosen.values(),
            *_SUBCATEGORIES,
            *platform.product_rows,
            *platform.children,
        ]
        needed = {*self._known(names, platform), *names.find(others)}
        return [name for name in header if name in needed or _LEVEL.fullmatch(fold(name))]

    def locate(
        self, names: Sequence[str], platform: Platform, file: str, poor: Collection[str] = ()
    ) -> Sources:
        """`poor` columns, such as empty ones, give way to others that could be the same field."""
        chosen = {field: self._chosen(field, names, file) for field in self.chosen}
        sources = {field: source for field, source in chosen.items() if source is not None}
        taken = {name for source in sources.values() for name in source}
        taken.update(Names(names).find(platform.ignore))
        for field in FIELDS:
            if field in sources:
                continue
            free = Names(name for name in names if name not in taken)
            found = [[name] for name in free.find(platform.names_for(field))]
            if field == "category":
                found = _with_levels(found, free)
            if found:
                sources[field] = min(found, key=lambda source: source[0] in poor)
                taken.update(sources[field])
        if not sources.get("title"):
            raise UserError(missing_column("title", names, file))
        return {field: source for field, source in sources.items() if source}

    def _known(self, names: Names, platform: Platform) -> list[str]:
        return names.find(
            [*self._named, *(n for field in FIELDS for n in platform.names_for(field))]
        )

    def _chosen(self, field: str, names: Sequence[str], file: str) -> list[str] | None:
        """None for an optional choice that this file has no column for."""
        source = self.chosen[field]
        if not source:
            return []
        found = []
        several = field == "category" and source not in names
        for wanted in map(str.strip, source.split(",")) if several else [source]:
            matches = [name for name in names if name == wanted]
            matches += [name for name in names if fold(name) == fold(wanted)]
            if wanted.isdecimal() and int(wanted) > 0 and field not in self.optional:
                matches += names[int(wanted) - 1 : int(wanted)]
            if not matches and field in self.optional:
                return None
            if not matches:
                raise UserError(
                    f"{file} has no column {wanted!r} for --column {field}. "
                    f"Found: {_listed(names)}."
                )
            found.append(matches[0])
        return found


def missing_column(field: str, names: Sequence[str], file: str) -> str:
    return (
        f"{file} has no {field} column. Found: {_listed(names)}. Name it with "
        f"--column {field}=NAME, or by its number if the file has no header: --column {field}=2."
    )


def _with_levels(whole: list[list[str]], free: Names) -> list[list[str]]:
    """Adds the category that is spread over lvl1, lvl2, … or over category and subcategory."""
    levels = {int(m[1]): name for name in reversed(free.all) if (m := _LEVEL.fullmatch(fold(name)))}
    numbered = [levels[level] for level in sorted(levels)]
    below = free.find(_SUBCATEGORIES)
    if below and whole:
        return [whole[0] + below, *whole]
    if whole and levels and min(levels) == 2:
        return [whole[0] + numbered, *whole]
    return [numbered, *whole] if len(levels) > 1 else whole + [numbered] * len(levels)


def _listed(names: Sequence[str], shown: int = 30) -> str:
    more = f" and {len(names) - shown:,} more" if len(names) > shown else ""
    return ", ".join(name[:40] for name in names[:shown]) + more
