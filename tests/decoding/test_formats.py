"""What Avro, Protobuf and Debezium records hold besides a plain listing."""

import base64
import io
import json
from contextlib import suppress
from decimal import Decimal

import fastavro
import pytest

from listing_tagger.events import Listing
from listing_tagger.serving.decoding import (
    Decoder,
    DecodingSettings,
    Deleted,
    Reason,
    RegistryUnavailable,
    Unusable,
)
from listing_tagger.serving.decoding.avro import MAX_VALUES
from tests.support.registry import StandInRegistry

PROTO = """
syntax = "proto3";
package shop;
import "google/protobuf/any.proto";
import "google/protobuf/struct.proto";
import "google/protobuf/timestamp.proto";
import "google/protobuf/wrappers.proto";
import "google/type/decimal.proto";
import "google/type/money.proto";
import "confluent/type/decimal.proto";
message Listing {
  enum Country { UNKNOWN = 0; DE = 1; }
  string id = 1;
  string title = 2;
  google.type.Money money = 3;
  google.type.Decimal decimal = 4;
  confluent.type.Decimal scaled = 5;
  float single = 6;
  google.protobuf.DoubleValue wrapped = 7;
  map<string, double> by_market = 8;
  google.protobuf.Struct more = 9;
  google.protobuf.Any extra = 10;
  google.protobuf.Timestamp expires = 11;
  repeated string description = 12;
  Country country = 13;
}
"""
DOUBLE = bytes.fromhex("7b14ae47e1fa2340")  # 9.99


@pytest.fixture
def registry():
    with StandInRegistry() as registry:
        yield registry


def decoder_for(registry, *fields):
    return Decoder(Listing, DecodingSettings(field=fields, schema_registry_url=registry.url))


def frame(schema):
    return b"\0" + schema["id"].to_bytes(4)


def field(number, content):
    """A Protobuf field that holds text or a message."""
    return bytes([number << 3 | 2, len(content)]) + content


def protobuf_record(registry, content, source=PROTO):
    """From a registry that gives only a schema's source."""
    registry.sources["listings"] = source
    schema = registry.register("listings", {"schemaType": "PROTOBUF", "schema": source})
    return frame(schema) + b"\0" + field(1, b"7") + content


def avro_record(registry, **fields):
    """Each field is its type and its value."""
    fields = {"id": ("long", 7), "title": ("string", "Mug")} | fields
    types = [{"name": name, "type": kind} for name, (kind, _) in fields.items()]
    schema, payload = {"type": "record", "name": "Listing", "fields": types}, io.BytesIO()
    fastavro.schemaless_writer(
        payload, schema, {name: value for name, (_, value) in fields.items()}
    )
    return frame(registry.register("listings", {"schema": json.dumps(schema)})) + payload.getvalue()


@pytest.mark.parametrize(
    ("path", "content", "currency"),
    [
        ("money", field(3, field(1, b"EUR") + bytes.fromhex("1009 1880e788d803")), "EUR"),
        ("decimal", field(4, field(1, b"9.99")), None),
        ("scaled", field(5, field(1, (999).to_bytes(2)) + b"\x18\x02"), None),
        ("single", bytes.fromhex("35 0ad71f41"), None),
        ("wrapped", field(7, b"\x09" + DOUBLE), None),
        ("by_market.de", field(8, field(1, b"de") + b"\x11" + DOUBLE), None),
        ("more.cost", field(9, field(1, field(1, b"cost") + field(2, b"\x11" + DOUBLE))), None),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_protobuf_price_is_read_in_each_usual_type(registry, path, content, currency):
    record = protobuf_record(registry, field(2, b"Mug") + content)
    listing = decoder_for(registry, f"price={path}").decode(record)
    assert listing == Listing("7", "Mug", price=9.99, currency=currency)


def test_protobuf_fields_that_are_empty_or_unread_cost_nothing(registry):
    unknown_type = field(10, field(1, b"example/shop.Unknown") + field(2, b"\x08\x01"))
    far_future = field(11, bytes.fromhex("08 ffffffffffffffff7f"))
    read = field(12, b"Tall") + field(12, b"Blue") + b"\x68\x01"
    listing = decoder_for(registry).decode(
        protobuf_record(registry, unknown_type + far_future + read)
    )
    assert listing == Listing("7", "", "Tall\nBlue", country="DE")


def test_a_protobuf_field_of_the_wrong_kind_is_counted(registry):
    record = protobuf_record(registry, field(11, b"\x08\x01"))
    decoder = decoder_for(registry, "brand=expires", "price=expires")
    assert decoder.decode(record) == Listing("7", "")
    assert decoder.take_unread() == {"brand": 1, "price": 1}


def test_a_schema_that_does_not_compile_is_named(registry):
    with pytest.raises(Unusable, match="unknown_schema: schema 1 cannot be read"):
        decoder_for(registry).decode(protobuf_record(registry, b"", "message Listing {"))


def test_avro_fields_that_python_cannot_hold_cost_nothing(registry):
    decimal = {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 3}
    record = avro_record(
        registry,
        price=(decimal, Decimal("1.299")),
        weight=(decimal, b"\x7f" * 1_000_000),
        expires=({"type": "long", "logicalType": "timestamp-millis"}, 2**63 - 1),
        until=({"type": "int", "logicalType": "date"}, 2**31 - 1),
    )
    assert decoder_for(registry).decode(record) == Listing("7", "Mug", price=1.299)


def test_an_avro_schema_may_name_others(registry):
    def record(name, **types):
        fields = [{"name": field, "type": kind} for field, kind in types.items()]
        return json.dumps({"type": "record", "name": name, "fields": fields})

    def register(name, needs, **types):
        references = [
            {"name": s["subject"], "subject": s["subject"], "version": s["id"]} for s in needs
        ]
        return registry.register(name, {"schema": record(name, **types), "references": references})

    money = register("shop.Money", [], amount="int")
    offer = register("shop.Offer", [money], cost="shop.Money")
    top = register("shop.Listing", [offer, money], id="int", title="string", offer="shop.Offer")
    listing = decoder_for(registry, "price=offer.cost").decode(frame(top) + b"\x0e\x06Mug\x12")
    assert listing == Listing("7", "Mug", price=9)


def test_an_avro_record_of_countless_values_is_refused(registry):
    record = avro_record(registry, views=({"type": "array", "items": "int"}, [0] * MAX_VALUES))
    with pytest.raises(Unusable, match=Reason.TOO_LARGE):
        decoder_for(registry).decode(record)


def test_an_unknown_schema_is_asked_for_once_and_again_later(registry, monkeypatch):
    decoder, record = decoder_for(registry), b"\0\0\0\0\1\x0e\x06Mug"
    for _ in range(50):
        with pytest.raises(Unusable, match=Reason.UNKNOWN_SCHEMA):
            decoder.decode(record)
    assert registry.requests == 1
    assert avro_record(registry) == record
    monkeypatch.setattr("time.monotonic", lambda: 1e12)
    assert decoder.decode(record) == Listing("7", "Mug")


def test_a_batch_of_unknown_schemas_ends_under_a_rate_limit(registry, monkeypatch):
    decoder, attempts = decoder_for(registry), 0
    monkeypatch.setattr("time.monotonic", lambda: attempts * 20.0)

    def read_batch():
        allowed = registry.requests + 2
        for schema_id in range(1, 11):
            registry.fault = (429, {}) if registry.requests >= allowed else None
            with suppress(Unusable):
                decoder.decode(b"\0" + schema_id.to_bytes(4) + b"?")

    for attempts in range(1, 10):  # noqa: B007
        with suppress(RegistryUnavailable):
            read_batch()
            break
    assert attempts == 5


ROW = {"id": 7, "title": "Mug"}
ENVELOPE = {"before": ROW, "after": None, "source": {"table": "listings"}, "op": "d"}


@pytest.mark.parametrize(
    "event",
    [
        ENVELOPE,
        {"schema": {}, "payload": ENVELOPE},
        ROW | {"__deleted": "true"},
        {"schema": {}, "payload": ROW | {"__deleted": "true"}},
    ],
)
@pytest.mark.parametrize("fields", [(), ("id=after.id", "title=after.title")])
def test_a_debezium_delete_is_known_in_each_form(event, fields):
    with pytest.raises(Deleted):
        Decoder(Listing, DecodingSettings(field=fields)).decode(json.dumps(event).encode())


def test_a_debezium_row_that_is_not_deleted_is_a_listing():
    price = {"scale": 2, "value": base64.b64encode((1250).to_bytes(2)).decode()}
    record = json.dumps(ROW | {"__deleted": "false", "op": "d", "price": price}).encode()
    assert Decoder(Listing).decode(record) == Listing("7", "Mug", price=12.5)
