from confluent_kafka import TopicPartition

from listing_tagger.streams.kafka.clients import connect
from tests.support.streams import create_topic, delete_topic, events, read_committed


def latest_offsets(kafka, topic):
    """For each key, the input offset behind its latest event, or None for a tombstone."""
    records = read_committed(kafka, topic)
    pairs = zip(records, events(records), strict=True)
    return {record.key.decode(): event and event["source"]["offset"] for record, event in pairs}


def age_out(kafka, before, partition=0):
    """Does to the listings topic what retention would."""
    admin = connect(kafka)
    earliest = TopicPartition(kafka.listings_topic, partition, before)
    for deleted in admin.delete_records([earliest]).values():
        deleted.result()


def recreate(kafka, topic, partitions=2):
    delete_topic(kafka, topic)
    create_topic(kafka, topic, partitions)
