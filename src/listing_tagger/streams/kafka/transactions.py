"""Commits a batch's records and its input offsets together, or neither."""

import threading
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial

from confluent_kafka import KafkaError, KafkaException, Producer, TopicPartition

from listing_tagger.streams.kafka.clients import close, make_producer
from listing_tagger.streams.kafka.failures import retried
from listing_tagger.streams.kafka.records import Record, send
from listing_tagger.streams.settings import KafkaSettings

# Also how long a dead worker that nobody replaces can hold readers up.
TRANSACTION_SECONDS = 10
_CALL_SECONDS = 5.0
_STUCK_SECONDS = 3 * _CALL_SECONDS


class _Stuck(KafkaException):
    """A call is still inside the producer, which must be dropped without being closed."""


class Transactions:
    """Writes records of up to `max_bytes`. Call `claim` first, and again after any error."""

    def __init__(
        self, settings: KafkaSettings, max_bytes: int, stopping: Callable[[], bool] = lambda: False
    ) -> None:
        self._settings = settings
        self._max_bytes = max_bytes
        self._stopping = stopping
        self._producer: Producer | None = None

    def claim(self, transactional_ids: Sequence[str], topics: Sequence[str]) -> None:
        """Aborts whatever is open under these ids, and from now on writes under the first."""
        self.close()
        first, *others = transactional_ids
        with ThreadPoolExecutor(max_workers=8) as pool:
            fenced = pool.map(lambda other: close(self._open(other, ())), others)
            self._producer = self._open(first, topics)
            list(fenced)

    def commit(
        self, records: Iterable[Record], offsets: list[TopicPartition], membership: object
    ) -> float:
        """Returns the seconds spent handing records over.

        `membership` is the consumer's group metadata from when it was given its partitions. Kafka
        refuses it after a rebalance, so a worker that the group has left behind commits nothing.
        """
        producer = self._producer
        assert producer is not None
        try:
            producer.begin_transaction()
            # Offsets go first. While the last transaction is still closing, this request is tried
            # again after retry.backoff.ms, whereas records would wait a fixed 20 ms.
            if offsets:
                self._call(producer.send_offsets_to_transaction, offsets, membership)
            started = time.perf_counter()
            send(producer, records)
            producing = time.perf_counter() - started
            self._call(producer.commit_transaction)
        except KafkaException as failure:
            self._producer = None
            self._give_up(producer, failure)
            raise
        return producing

    def close(self, wait_seconds: float = 0) -> None:
        if self._producer is not None:
            close(self._producer, wait_seconds)
        self._producer = None

    def _give_up(self, producer: Producer, failure: KafkaException) -> None:
        """Aborts if it can. Otherwise the next claim of its id settles the transaction.

        No producer is used again after a failure: once Kafka has expired its id, it aborts
        without complaint and then fails in the same way, for ever.
        """
        if failure.args[0].txn_requires_abort():
            try:
                self._call(producer.abort_transaction)
            except KafkaException as exception:
                failure = exception
        if not isinstance(failure, _Stuck):
            close(producer)

    def _open(self, transactional_id: str, topics: Sequence[str]) -> Producer:
        config = {
            "transactional.id": transactional_id,
            "transaction.timeout.ms": TRANSACTION_SECONDS * 1_000,
            "message.max.bytes": max(self._max_bytes, 1_000),
            "batch.size": self._max_bytes,
            "allow.auto.create.topics": False,
            "retry.backoff.ms": 2,
            # A commit sends at once whatever this is, so it only makes large batches cheaper.
            "linger.ms": 50,
        }
        producer = make_producer(self._settings, config)
        try:
            # Without this, librdkafka finds the coordinator and the topics on timers of its own.
            for topic in topics:
                producer.list_topics(topic, _CALL_SECONDS)
            self._call(producer.init_transactions)
        except KafkaException as failure:
            self._give_up(producer, failure)
            raise
        return producer

    def _call(self, call: Callable[..., None], *arguments: object) -> None:
        """Repeats a call that librdkafka says is retriable, for as long as a transaction lasts."""
        attempt = partial(_unless_stuck, partial(call, *arguments, _CALL_SECONDS))
        retried(attempt, TRANSACTION_SECONDS, lambda e: e.retriable() and not self._stopping())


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
