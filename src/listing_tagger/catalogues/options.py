"""What a user can say about a file that the reader cannot work out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

# After a field's name, it marks a choice of column that a version remembers from its training.
REMEMBERED = "?"


@dataclass(frozen=True, kw_only=True)
class FileOptions:
    column: list[str] = field(default_factory=list)
    """Where a field is, by column name or number: `title=Name`, `category=lvl1,lvl2`, `title=2`.
    `price=` leaves a field out. May be repeated."""
    level_separator: str | None = None
    """What divides a category's levels, such as `/` or `|`. By default, the column shows it."""
    category_separator: str | None = None
    """What divides several categories in one cell, such as `,` or `;`, or `none`."""
    header: bool | None = None
    """Whether the table has a header row. Matters only when columns are given by number."""
    encoding: str = "utf-8"
    """The encoding of a text file, such as cp1252 or utf-16."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark, for prices such as 1,299 that could be read either way."""
    sheet: str | None = None
    """The sheet of a workbook. By default, the one whose header reads most like a catalogue."""

    @classmethod
    def for_columns(cls, columns: Mapping[str, str | Sequence[str] | None] | None) -> Self:
        """From Python's form of --column: `{"title": "Name", "category": ["lvl1", "lvl2"]}`."""
        return cls(
            column=[
                f"{key}={source if isinstance(source, str | int) else ','.join(source or ())}"
                for key, source in (columns or {}).items()
            ]
        )

    def to_remember(self) -> dict[str, list[str]]:
        """What holds for a shop's later files too. An encoding or a sheet is one file's own."""
        # A later file may well have the ids or labels that this one was told to leave out.
        left_out = {"id", "category", "clarity", "conciseness", "audit", "chosen"}
        options = {
            "column": [c for c in self.column if c.strip().removesuffix("=") not in left_out],
            "level_separator": [self.level_separator] if self.level_separator else [],
            "category_separator": [self.category_separator] if self.category_separator else [],
        }
        return {name: values for name, values in options.items() if values}

    def remembering(self, saved: Mapping[str, list[str]]) -> Self:
        """With what `to_remember` gave as its defaults."""
        columns = [choice.replace("=", f"{REMEMBERED}=", 1) for choice in saved.get("column", [])]
        separators: dict[str, Any] = {
            name: getattr(self, name) or saved.get(name, [None])[0]
            for name in ("level_separator", "category_separator")
        }
        return replace(self, column=[*columns, *self.column], **separators)


DEFAULT_OPTIONS = FileOptions()
