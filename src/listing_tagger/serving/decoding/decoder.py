import json
from typing import Any, Generic, TypeVar

import msgspec

from listing_tagger.errors import needs_extra
from listing_tagger.events import Listing
from listing_tagger.serving.decoding.failures import Reason, Unusable
from listing_tagger.serving.decoding.limits import check_nesting, check_size, is_flat_object
from listing_tagger.serving.decoding.mapping import FieldMapping
from listing_tagger.serving.decoding.settings import DecodingSettings

Event = TypeVar("Event", bound=Listing)

# Schema Registry's serialisers write a zero byte and a four-byte schema id before the payload.
FRAME_SIZE = 5


class Decoder(Generic[Event]):
    """Reads records as `kind`, which is Listing or Label."""

    def __init__(self, kind: type[Event], settings: DecodingSettings | None = None) -> None:
        settings = settings or DecodingSettings()
        self._kind = kind
        self._mapping = FieldMapping(settings.field) if settings.field else None
        # Not strict, so that a price may be written "9.50".
        self._parse = msgspec.json.Decoder(kind, strict=False).decode
        self._registry = None
        if settings.schema_registry_url:
            with needs_extra("registry", "Reading from a Schema Registry"):
                from listing_tagger.serving.decoding.registry import Registry
            self._registry = Registry(settings)

    def decode(self, record: bytes) -> Event:
        """Raises Unusable if the record holds no event, and RegistryUnavailable to be retried."""
        if not self._mapping and is_flat_object(record):
            try:
                return self._parse(record)
            except ValueError:
                pass  # The full route either copes or says why not.
        check_size(record)
        try:
            if len(record) > FRAME_SIZE and record[0] == 0:
                return self._from_frame(record)
            return self._from_json(record)
        except msgspec.ValidationError as error:
            raise Unusable(Reason.INVALID_FIELD, str(error)) from None
        except ValueError as error:
            raise Unusable(Reason.MALFORMED, str(error)) from None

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
        try:
            return self._from_standard_json(text)
        except msgspec.ValidationError:
            raise
        except msgspec.DecodeError:
            # Python producers write NaN, and Windows ones a byte-order mark. Encoding again
            # turns NaN into null, and still refuses a lone surrogate.
            standard = msgspec.json.encode(json.loads(text.decode("utf-8-sig")))
            return self._from_standard_json(standard)

    def _from_standard_json(self, text: bytes) -> Event:
        return self._from_fields(msgspec.json.decode(text)) if self._mapping else self._parse(text)

    def _from_fields(self, event: Any) -> Event:
        fields = self._mapping.apply(event) if self._mapping else event
        return msgspec.convert(fields, self._kind, strict=False)
