"""The formats that tags are written in."""

from collections.abc import Iterator
from typing import Any, Protocol

from listing_tagger.catalogues.reader import Row
from listing_tagger.events import Listing
from listing_tagger.serving.tagger import Tagger


class Writer(Protocol):
    def render(self, tagger: Tagger, listings: list[Listing]) -> list[Any]:
        """Tags, on any thread, so that little is left for the one that writes."""

    def write(self, rows: list[Row], rendered: Iterator[Any]) -> None:
        """`rendered` has an item for each row that has a listing."""

    def close(self) -> None: ...
