import random

from confluent_kafka import Message

from listing_tagger.streams.replay import history as history_module
from listing_tagger.streams.replay.history import History
from listing_tagger.streams.replay.ranges import resolve
from tests.support.streams import listing, produce


def test_superseded_records_match_a_plain_count_across_many_files(kafka, monkeypatch):
    monkeypatch.setattr(history_module, "ENTRIES_PER_FILE", 100)
    ids = random.Random(0).choices(range(300), k=600)
    sent = produce(kafka, [listing(listing_id) for listing_id in ids])
    places = [(record.partition, record.offset) for record in sent]
    latest = set(dict(zip(ids, places, strict=True)).values())

    with History(kafka, kafka.listings_topic, {}, Message.key) as history:
        assert sum(map(len, history.read())) == 600
        superseded = history.superseded(resolve(kafka, None, None, False))
        assert history.latest() == latest

    assert {place for place in places if not superseded.holds(*place)} == latest
    assert superseded.size() == 600 - len(latest)
