"""A confluent-kafka loop with one transaction for each batch."""

import sys
from collections.abc import Callable, Iterable

from confluent_kafka import Consumer, Message, Producer

from benchmarks.peers.job import BATCH_SIZE, CONSUMER_TUNING, PRODUCER_TUNING, Job, Scorer, start

BATCH_SECONDS = 0.01


def serve(job: Job, answer: Callable[[list[Message]], Iterable[tuple[bytes, ...]]]) -> None:
    servers = {"bootstrap.servers": job.servers}
    group = {"group.id": job.group, "enable.auto.commit": False}
    consumer = Consumer(servers | group | CONSUMER_TUNING)
    producer = Producer(servers | {"transactional.id": job.group} | PRODUCER_TUNING)
    producer.init_transactions()
    consumer.subscribe([job.listings_topic])
    while True:
        if not (messages := consumer.consume(1, 1.0)):
            continue
        messages += consumer.consume(BATCH_SIZE - 1, BATCH_SECONDS)
        events = answer(messages)
        producer.begin_transaction()
        for message, (category, quality) in zip(messages, events, strict=True):
            key, headers = message.key(), message.headers()
            producer.produce(job.category_topic, category, key, headers=headers)
            producer.produce(job.quality_topic, quality, key, headers=headers)
        positions = consumer.position(consumer.assignment())
        producer.send_offsets_to_transaction(positions, consumer.consumer_group_metadata())
        producer.commit_transaction()


if __name__ == "__main__":
    scorer = Scorer(*sys.argv[2:])
    serve(
        start(),
        lambda messages: scorer.answer(
            [message.value() for message in messages],
            [(message.topic(), message.partition(), message.offset()) for message in messages],
        ),
    )
