"""Commits a batch's records and its input offsets together, or neither."""

import logging
import threading
import time
from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

from confluent_kafka import KafkaError, KafkaException, Producer, TopicPartition

from listing_tagger.streams.kafka.clients import close, make_producer
from listing_tagger.streams.kafka.records import Offsets, Record, send
from listing_tagger.streams.outputs import Outputs
from listing_tagger.streams.settings import KafkaSettings
from listing_tagger.streams.worker.intake import Assignment

logger = logging.getLogger(__name__)

# Also how long a dead worker that nobody replaces can hold readers up.
TRANSACTION_SECONDS = 10
_CALL_SECONDS = 5.0
_STUCK_SECONDS = 3 * _CALL_SECONDS


class _Stuck(KafkaException):
    """A call is still inside the producer, which must be dropped without being closed."""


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
            send(producer, records)
            producing = time.perf_counter() - started
            self._call(producer.commit_transaction)
        except KafkaException as exception:
            self._recover(producer, exception)
            raise
        return producing

    def close(self, wait_seconds: float = 0) -> None:
        if self._producer is not None:
            close(self._producer, wait_seconds)
        self._producer = self._assignment = None

    def _recover(self, producer: Producer, failure: KafkaException) -> None:
        """Aborts, or else gives the producer up: its successor's claim settles the transaction."""
        if failure.args[0].txn_requires_abort():
            try:
                return self._call(producer.abort_transaction)
            except KafkaException as exception:
                failure = exception
        if isinstance(failure, _Stuck):
            self._producer = None
        return self.close()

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
        except KafkaException as exception:
            if not isinstance(exception, _Stuck):
                close(producer)
            raise
        return producer

    def _call(self, call: Callable[..., None], *arguments: object) -> None:
        """Repeats a call that librdkafka says is retriable, for as long as a transaction lasts."""
        attempt = partial(call, *arguments, _CALL_SECONDS)
        deadline = time.monotonic() + TRANSACTION_SECONDS
        while True:
            try:
                return _unless_stuck(attempt)
            except KafkaException as exception:
                error = exception.args[0]
                if not error.retriable() or self._stopping() or time.monotonic() > deadline:
                    raise
                logger.info("Trying again after: %s", error.str())
                time.sleep(0.1)


def _unless_stuck(call: Callable[[], None]) -> None:
    """After a broker restarts, librdkafka can ignore a call's timeout for ten minutes.

    See confluentinc/librdkafka#5456 and #5511.
    """
    outcome: Future[None] = Future()

    def make_call() -> None:
        try:
            call()
            outcome.set_result(None)
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=make_call, daemon=True).start()
    try:
        outcome.result(_STUCK_SECONDS)
    except TimeoutError:
        reason = f"The Kafka client did not return within {_STUCK_SECONDS:.0f} s"
        raise _Stuck(KafkaError(KafkaError._TIMED_OUT, reason)) from None
