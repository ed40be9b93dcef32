"""Reads Avro records with their writer's schema."""

import io
import json
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import fastavro
import msgspec
from confluent_kafka.schema_registry import Schema

from listing_tagger.serving.decoding.failures import FRAME_SIZE, Reason, Unusable
from listing_tagger.serving.decoding.prices import decimal_of

# A value can take one byte, and each takes time to read.
MAX_VALUES = 100_000

_DECIMAL = "listing-tagger-decimal"


def reader(schema: Schema, references: dict[str, Schema]) -> Callable[[bytes], Any]:
    """`references` are the schemas that it names, each after those that it needs."""
    named: dict[str, Any] = {}
    for each in (*references.values(), schema):
        definition = json.loads(each.schema_str or "", object_hook=_without_logical_type)
        parsed = fastavro.parse_schema(definition, named)

    def read(record: bytes) -> Any:
        payload = record[FRAME_SIZE:]
        stream = _CountedStream(payload) if len(payload) > MAX_VALUES else io.BytesIO(payload)
        fields = fastavro.schemaless_reader(
            stream, parsed, None, handle_unicode_errors="surrogateescape"
        )
        # Bytes become base64, as they do in JSON.
        return msgspec.to_builtins(fields, builtin_types=(Decimal,))

    return read


def _without_logical_type(definition: dict[str, Any]) -> dict[str, Any]:
    """No field of a listing is a date, and Python's dates end with the year 9999."""
    if definition.pop("logicalType", None) == "decimal":
        definition["logicalType"] = _DECIMAL
    return definition


def _decimal(unscaled: bytes, definition: Any, _: Any) -> Decimal | None:
    return decimal_of(unscaled, definition.get("scale", 0))


fastavro.read.LOGICAL_READERS |= {f"bytes-{_DECIMAL}": _decimal, f"fixed-{_DECIMAL}": _decimal}


class _CountedStream(io.BytesIO):
    reads = 0

    def read(self, size: int | None = -1, /) -> bytes:
        self.reads += 1
        if self.reads > MAX_VALUES:
            raise Unusable(Reason.TOO_LARGE, f"the record has over about {MAX_VALUES:,} values")
        return super().read(size)
