import json

from listing_tagger.serving.decoding import DecodingSettings, Unusable
from listing_tagger.streams.dead_letters import dead_letter
from listing_tagger.streams.kafka.publish import deliver
from listing_tagger.streams.kafka.scan import scan
from listing_tagger.streams.kafka.topics import ensure_topics
from listing_tagger.streams.replay import resend
from listing_tagger.streams.worker.service import Service
from tests.replay.support import age_out, recreate
from tests.support.streams import await_records, in_background, produce, read_committed


def own_shape(name, **sending):
    value = json.dumps({"id": name, "name": "Steel kettle"}).encode()
    return {"key": name.encode(), "value": value, "partition": 0} | sending


def bury(kafka, records, topic=None, max_bytes=1_000_000):
    """Sends records, and makes a dead letter of each."""
    topic = topic or kafka.listings_topic
    produce(kafka, records, topic)
    ensure_topics(kafka, kafka.dead_letter_topic)
    letters = [
        dead_letter(
            kafka.dead_letter_topic, message, Unusable("invalid_field", "no title"), max_bytes
        )
        for message in scan(kafka, topic)
    ]
    deliver(kafka, letters)


def test_dead_letters_are_listed_and_go_through_once_mended(kafka, sample_store, cli):
    junk = {"key": b"junk", "value": b"\xff\x1b[2J", "partition": 0}
    produce(kafka, [own_shape("A", headers=[("trace", b"1")]), junk])
    with in_background(Service(kafka, sample_store).run):
        await_records(kafka, kafka.dead_letter_topic, 2)

    listed = cli("dead-letters", "list")
    first, second = map(json.loads, listed.splitlines())
    assert (first["key"], first["reason"], first["source"]["offset"]) == ("A", "invalid_field", 0)
    assert second["value"] == "\\xff\x1b[2J" and "\x1b" not in listed

    assert "1 sent again" in cli("dead-letters", "resend", "--reason", "invalid_field")
    assert "0 sent again" in cli("dead-letters", "resend", "--reason", "invalid_field")
    mended = Service(kafka, sample_store, decoding=DecodingSettings(field=("title=name",)))
    with in_background(mended.run):
        [event] = await_records(kafka, kafka.category_topic, 1)
    assert (event.key, list(event.headers)) == (b"A", [("trace", b"1")])


def test_only_whole_records_of_unchanged_listings_are_sent(kafka, cli):
    records = [own_shape(name) for name in ("old", "gone", "same", "edited", "deleted", "twice")]
    records += [own_shape("twice", value=b"newer"), own_shape("huge", value=b"x" * 9_000)]
    bury(kafka, records, max_bytes=2_000)
    bury(kafka, [own_shape("label")], kafka.labels_topic)
    produce(kafka, [own_shape("edited"), own_shape("deleted", value=None)])
    age_out(kafka, before=2)

    printed = cli("dead-letters", "resend")

    sent = {r.key: r.value for r in read_committed(kafka, kafka.listings_topic) if r.offset >= 10}
    assert sent.keys() == {b"gone", b"same", b"twice"} and sent[b"twice"] == b"newer"
    assert "1 skipped: too old" in printed and "1 skipped: cut short" in printed
    assert "3 skipped: changed" in printed
    assert "1 sent again" in cli("dead-letters", "resend", "--labels")


def test_an_edit_that_slips_in_before_the_resend_stays_the_latest(kafka, cli, monkeypatch):
    bury(kafka, [own_shape("A")])
    edits, sending = [own_shape("A", value=b"the edit")], resend.sending

    def edit_then_send(settings):
        produce(kafka, [edits.pop()] if edits else [])
        return sending(settings)

    monkeypatch.setattr(resend, "sending", edit_then_send)

    assert "1 sent again" in cli("dead-letters", "resend")
    assert read_committed(kafka, kafka.listings_topic)[-1].value == b"the edit"


def test_letters_from_a_replaced_topic_are_not_taken_for_records_of_the_new_one(kafka, cli):
    names = ["hidden", "edited", "unseen"]
    bury(kafka, [*map(own_shape, names), own_shape("far", partition=1)])
    recreate(kafka, kafka.listings_topic, partitions=1)
    bury(kafka, [own_shape("new")])
    # At the very offset of its letter, and stamped as if it were older.
    produce(kafka, [own_shape("edited", value=b"the edit", timestamp_ms=1)])

    def resent():
        return [record.key for record in read_committed(kafka, kafka.listings_topic)[2:]]

    assert len(cli("dead-letters", "list").splitlines()) == 5
    assert "4 skipped: too old to check for changes, or from a replaced" in cli(
        "dead-letters", "resend"
    )
    assert resent() == [b"new"]
    assert "3 sent again" in cli("dead-letters", "resend", "--unchecked")
    assert sorted(resent()) == [b"far", b"hidden", b"new", b"unseen"]
