"""Tells Kafka errors that pass with time from those that someone has to put right."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from confluent_kafka import KafkaError, KafkaException

from listing_tagger.errors import UserError

Answer = TypeVar("Answer")

# Longer than an election or a broker's restart, and shorter than the liveness probe's patience.
GIVE_UP_SECONDS = 180.0
# Longer than the timeouts of any one attempt.
_STREAK_GAP_SECONDS = 90.0

_ACLS = "Grant this user the ACLs that docs/clusters.md lists."
_SIZE = (
    "Allow this user DescribeConfigs on the output topics, or give their max.message.bytes "
    "as --kafka-option producer.message.max.bytes=BYTES."
)
_REMEDIES = {
    KafkaError.TOPIC_AUTHORIZATION_FAILED: _ACLS,
    KafkaError.GROUP_AUTHORIZATION_FAILED: _ACLS,
    KafkaError.CLUSTER_AUTHORIZATION_FAILED: _ACLS,
    KafkaError.TRANSACTIONAL_ID_AUTHORIZATION_FAILED: _ACLS,
    KafkaError.MSG_SIZE_TOO_LARGE: _SIZE,
    KafkaError.RECORD_LIST_TOO_LARGE: _SIZE,
    KafkaError.INVALID_RECORD: "A compacted topic takes no record without a key, so the "
    "dead-letter topic must have cleanup.policy=delete.",
    KafkaError.INCONSISTENT_GROUP_PROTOCOL: "Another program uses this group. Choose another "
    "with --group.",
    KafkaError.INVALID_SESSION_TIMEOUT: "Give one that the brokers allow, as "
    "--kafka-option session.timeout.ms=MS.",
    KafkaError.INVALID_TRANSACTION_TIMEOUT: "Give one that the brokers allow, as "
    "--kafka-option transaction.timeout.ms=MS.",
}


def raise_if_lasting(error: KafkaError) -> None:
    if remedy := _REMEDIES.get(error.code()):
        raise UserError(f"Kafka refused: {error.str()}. {remedy}")


class FailureStreak:
    """Failures with no progress between them. No error may be retried for ever."""

    def __init__(self) -> None:
        self.length = 0
        self._first = self._last = -math.inf

    def end(self) -> None:
        self.length = 0

    def add(self, error: KafkaError) -> None:
        """Raises UserError if waiting cannot mend the error, or has not."""
        raise_if_lasting(error)
        now = time.monotonic()
        is_outage = error.code() == KafkaError._ALL_BROKERS_DOWN  # Which is waited out.
        if is_outage or not self.length or now - self._last > _STREAK_GAP_SECONDS:
            self.length, self._first = 0, now
        self.length, self._last = self.length + 1, now
        if now - self._first > GIVE_UP_SECONDS:
            raise UserError(
                f"Nothing could be committed for {now - self._first:.0f} s, even with new Kafka "
                f"clients: {error.str()}. Check the brokers and the topics, then start again."
            )


def attempts(seconds: float, pause: float = 0.1) -> Iterator[None]:
    """Paces a loop: it runs at once, and again after each pause until the time is up."""
    deadline = time.monotonic() + seconds
    yield
    while time.monotonic() < deadline:
        time.sleep(pause)
        yield


def retried(
    call: Callable[[], Answer], seconds: float, when: Callable[[KafkaError], bool] = lambda _: True
) -> Answer:
    """Repeats a call that Kafka fails, as it may while a leader or a coordinator is elected."""
    for _ in attempts(seconds):
        try:
            return call()
        except KafkaException as exception:
            failure = exception
            if failure.args[0].code() in _REMEDIES or not when(failure.args[0]):
                break
    raise failure


@contextmanager
def explained() -> Iterator[None]:
    """For a command that ends, rather than waits, when Kafka fails it."""
    try:
        yield
    except KafkaException as exception:
        error = exception.args[0]
        raise_if_lasting(error)
        raise UserError(f"Kafka failed: {error.str()}. Check the brokers and try again.") from None
