"""A record's bytes as a listing or a label."""

import dataclasses
import json
import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any, Generic

import msgspec

from listing_tagger.errors import UserError, needs_extra
from listing_tagger.events import Label, Listing
from listing_tagger.serving.decoding.failures import (
    FRAME_SIZE,
    Deleted,
    Reason,
    Unusable,
    check_nesting,
    check_size,
    is_flat_object,
)
from listing_tagger.serving.decoding.fields import Event, FieldReader

logger = logging.getLogger(__name__)

# Debezium adds this field to a row that it has taken out of its envelope.
_DELETED = b'"__deleted"'
_UNDERSCORE = ord("_")


@dataclasses.dataclass(frozen=True, kw_only=True)
class DecodingSettings:
    field: tuple[str, ...] = ()
    """Where a field is in your own events, such as title=product.names.0; repeatable."""

    # Either can hold a password, so both stay out of the repr.
    schema_registry_url: str | None = dataclasses.field(default=None, repr=False)
    """A Schema Registry, for Avro and Protobuf records."""
    schema_registry_option: tuple[str, ...] = dataclasses.field(default=(), repr=False)
    """A setting of its client, such as basic.auth.user.info=USER:PASSWORD; repeatable."""


class Decoder(Generic[Event]):
    """Reads records as `kind`, which is Listing or Label."""

    def __init__(self, kind: type[Event], settings: DecodingSettings | None = None) -> None:
        settings = settings or DecodingSettings()
        self._reader = FieldReader(kind)
        self._logged: set[str] = set()
        self._mapping = FieldMapping(settings.field) if settings.field else None
        # Not strict, so that a price may be written "9.50".
        self._parse = msgspec.json.Decoder(kind, strict=False).decode
        # A label's category may be written in more ways than msgspec knows.
        self._direct = kind is Listing and not self._mapping
        self._registry = None
        if settings.schema_registry_url:
            with needs_extra("registry", "Reading from a Schema Registry"):
                from listing_tagger.serving.decoding.registry import Registry
            self._registry = Registry(settings.schema_registry_url, settings.schema_registry_option)

    def decode(self, record: bytes) -> Event:
        """Raises Unusable or Deleted if the record holds no event, or RegistryUnavailable."""
        if self._direct and is_flat_object(record):
            try:
                # One byte is found many times faster than a word.
                if _UNDERSCORE not in record or record.find(_DELETED) < 0:
                    return self._parse(record)
            except ValueError:
                pass  # The full route either copes or says why not.
        check_size(record)
        try:
            if len(record) > FRAME_SIZE and record[0] == 0:
                return self._from_frame(record)
            return self._from_json(record)
        except (UnicodeError, json.JSONDecodeError) as error:
            raise Unusable(Reason.MALFORMED, str(error)) from None
        except ValueError as error:
            raise Unusable(Reason.INVALID_FIELD, str(error)) from None

    def take_unread(self) -> Counter[str]:
        """How often each optional field was left unread since the last call."""
        unread, self._reader.unread = self._reader.unread, Counter()
        for field in unread.keys() - self._logged:
            self._logged.add(field)
            cause = self._reader.causes[field]
            logger.warning("A listing is tagged without its %s, as others may be: %s", field, cause)
        return unread

    def _from_frame(self, record: bytes) -> Event:
        schema_id, payload = int.from_bytes(record[1:FRAME_SIZE]), record[FRAME_SIZE:]
        if self._registry and not self._registry.is_json(schema_id):
            return self._from_fields(self._registry.deserialise(schema_id, record))
        if self._registry or payload.lstrip().startswith(b"{"):
            return self._from_json(payload)
        raise Unusable(
            Reason.UNKNOWN_SCHEMA,
            f"the record names schema {schema_id} and is not JSON; give --schema-registry-url",
        )

    def _from_json(self, text: bytes) -> Event:
        check_nesting(text)
        if self._direct and _DELETED not in text:
            with suppress(ValueError):
                return self._parse(text)
        return self._from_fields(parse_json(text))

    def _from_fields(self, event: Any) -> Event:
        if not isinstance(event, dict | Mapping):
            raise ValueError("the record is not an object with an id and a title")
        if self._reader.kind is Listing and _is_delete(event):
            raise Deleted
        return self._reader.read(self._mapping.apply(event) if self._mapping else event)


class FieldMapping:
    """Finds our fields in events of another shape. One that no pair names keeps its own name."""

    def __init__(self, pairs: Sequence[str]) -> None:
        names = Label.__struct_fields__
        self._paths = {name: [name] for name in names}
        for pair in pairs:
            name, _, path = (part.strip() for part in pair.partition("="))
            if name not in names or not path:
                raise UserError(
                    f"Cannot use the field mapping {pair!r}. Write NAME=PATH, such as "
                    f"title=product.name, where NAME is one of {', '.join(names)}."
                )
            self._paths[name] = path.split(".")

    def apply(self, event: Any) -> dict[str, Any]:
        return {name: _follow(event, path) for name, path in self._paths.items()}


def _follow(value: Any, path: list[str]) -> Any:
    for step in path:
        if isinstance(value, dict | Mapping):
            value = value.get(step)
        elif isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        else:
            return None
    return value


def _is_delete(event: Mapping[str, Any]) -> bool:
    """Debezium's delete, in its envelope or flattened, with or without Connect's schema."""
    if isinstance(payload := event.get("payload"), dict) and "schema" in event:
        event = payload
    if event.get("op") == "d" and event.get("after") is None:
        return "before" in event or "source" in event
    return event.get("__deleted") in ("true", True)


def parse_json(text: bytes) -> Any:
    try:
        return msgspec.json.decode(text)
    except ValueError:
        # Producers write NaN, a byte-order mark, half an emoji or a number of any length. Each is
        # let through here, so that it counts only against the field that holds it.
        return json.loads(text.decode("utf-8-sig", "surrogateescape"), parse_int=str)
