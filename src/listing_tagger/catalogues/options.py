"""What a user can say about a file that the reader cannot work out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, Self


@dataclass(frozen=True, kw_only=True)
class FileOptions:
    column: list[str] = field(default_factory=list)
    """Where a field is, by column name or number: `title=Name`, `category=lvl1,lvl2`, `title=2`.
    `price=` leaves a field out. May be repeated."""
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


DEFAULT_OPTIONS = FileOptions()
