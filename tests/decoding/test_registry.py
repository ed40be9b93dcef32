"""Records come from confluent-kafka's own serialisers."""

import json
import logging
import random
from decimal import Decimal

import pytest
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroSerializer
from confluent_kafka.schema_registry.json_schema import JSONSerializer
from confluent_kafka.schema_registry.protobuf import ProtobufSerializer
from confluent_kafka.serialization import MessageField, SerializationContext
from google.protobuf import text_format
from google.protobuf.descriptor_pb2 import FileDescriptorProto
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message_factory import GetMessageClass

from listing_tagger.errors import UserError
from listing_tagger.events import Listing
from listing_tagger.serving.decoding import (
    Decoder,
    DecodingSettings,
    Reason,
    RegistryUnavailable,
    Unusable,
)
from tests.support import streams
from tests.support.registry import StandInRegistry

CONTEXT = SerializationContext("listings", MessageField.VALUE)
EVENT = {"id": 7, "title": "Мышь optical", "seller_category": "Mice", "offer": {"amount": 9.5}}
LISTING = Listing("7", "Мышь optical", seller_category="Mice", price=9.5)

MONEY = {"type": "bytes", "logicalType": "decimal", "precision": 9, "scale": 2}
AVRO_SCHEMA = {
    "type": "record",
    "name": "Listing",
    "fields": [
        {"name": "id", "type": "long"},
        {"name": "title", "type": "string"},
        {"name": "seller_category", "type": ["null", "string"]},
        {
            "name": "offer",
            "type": {"type": "record", "name": "O", "fields": [{"name": "amount", "type": MONEY}]},
        },
        {"name": "replaces", "type": ["null", "Listing"], "default": None},
    ],
}
# The listing is the second message of a file that imports another.
PROTO_FILES = (
    """name: "offer.proto" syntax: "proto3" package: "shop"
    message_type { name: "Offer" field { name: "amount" number: 1 type: TYPE_DOUBLE } }""",
    """name: "listing.proto" syntax: "proto3" package: "shop" dependency: "offer.proto"
    message_type { name: "Seller" field { name: "name" number: 2 type: TYPE_STRING } }
    message_type { name: "Listing"
        field { name: "id" number: 1 type: TYPE_INT64 }
        field { name: "title" number: 2 type: TYPE_STRING }
        field { name: "seller_category" number: 3 type: TYPE_STRING }
        field { name: "offer" number: 4 type: TYPE_MESSAGE type_name: ".shop.Offer" } }""",
)


def as_json(client):
    return JSONSerializer('{"type": "object"}', client)(EVENT, CONTEXT)


def as_avro(client):
    event = EVENT | {"offer": {"amount": Decimal("9.50")}}
    return AvroSerializer(client, json.dumps(AVRO_SCHEMA))(event | {"replaces": event}, CONTEXT)


def as_protobuf(client):
    pool = DescriptorPool()
    for file in PROTO_FILES:
        pool.Add(text_format.Parse(file, FileDescriptorProto()))
    message = GetMessageClass(pool.FindMessageTypeByName("shop.Listing"))
    return ProtobufSerializer(message, client)(message(**EVENT), CONTEXT)


@pytest.fixture
def registry():
    with StandInRegistry() as registry:
        yield registry


@pytest.fixture
def client(registry):
    return SchemaRegistryClient({"url": registry.url})


@pytest.fixture(params=[as_json, as_avro, as_protobuf])
def record(request, client):
    return request.param(client)


def decoder_for(url, *options):
    settings = DecodingSettings(
        field=("price=offer.amount",), schema_registry_url=url, schema_registry_option=options
    )
    return Decoder(Listing, settings)


def test_each_format_gives_the_listing_that_plain_json_gives(registry, record):
    decoder = decoder_for(registry.url)
    assert decoder.decode(record) == decoder.decode(json.dumps(EVENT).encode()) == LISTING


def test_a_schema_once_read_needs_no_registry(registry, record):
    decoder = decoder_for(registry.url)
    decoder.decode(record)
    registry.fault = (503, b"")
    assert decoder.decode(record) == LISTING


@pytest.mark.parametrize("schema_id", [99, 2**32 - 1])
def test_an_unknown_schema_id_is_the_records_fault(registry, record, schema_id):
    with pytest.raises(Unusable) as refusal:
        decoder_for(registry.url).decode(b"\0" + schema_id.to_bytes(4) + record[5:])
    assert refusal.value.reason == Reason.UNKNOWN_SCHEMA


@pytest.mark.parametrize(
    "fault", [(503, b""), (404, b"<h1>No route</h1>"), (200, b"<h1>Sign in</h1>"), (429, {})]
)
def test_a_failing_registry_is_not_the_records_fault(registry, record, fault):
    decoder = decoder_for(registry.url)
    registry.fault = fault
    with pytest.raises(RegistryUnavailable):
        decoder.decode(record)
    registry.fault = None
    assert decoder.decode(record) == LISTING


def test_a_stopped_registry_is_not_the_records_fault():
    with StandInRegistry() as registry:
        record = as_avro(SchemaRegistryClient({"url": registry.url}))
    with pytest.raises(RegistryUnavailable):
        decoder_for(registry.url).decode(record)


def test_a_login_is_sent_and_never_shown(registry, client, caplog):
    record = as_avro(client)
    registry.login = "reader:s3cret"
    caplog.set_level(logging.DEBUG)
    for decoder in (
        decoder_for(registry.url, "basic.auth.user.info=reader:s3cret", "timeout=30"),
        decoder_for(registry.url.replace("//", "//reader:s3cret@")),
    ):
        assert decoder.decode(record) == LISTING
    with pytest.raises(UserError, match="refused the login") as refusal:
        decoder_for(registry.url.replace("//", "//nobody:s3cret@")).decode(record)
    assert not isinstance(refusal.value, RegistryUnavailable)
    assert "s3cret" not in caplog.text + str(refusal.value)


@pytest.mark.parametrize("option", ["reader:s3cret", "no.such.setting=s3cret"])
def test_a_wrong_option_is_refused_without_its_value(registry, option):
    with pytest.raises(UserError, match="--schema-registry-option") as refusal:
        decoder_for(registry.url, option)
    assert "s3cret" not in str(refusal.value)


def test_damaged_payloads_give_a_listing_or_a_reason(registry, record):
    decoder, dice = decoder_for(registry.url), random.Random(0)
    refused = 0
    for _ in range(1_000):
        at = dice.randrange(5, len(record))
        damaged = record[:at] + dice.randbytes(dice.randrange(9)) + record[at + dice.randrange(9) :]
        try:
            assert decoder.decode(damaged).id
        except Unusable:
            refused += 1
    assert 0 < refused < 1_000


def test_endless_avro_nesting_is_refused(registry, client):
    frame = as_avro(client)[:5]
    # An id, an empty title, no category, a price, and then "another listing follows".
    level = b"\x02\x00\x00\x02\x01\x02"
    with pytest.raises(Unusable, match="Recursion"):
        decoder_for(registry.url).decode(frame + level * 300_000)


def test_a_worker_waits_for_the_registry_and_sets_aside_only_unknown_schemas(
    broker, sample_store, registry, client
):
    settings = streams.fresh_settings(broker, partitions=1)
    good = [serialise(client) for serialise in (as_json, as_avro, as_protobuf)]
    unknown = b"\0\0\0\0\x63" + good[1][5:]
    streams.produce(settings, [{"value": value} for value in (unknown, *good)])
    registry.fault = (503, b"")
    options = [
        "--models",
        sample_store,
        "--schema-registry-url",
        registry.url,
        *streams.cli_args(settings),
    ]
    with streams.command("run", *options):
        streams.wait_until(lambda: registry.failed_requests >= 3)
        assert not streams.read_committed(settings, settings.dead_letter_topic)
        registry.fault = None
        tagged = streams.events(streams.await_records(settings, settings.category_topic, 3))
    assert [(event["id"], event["source"]["offset"]) for event in tagged] == [
        ("7", 1),
        ("7", 2),
        ("7", 3),
    ]
    [dead] = streams.await_records(settings, settings.dead_letter_topic, 1)
    assert dead.value == unknown
