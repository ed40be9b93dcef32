"""What a saved version says about itself."""

import mmap
from datetime import datetime
from pathlib import Path
from typing import Any

import xxhash
from msgspec import Struct

from listing_tagger.lifecycle.store.spans import Span


class Lineage(Struct):
    """Where a retrained version came from."""

    parent: str
    origin: str | None
    """The version whose rows the gate trusts. A refused candidate has none: whoever promotes it
    by hand vouches for its rows."""
    labels: list[Span]
    """The label events that it has learned from."""
    from_files: str | None = None
    """The version that `train` made, from which it descends."""


class Manifest(Struct):
    format: int
    """The format that the version's files were written in."""
    release: str
    """The release of listing-tagger that wrote it."""
    version: str
    created: datetime
    recipe: dict[str, Any]
    rows: int
    paths: int
    scores: dict[str, float]
    """Measured on held-out rows."""
    checksums: dict[str, str]
    lineage: Lineage | None = None
    unlabelled: int = 0
    """How many listings without labels it learned from, and keeps for retraining."""
    notes: list[str] = []
    """What the scores do not show, such as why every listing needs review."""

    @property
    def origin(self) -> str:
        return (self.lineage.origin if self.lineage else None) or self.version

    @property
    def from_files(self) -> str:
        return (self.lineage.from_files if self.lineage else None) or self.origin

    @property
    def labels(self) -> list[Span]:
        return self.lineage.labels if self.lineage else []


def checksum(path: Path) -> str:
    """Detects damage, not forgery. It reads at the speed of memory, and without the GIL."""
    digest = xxhash.xxh3_128()
    if path.stat().st_size:
        with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as pages:
            digest.update(pages)
    return f"xxh3-128:{digest.hexdigest()}"
