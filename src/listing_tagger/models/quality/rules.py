"""A marketplace's rules for titles."""

from pathlib import Path

import msgspec


class TitleRules(msgspec.Struct, forbid_unknown_fields=True):
    max_length: int = 150

    @classmethod
    def load(cls, path: Path | None) -> "TitleRules":
        return msgspec.toml.decode(path.read_bytes(), type=cls) if path else cls()
