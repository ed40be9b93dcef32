"""What is particular to each platform's export, as platforms.toml gives it."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from importlib.resources import files
from typing import Literal

import msgspec
from msgspec import Struct

_NOT_ALPHANUMERIC = re.compile(r"^g:|[\W_]")
_GENERAL_NAMES = "..."


class CategorySyntax(Struct, forbid_unknown_fields=True):
    """How the platform writes categories in these columns. The rest are CategoryReader's."""

    columns: list[str] = []
    levels: str = ">"
    several: str | None = None
    prefix: str | None = None
    lists_are_several: bool = False


class Platform(Struct, forbid_unknown_fields=True):
    name: str
    signs: list[list[str]]
    """A header that has every name of any one list is this platform's."""
    columns: dict[str, list[str]] = {}
    """Further names for a field. The general ones stand in place of "...", or else come last."""
    ignore: list[str] = []
    """Columns whose names mean something else here."""
    categories: CategorySyntax = msgspec.field(default_factory=CategorySyntax)
    variants: list[Literal["no title", "same id"]] = []
    """What is enough to make a row a variant of the one above. Elsewhere it takes both."""
    product_rows: dict[str, str] = {}
    """A column that says what each row is, and its value for a product. Others are variants."""
    example_id: str | None = None
    """The id of the example that a template has in its first row."""
    children: dict[str, str] = {}
    """A column in which a parent lists its variants, and the pattern that finds their ids."""
    group_prefix: str = ""
    """What may stand before a parent's id."""

    def names_for(self, field: str) -> list[str]:
        """Best first."""
        own = self.columns.get(field, [])
        place = own.index(_GENERAL_NAMES) if _GENERAL_NAMES in own else len(own)
        return [*own[:place], *FIELDS[field], *own[place + 1 :]]


class _Table(Struct):
    columns: dict[str, list[str]]
    platforms: list[Platform]


_TABLE = msgspec.toml.decode((files(__package__) / "platforms.toml").read_bytes(), type=_Table)

FIELDS = _TABLE.columns
"""Each field, with the names that any file may give its column."""
PLATFORMS = {platform.name: platform for platform in _TABLE.platforms}
NO_PLATFORM = Platform("", [])


class Names:
    """A header's names, to be looked up as loosely as people write them."""

    def __init__(self, names: Iterable[str]) -> None:
        self.all = list(names)
        self._folded = {fold(name): name for name in reversed(self.all)}

    def find(self, wanted: Sequence[str]) -> list[str]:
        """The columns that have these names, in the order asked for."""
        found: list[str] = []
        for name in wanted:
            if "*" in name:
                found += filter(_pattern(name).fullmatch, self.all)
            elif fold(name) in self._folded:
                found.append(self._folded[fold(name)])
        return list(dict.fromkeys(found))

    def platform(self) -> Platform:
        for platform in PLATFORMS.values():
            if any(all(self.find([name]) for name in signs) for signs in platform.signs):
                return platform
        return NO_PLATFORM


def fold(name: str) -> str:
    """ "Body (HTML)" and "body_html" are one name, and so are Google's "g:id" and "ID"."""
    # A row that is tried as the header may hold a whole description.
    return _fold(name[:300])


@lru_cache(maxsize=10_000)
def _fold(name: str) -> str:
    return _NOT_ALPHANUMERIC.sub("", name.strip().casefold())


@lru_cache
def _pattern(name: str) -> re.Pattern[str]:
    return re.compile(re.escape(name).replace(r"\*", ".{0,200}"), re.IGNORECASE)
