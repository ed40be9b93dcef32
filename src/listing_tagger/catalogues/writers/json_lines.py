"""Tags as one line of JSON for each row."""

from collections.abc import Iterator
from typing import Any, BinaryIO

import msgspec

from listing_tagger.catalogues.reader import Row
from listing_tagger.events import Listing, Result
from listing_tagger.serving.tagger import Tagger


class JsonLinesWriter:
    def __init__(self, stream: BinaryIO) -> None:
        self.stream = stream

    @staticmethod
    def render(tagger: Tagger, listings: list[Listing]) -> list[Result]:
        categories, qualities, _ = tagger.tag_as_json(listings)
        events: Any = map(msgspec.Raw, categories), map(msgspec.Raw, qualities)
        return list(map(Result, [listing.id for listing in listings], *events))

    def write(self, rows: list[Row], rendered: Iterator[Result]) -> None:
        lines = [
            next(rendered) if row.listing else {"id": row.id, "error": row.error} for row in rows
        ]
        self.stream.write(msgspec.json.Encoder().encode_lines(lines))

    def close(self) -> None:
        pass
