"""Tagging inside a Faust app that a team already runs.

Delivery is at least once: after a crash or a rebalance some listings are answered twice.
"""

import asyncio
import logging
from collections.abc import Sequence
from typing import Any

from confluent_kafka import Message

from listing_tagger.errors import needs_extra
from listing_tagger.events import Listing
from listing_tagger.serving.decoding import Decoder, DecodingSettings, RegistryUnavailable
from listing_tagger.serving.tagger import Tagger
from listing_tagger.streams.kafka.records import Record
from listing_tagger.streams.outputs import Outputs
from listing_tagger.streams.worker.loop import answer

with needs_extra("faust", "The Faust agent"):
    import faust
    from faust.types import TP, AgentT

logger = logging.getLogger(__name__)

BATCH_SIZE = 500
BATCH_SECONDS = 0.05
RETRY_SECONDS = 1.0


def add_tagging_agent(
    app: faust.App,
    tagger: Tagger,
    listings_topic: str,
    outputs: Outputs,
    decoding: DecodingSettings | None = None,
) -> AgentT:
    """Writes the events, tombstones and dead letters that `listing-tagger run` would."""
    decoder = Decoder(Listing, decoding)

    async def records_for(events: Sequence[faust.EventT]) -> list[Record]:
        messages = list(map(_as_message, events))
        while True:
            try:
                parts = await asyncio.to_thread(answer, messages, decoder, tagger, outputs)
                return [record for part in parts for record in part.records]
            except RegistryUnavailable as error:
                logger.warning("%s", error)
                await asyncio.sleep(RETRY_SECONDS)

    async def tag_listings(stream: Any) -> None:
        _mend_gaps(app.consumer, listings_topic)
        # `take` would acknowledge a batch even when its events were never delivered.
        async for events in stream.noack_take(BATCH_SIZE, within=BATCH_SECONDS):
            try:
                await _deliver(app, await records_for(events))
            except Exception as error:
                # Faust would restart the agent past this batch. A new process reads it again.
                await app.crash(error)
                return
            for event in events:
                await stream.ack(event)
            # Faust's own timer would leave seconds of work to be repeated after a crash.
            await app.consumer.commit()

    source = app.topic(listings_topic, key_serializer="raw", value_serializer="raw")
    return app.agent(source, name=f"listing_tagger.{listings_topic}")(tag_listings)


def _mend_gaps(consumer: Any, topic: str) -> None:
    """Transaction markers leave gaps in a topic's offsets. Faust counts the record after a gap as
    part of it, so that record is acknowledged twice, and each commit stops there."""

    async def add_gap(partition: TP, first: int, next_record: int) -> None:
        last = next_record - 1 if partition.topic == topic else next_record
        await type(consumer)._add_gap(consumer, partition, first, last)

    consumer._add_gap = add_gap


def _as_message(event: faust.EventT) -> Message:
    record = event.message
    headers: Any = list(record.headers or ()) or None
    return Message(record.topic, record.partition, record.offset, record.key, record.value, headers)


async def _deliver(app: faust.App, records: list[Record]) -> None:
    producer = await app.maybe_start_producer()
    deliveries = [
        await producer.send(topic, key, value, partition=None, timestamp=None, headers=headers)
        for topic, key, value, headers in records
    ]
    await asyncio.gather(*deliveries)
