"""Commits a batch's records and its input offsets together, or neither."""

import logging
import time
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

from confluent_kafka import KafkaException, Producer, TopicPartition

from listing_tagger.streams.clients import close, make_producer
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
        if assignment is self._assignment:
            return
        self.close()
        first, *others = assignment.partitions
        with ThreadPoolExecutor(max_workers=8) as pool:
            fenced = pool.map(lambda partition: close(self._claim(partition)), others)
            self._producer = self._claim(first)
            list(fenced)
        self._assignment = assignment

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
            if not (exception.args[0].txn_requires_abort() and self._aborted(producer)):
                self.close()  # Its successor's claim settles the transaction.
            raise
        return producing

    def close(self, wait_seconds: float = 0) -> None:
        if self._producer is not None:
            close(self._producer, wait_seconds)
        self._producer = self._assignment = None

    def _aborted(self, producer: Producer) -> bool:
        with suppress(KafkaException):
            self._call(producer.abort_transaction)
            return True
        return False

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
        try:
            # Without this, librdkafka finds the coordinator and the topics on timers of its own.
            for topic in self._outputs.topics:
                producer.list_topics(topic, _CALL_SECONDS)
            self._call(producer.init_transactions)
        except KafkaException:
            close(producer)
            raise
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
