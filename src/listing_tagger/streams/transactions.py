"""Commits a batch's records and its input offsets together, or neither."""

import logging
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

from confluent_kafka import KafkaException, Producer, TopicPartition

from listing_tagger.streams.clients import make_producer
from listing_tagger.streams.intake import Assignment
from listing_tagger.streams.outputs import Outputs
from listing_tagger.streams.records import Offsets, Record, send
from listing_tagger.streams.settings import KafkaSettings

logger = logging.getLogger(__name__)

# Also how long a dead worker that nobody replaces can hold readers up.
TRANSACTION_SECONDS = 10
_CALL_SECONDS = 5.0


class Transactions:
    """A worker writes under a transactional id named for its first partition.

    A killed worker's open transaction hides all later records from readers until it is aborted.
    Whoever is given its partitions, on any machine, aborts it at once by claiming their ids.
    """

    def __init__(
        self, settings: KafkaSettings, outputs: Outputs, stopping: Callable[[], bool]
    ) -> None:
        self._settings = settings
        self._outputs = outputs
        self._stopping = stopping
        self._assignment: Assignment | None = None
        self._producer: Producer | None = None

    def take_over(self, assignment: Assignment) -> None:
        if self._producer is not None and assignment is self._assignment:
            return
        self._producer = None
        with ThreadPoolExecutor(max_workers=8) as pool:
            claims = pool.map(self._claim, assignment.partitions)
            producer = next(claims)
            for _ in claims:
                pass
        for topic in self._outputs.topics:
            producer.list_topics(topic, _CALL_SECONDS)  # Or the first record waits a second.
        self._producer, self._assignment = producer, assignment

    def commit(self, records: Iterable[Record], offsets: Offsets) -> float:
        """Returns the seconds spent handing records over. After an error, rewind the input."""
        producer, assignment = self._producer, self._assignment
        assert producer is not None and assignment is not None
        positions = [TopicPartition(self._settings.listings_topic, *at) for at in offsets.items()]
        try:
            producer.begin_transaction()
            # Offsets go first. While the last transaction is still closing, this request is tried
            # again after retry.backoff.ms, whereas records would wait a fixed 20 ms.
            self._call(producer.send_offsets_to_transaction, positions, assignment.membership)
            started = time.perf_counter()
            for record in records:
                send(producer, record)
            producing = time.perf_counter() - started
            self._call(producer.commit_transaction)
        except KafkaException as exception:
            self._abandon(producer, is_fatal=exception.args[0].fatal())
            raise
        return producing

    def _abandon(self, producer: Producer, is_fatal: bool) -> None:
        """A producer that cannot abort is replaced, and its successor's claim settles the rest."""
        self._producer = None
        if not is_fatal:
            with suppress(KafkaException):
                self._call(producer.abort_transaction)
                self._producer = producer

    def _claim(self, partition: int) -> Producer:
        settings = self._settings
        config = {
            "transactional.id": f"{settings.group}.{settings.listings_topic}.{partition}",
            "transaction.timeout.ms": TRANSACTION_SECONDS * 1_000,
            "message.max.bytes": max(self._outputs.max_bytes, 1_000),
            "batch.size": self._outputs.max_bytes,
            "retry.backoff.ms": 2,
            # A commit sends at once whatever this is, so it only makes large batches cheaper.
            "linger.ms": 50,
        }
        producer = make_producer(settings, config)
        # Unless a broker is known already, librdkafka looks for the coordinator 500 ms later.
        producer.list_topics(self._outputs.category, _CALL_SECONDS)
        self._call(producer.init_transactions)
        return producer

    def _call(self, call: Callable[..., None], *arguments: object) -> None:
        """Repeats a call that librdkafka says is retriable, for as long as a transaction lasts."""
        attempt = partial(call, *arguments, _CALL_SECONDS)
        deadline = time.monotonic() + TRANSACTION_SECONDS
        while True:
            try:
                return attempt()
            except KafkaException as exception:
                error = exception.args[0]
                if not error.retriable() or self._stopping() or time.monotonic() > deadline:
                    raise
                logger.info("Trying again after: %s", error.str())
                time.sleep(0.1)
