"""Loose values as a listing or a label, by the same rules for Kafka, files and Python."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any, Generic, TypeVar

import xxhash

from listing_tagger.events import (
    MAX_CODE_LENGTH,
    MAX_DESCRIPTION_LENGTH,
    MAX_ID_LENGTH,
    MAX_TITLE_LENGTH,
    Label,
    Listing,
    too_long,
)
from listing_tagger.serving.decoding import cells
from listing_tagger.serving.decoding.categories import CategoryReader
from listing_tagger.serving.decoding.prices import PriceReader

Event = TypeVar("Event", bound=Listing)

OPTIONAL_FIELDS = ("description", "brand", "seller_category", "price", "currency", "country")


# What joins the parts of a text that comes as a list.
_JOINERS = {"description": "\n", "brand": ", ", "seller_category": " > "}


class FieldReader(Generic[Event]):
    """Makes a Listing or a Label. An optional field that makes no sense is left out and counted."""

    def __init__(
        self,
        kind: type[Event],
        prices: PriceReader | None = None,
        categories: CategoryReader | None = None,
        *,
        derive_ids: bool = False,
    ) -> None:
        self.kind = kind
        self.prices = prices or PriceReader()
        self.categories = categories or CategoryReader()
        self.derive_ids = derive_ids
        self.unread: Counter[str] = Counter()
        self.causes: dict[str, str] = {}
        """For each field, why it was first left unread."""

    def read(self, source: Any) -> Event:
        """From a mapping, or from an object's attributes. Raises ValueError as `make` does."""
        names = self.kind.__struct_fields__
        if isinstance(source, dict | Mapping):
            return self.make(*map(source.get, names))
        if isinstance(source, str | bytes) or not hasattr(source, "title"):
            raise ValueError(f"a listing has an id and a title; this is a {type(source).__name__}")
        return self.make(*(getattr(source, name, None) for name in names))

    def make(
        self,
        id: Any,
        title: Any,
        description: Any = None,
        brand: Any = None,
        seller_category: Any = None,
        price: Any = None,
        currency: Any = None,
        country: Any = None,
        category: Any = None,
        clarity: Any = None,
        conciseness: Any = None,
        audit: Any = None,
        group_id: Any = None,
        chosen: Any = None,
    ) -> Event:
        """Raises ValueError if the id, the title or a label's own field cannot be read."""
        id, title = cells.text(id, "id"), cells.text(title, "title")
        if title is None:
            raise ValueError("it has no title")
        if not id and not self.derive_ids:
            raise ValueError("it has no id")
        event = self.kind(id or "?", title)
        if isinstance(event, Label):
            event.category = self.categories.read(category)
            event.clarity = cells.grade(clarity, "clarity")
            event.conciseness = cells.grade(conciseness, "conciseness")
            event.audit = bool(cells.grade(audit, "audit"))
            event.group_id = self._code(group_id, "group_id", MAX_ID_LENGTH)
            event.chosen = bool(cells.grade(chosen, "chosen"))
        if description is not None:
            event.description = self._text(description, "description", MAX_DESCRIPTION_LENGTH)
        if brand is not None:
            event.brand = self._text(brand, "brand", MAX_TITLE_LENGTH)
        if seller_category is not None:
            event.seller_category = self._text(seller_category, "seller_category", MAX_TITLE_LENGTH)
        if price is not None:
            try:
                event.price, event.currency = self.prices.read(price)
            except ValueError as error:
                self.leave_unread("price", error)
        if currency is not None:
            event.currency = self._code(currency, "currency") or event.currency
        if country is not None:
            event.country = self._code(country, "country")
        if not id:
            event.id = derived_id(event)
        return event

    def listing_of_texts(self, texts: Iterable[Any]) -> Listing | None:
        """A shortcut past `make`, for values that, but for the price, are decoded text or None.

        It gives None wherever anything is out of the ordinary.
        """
        id, title, description, brand, seller_category, price, currency, country = texts
        if not (id and title) or title.isspace():
            return None
        try:
            amount, code = (None, None) if price == "" else self.prices.read(price)
            return Listing(
                id if id.isalnum() else cells.listing_id(id) or "",
                title,
                description or None,
                brand or None,
                seller_category or None,
                amount,
                (currency and currency.strip()) or code,
                (country and country.strip()) or None,
            )
        except ValueError:
            return None

    def leave_unread(self, field: str, error: ValueError) -> None:
        self.unread[field] += 1
        self.causes.setdefault(field, str(error))

    def describe_unread(self) -> list[str]:
        """A sentence for each field that was left unread."""
        return [
            f"{field} was left unread in {count:,} of the listings. The first: {self.causes[field]}"
            for field, count in self.unread.items()
        ]

    def _text(self, value: Any, field: str, limit: int) -> str | None:
        try:
            text = cells.text(value, field, _JOINERS.get(field))
            if text and len(text) > limit:
                raise too_long(field, text, limit)
        except ValueError as error:
            self.leave_unread(field, error)
            return None
        return text or None

    def _code(self, value: Any, field: str, limit: int = MAX_CODE_LENGTH) -> str | None:
        return (self._text(value, field, limit) or "").strip() or None


def derived_id(listing: Listing) -> str:
    """From the listing's content, so it survives sorting, filtering and a change of format.

    Users store these ids: the formula must never change.
    """
    texts = (listing.title, listing.description, listing.brand, listing.currency, listing.country)
    content = "\0".join([*((text or "").strip() for text in texts), repr(listing.price)])
    return xxhash.xxh3_128_hexdigest(content.encode())[:20]
