"""Tells Kafka errors that pass with time from those that someone has to put right."""

from collections.abc import Iterator
from contextlib import contextmanager

from confluent_kafka import KafkaError, KafkaException

from listing_tagger.errors import UserError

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


@contextmanager
def explained() -> Iterator[None]:
    """For a command that ends, rather than waits, when Kafka fails it."""
    try:
        yield
    except KafkaException as exception:
        error = exception.args[0]
        raise_if_lasting(error)
        raise UserError(f"Kafka failed: {error.str()}. Check the brokers and try again.") from None
