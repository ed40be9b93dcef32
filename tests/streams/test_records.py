"""What a worker makes of each kind of record."""

import json

import msgspec
import pytest
from confluent_kafka.admin import NewTopic
from kafka.partitioner import murmur2

from listing_tagger import Listing
from listing_tagger.serving.decoding import DecodingSettings, Unusable
from listing_tagger.serving.tagger import Tagger
from listing_tagger.streams.dead_letters import dead_letter
from listing_tagger.streams.kafka.clients import connect, make_producer
from listing_tagger.streams.kafka.scan import scan
from listing_tagger.streams.kafka.topics import ensure_topics
from tests.support.registry import StandInRegistry
from tests.support.streams import (
    await_records,
    events,
    fresh_settings,
    listing,
    produce,
    read_committed,
    wait_until,
)

UNUSABLE = {
    "plain-text": (b"just some words", "malformed"),
    "empty": (b"", "malformed"),
    "not-utf8": (b'{"id": "x", "title": "\xff\xfe"}', "malformed"),
    "lone-surrogate": (b'{"id": "x", "title": "a \\ud800 b"}', "malformed"),
    "no-title": (b'{"id": "x"}', "invalid_field"),
    "an-array": (b"[1, 2]", "invalid_field"),
    "long-title": (listing("x", "a" * 6_000)["value"], "invalid_field"),
    "deep": (b'{"id": "x", "title": "t", "x": ' + b"[" * 100_000, "too_deep"),
}
ODD_BUT_USABLE = [
    b'{"id": "nul", "title": "steel\\u0000kettle"}',
    b'{"id": "nan", "title": "steel kettle", "price": NaN}',
    b'{"id": "blank", "title": ""}',
    json.dumps({"id": "tags", "title": "kettle", "description": "<a " * 60_000}).encode(),
    json.dumps({"id": "long", "title": "kettle", "description": "<p " * 300_000}).encode(),
]


def facts(record):
    ours = [(name, fact) for name, fact in record.headers if name.startswith("dead-letter.")]
    return {name.removeprefix("dead-letter."): fact.decode() for name, fact in ours}


def test_bad_records_become_dead_letters_and_change_no_neighbour(kafka, worker, tagger):
    titles = [f"Wireless optical mouse {number} dpi" for number in range(len(UNUSABLE))]
    records = [{"value": value, "partition": 0} for value in ODD_BUT_USABLE]
    for title, (name, (value, _)) in zip(titles, UNUSABLE.items(), strict=True):
        records.append({"key": name.encode(), "value": value, "partition": 0})
        records.append(listing(title, title, partition=0))
    sent = dict(zip((r.get("key") for r in records), produce(kafka, records), strict=True))

    with worker(kafka) as endpoints:
        tagged = await_records(kafka, kafka.category_topic, len(titles) + len(ODD_BUT_USABLE))
        wait_until(lambda: endpoints.metric("unread_fields_total") == 1)

    by_id = {event["id"]: event for event in events(tagged)}
    assert by_id.keys() == {*titles, "nul", "nan", "blank", "tags", "long"}
    for result in tagger.tag([Listing(id=title, title=title) for title in titles]):
        del by_id[result.id]["source"]
        assert by_id[result.id] == json.loads(msgspec.json.encode(result.category))
    letters = read_committed(kafka, kafka.dead_letter_topic)
    assert {r.key.decode(): (r.value, facts(r)["reason"]) for r in letters} == UNUSABLE
    for letter in letters:
        assert facts(letter)["topic"] == kafka.listings_topic
        assert int(facts(letter)["offset"]) == sent[letter.key].offset


def test_outputs_keep_the_key_or_take_the_id_and_partition_as_java_does(kafka, worker):
    records = [listing(number, key=f"key-{number}".encode()) for number in range(20)]
    produce(kafka, [*records, listing(77, key=None)])

    with worker(kafka):
        tagged = await_records(kafka, kafka.quality_topic, 21)

    assert {record.key for record in tagged} == {b"77", *(record["key"] for record in records)}
    assert all(r.partition == (murmur2(r.key) & 0x7FFFFFFF) % kafka.partitions for r in tagged)


def test_a_tombstone_reaches_both_topics_in_its_place(kafka, worker):
    deletion = {"key": b"A", "value": None}
    from_debezium = {"key": b"A", "value": b'{"before": {"id": "A"}, "after": null, "op": "d"}'}
    produce(kafka, [listing("A"), deletion, listing("A"), from_debezium])
    keyless = make_producer(kafka)  # kafka-python will not send one.
    keyless.produce(kafka.listings_topic)
    keyless.flush()

    with worker(kafka):
        [letter] = await_records(kafka, kafka.dead_letter_topic, 1)
        for topic in (kafka.category_topic, kafka.quality_topic):
            deleted = [record.value is None for record in await_records(kafka, topic, 4)]
            assert deleted == [False, True, False, True]

    assert (letter.value, facts(letter)["reason"]) == (None, "no_key")


def test_headers_are_forwarded_as_they_are(kafka, worker):
    headers = {
        b"none": None,
        b"odd": [("null", None), ("binary", b"\xff\x00"), ("twice", b"1"), ("twice", b"2")],
    }
    ensure_topics(kafka, kafka.listings_topic)
    producer = make_producer(kafka)  # kafka-python will not send a null header.
    for key, given in headers.items():
        producer.produce(kafka.listings_topic, listing(1)["value"], key, headers=given)
        producer.produce(kafka.listings_topic, None, key, headers=given)
    producer.flush()

    with worker(kafka):
        for topic in (kafka.category_topic, kafka.quality_topic):
            for record in await_records(kafka, topic, 4):
                assert list(record.headers) == (headers[record.key] or [])


def test_a_header_name_that_is_not_utf8_does_not_stop_its_listing(kafka, worker):
    class Latin1Name(str):
        def encode(self, *_):
            return b"caf\xe9"

    headers = [(Latin1Name("café"), b"1")]
    listings = [listing(number, headers=headers) for number in range(100)]
    produce(kafka, [*listings, {"value": b"junk", "headers": headers}])

    with worker(kafka):
        tagged = await_records(kafka, kafka.category_topic, 100)
        [letter] = await_records(kafka, kafka.dead_letter_topic, 1)

    assert (len(tagged), letter.value) == (100, b"junk")
    assert not any(record.headers for record in tagged)


def test_json_behind_a_schema_registry_prefix_is_tagged(kafka, worker):
    produce(kafka, [{"value": b"\x00\x00\x00\x00\x07" + listing("A")["value"]}])

    with worker(kafka):
        assert await_records(kafka, kafka.category_topic, 1)[0].key == b"A"


def test_an_unreachable_registry_is_waited_for(kafka, worker, caplog):
    with StandInRegistry() as registry:
        registry.register("listings", {"schema": '{"type": "object"}', "schemaType": "JSON"})
        registry.fault = 503, {"error_code": 503, "message": "Unavailable"}
        produce(kafka, [{"value": b"\x00\x00\x00\x00\x01" + listing("A")["value"]}])

        with worker(kafka, decoding=DecodingSettings(schema_registry_url=registry.url)):
            wait_until(lambda: "Going back to the last commit" in caplog.text)
            registry.fault = None
            assert len(await_records(kafka, kafka.category_topic, 1)) == 1

    assert read_committed(kafka, kafka.dead_letter_topic) == []


def test_records_too_large_for_their_topics_are_recorded_and_the_stream_goes_on(broker, worker):
    kafka, limit = fresh_settings(broker, partitions=1), 20_000
    small = [kafka.dead_letter_topic, kafka.quality_topic]
    admin = connect(kafka)
    topics = [NewTopic(name, 1, config={"max.message.bytes": str(limit)}) for name in small]
    for created in admin.create_topics(topics).values():
        created.result()
    junk = {"key": b"junk", "value": b"0123456789" * 10_000}
    heavy = listing("heavy", headers=[("trace", b"x" * limit)])
    produce(kafka, [junk, heavy, *(listing(number) for number in range(500))])

    with worker(kafka):
        await_records(kafka, kafka.quality_topic, 500)

    cut, stripped = read_committed(kafka, kafka.dead_letter_topic)
    assert limit * 0.9 < len(cut.value) < limit and junk["value"].startswith(cut.value)
    assert facts(cut).items() >= {"offset": "0", "truncated": "true"}.items()
    assert facts(stripped).items() >= {"offset": "1", "reason": "too_large"}.items()
    assert len(read_committed(kafka, kafka.category_topic)) == 500


def test_a_dead_letter_with_a_huge_key_still_fits(kafka):
    produce(kafka, [{"key": b"k" * 50_000, "value": b"v" * 50_000}])
    [message] = scan(kafka, kafka.listings_topic)

    _, key, value, headers = dead_letter(
        "dead", message, Unusable("malformed", "why"), max_bytes=4_000
    )

    assert len(key) + len(value) + sum(len(n) + len(v) for n, v in headers) < 4_000


def test_a_full_producer_queue_is_waited_on(broker, worker):
    kafka = fresh_settings(broker, kafka_option=("producer.queue.buffering.max.messages=50",))
    produce(kafka, [listing(number) for number in range(300)])

    with worker(kafka):
        assert len(await_records(kafka, kafka.category_topic, 300)) == 300


@pytest.fixture
def fail_on(monkeypatch):
    def make_fail(word):
        tag_as_json = Tagger.tag_as_json

        def failing(self, listings, sources=None):
            if any(word in listing.title for listing in listings):
                raise IndexError("a fault in the model")
            return tag_as_json(self, listings, sources)

        monkeypatch.setattr(Tagger, "tag_as_json", failing)

    return make_fail


def test_a_listing_that_breaks_the_tagger_is_the_only_one_lost(kafka, worker, fail_on):
    fail_on("poison")
    produce(kafka, [listing(n, "poison" if n == 13 else "Mouse", key=b"K") for n in range(40)])

    with worker(kafka) as endpoints:
        wait_until(lambda: endpoints.metric("listings_total") == 39)

    ids = [int(event["id"]) for event in events(read_committed(kafka, kafka.category_topic))]
    [letter] = read_committed(kafka, kafka.dead_letter_topic)
    assert ids == [number for number in range(40) if number != 13]
    assert (facts(letter)["reason"], facts(letter)["offset"]) == ("tagging_failed", "13")


def test_a_tagger_that_fails_on_everything_makes_no_dead_letters(kafka, worker, fail_on):
    with pytest.raises(IndexError), worker(kafka) as endpoints:
        wait_until(lambda: endpoints.status("/readyz") == 200)
        fail_on("")
        produce(kafka, [listing("A")])
        wait_until(lambda: endpoints.status("/readyz") is None)

    assert read_committed(kafka, kafka.dead_letter_topic) == []
