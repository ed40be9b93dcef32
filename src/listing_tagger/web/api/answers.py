"""From the body of a request to the body of its answer."""

import asyncio
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import msgspec

from listing_tagger.events import MAX_ID_LENGTH, MAX_TITLE_LENGTH, Listing
from listing_tagger.serving.decoding import FieldReader, Unusable
from listing_tagger.serving.decoding.decoder import parse_json
from listing_tagger.serving.decoding.failures import check_nesting
from listing_tagger.web.access import Refusal

MAX_LISTINGS = 5_000

Tag = Callable[[Sequence[Listing]], list[Any]]
"""Gives a result for each listing, ready to be encoded."""

_reader = FieldReader(Listing, derive_ids=True)
_EXAMPLE = '{"title": "Optical Mouse"}'
_REMEDIES = {
    "id": f"Give id as text of at most {MAX_ID_LENGTH:,} characters, or leave it out.",
    "title": f"Give title as text of at most {MAX_TITLE_LENGTH:,} characters.",
}


class Failure(msgspec.Struct):
    """Stands in a list of results for a listing that cannot be used."""

    id: str | None
    error: str


class Asked(NamedTuple):
    listings: list[Listing]
    places: list[Failure | None] | None = None
    """For a list: None at the place of each listing."""

    def answer(self, results: list[Any]) -> bytes:
        if self.places is None:
            return msgspec.json.encode(results[0])
        tagged = iter(results)
        return msgspec.json.encode([failure or next(tagged) for failure in self.places])


def read_request(body: bytes) -> Asked:
    value = read_json(body)
    if not isinstance(value, list):
        return Asked([read_listing(value)])
    if len(value) > MAX_LISTINGS:
        raise Refusal(
            422, f"The list has {len(value):,} listings. Send at most {MAX_LISTINGS:,} at a time."
        )
    listings, places = [], list[Failure | None]()
    for item in value:
        try:
            listings.append(read_listing(item))
            places.append(None)
        except Refusal as refusal:
            places.append(Failure(_id_of(item), str(refusal)))
    return Asked(listings, places)


def read_json(body: bytes) -> Any:
    try:
        check_nesting(body)
        return parse_json(body)
    except (ValueError, Unusable) as error:
        raise Refusal(
            400, f"Cannot read the body: {error}. Send JSON such as {_EXAMPLE}."
        ) from None


def read_listing(value: Any) -> Listing:
    if not isinstance(value, dict):
        raise Refusal(422, f"A listing is a JSON object, such as {_EXAMPLE}.")
    try:
        return _reader.read(value)
    except ValueError as error:
        # No other field can cost a listing.
        field = "id" if str(error).startswith("id ") else "title"
        raise Refusal(422, f"Cannot use the listing: {error}. {_REMEDIES[field]}", field) from None


def _id_of(item: Any) -> str | None:
    try:
        return FieldReader(Listing).make(item.get("id"), "").id
    except (ValueError, AttributeError):
        return None


class Batcher:
    """Tags together the requests that arrive in one turn of the event loop, and waits for none.

    Most of the cost of one listing is the call itself, which a batch shares.
    """

    def __init__(self, tag: Tag) -> None:
        self._tag = tag
        self._waiting: list[tuple[list[Listing], asyncio.Future[list[Any]]]] = []

    def tag(self, listings: list[Listing]) -> asyncio.Future[list[Any]]:
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._flush)
        self._waiting.append((listings, future := loop.create_future()))
        return future

    def _flush(self) -> None:
        waiting, self._waiting = self._waiting, []
        self._settle([request for request in waiting if not request[1].cancelled()])

    def _settle(self, requests: list[tuple[list[Listing], asyncio.Future[list[Any]]]]) -> None:
        try:
            results = self._tag([listing for listings, _ in requests for listing in listings])
        except Exception as error:
            if len(requests) == 1:
                return requests[0][1].set_exception(error)
            # One request's fault must not fail its neighbours.
            for request in requests:
                self._settle([request])
            return None
        start = 0
        for listings, future in requests:
            future.set_result(results[start : start + len(listings)])
            start += len(listings)
        return None
