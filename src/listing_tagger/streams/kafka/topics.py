"""Creates missing topics, and reads how existing ones are set up."""

import logging
from typing import NamedTuple

from confluent_kafka import KafkaError, KafkaException, TopicCollection
from confluent_kafka.admin import AdminClient, ConfigResource, ResourceType
from confluent_kafka.cimpl import NewTopic

from listing_tagger.errors import UserError
from listing_tagger.streams.kafka.client_config import client_config
from listing_tagger.streams.kafka.clients import REQUEST_SECONDS, connect
from listing_tagger.streams.kafka.failures import attempts, explained
from listing_tagger.streams.settings import KafkaSettings

logger = logging.getLogger(__name__)

DEFAULT_MAX_BYTES = 1_000_000
_MAX_REPLICAS = 3
KEEP_EVERYTHING = {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"}
_THIRTY_DAYS_MS = str(30 * 24 * 3_600_000)


class TopicInfo(NamedTuple):
    id: str | None
    """A topic that is deleted and created again gets a new one. None before Kafka 2.8."""
    partitions: int


@explained()
def ensure_topics(settings: KafkaSettings, *topics: str) -> AdminClient:
    """Connects, and creates those of `topics` that are missing. Every command starts here."""
    admin = connect(settings)
    cluster = admin.list_topics(timeout=REQUEST_SECONDS)
    replicas = min(_MAX_REPLICAS, len(cluster.brokers))
    missing = [_layout(settings, name, replicas) for name in {*topics} - {*cluster.topics}]
    if missing:
        for name, created in admin.create_topics(missing, request_timeout=REQUEST_SECONDS).items():
            _check_created(name, created.exception())
        _await_leaders(admin, topics)
    return admin


def describe_topics(
    admin: AdminClient, *topics: str, seconds: float = REQUEST_SECONDS
) -> dict[str, TopicInfo]:
    """Leaves out those that do not exist. Any ACL on a topic allows this."""
    answers = admin.describe_topics(TopicCollection(list(topics)), request_timeout=seconds)
    found = {}
    for name, answer in answers.items():
        try:
            topic = answer.result()
        except KafkaException as exception:
            if exception.args[0].code() == KafkaError.UNKNOWN_TOPIC_OR_PART:
                continue
            raise
        has_id = topic.topic_id.get_most_significant_bits()
        found[name] = TopicInfo(str(topic.topic_id) if has_id else None, len(topic.partitions))
    return found


def topic_config(admin: AdminClient, topic: str) -> dict[str, str] | None:
    """None where we may not read it."""
    resource = ConfigResource(ResourceType.TOPIC, topic)
    try:
        entries = admin.describe_configs([resource], request_timeout=REQUEST_SECONDS)[resource]
        return {name: entry.value for name, entry in entries.result().items()}
    except KafkaException as error:
        if error.args[0].code() == KafkaError.TOPIC_AUTHORIZATION_FAILED:
            return None
        raise


def largest_record(settings: KafkaSettings, admin: AdminClient, *topics: str) -> int:
    """The least of the topics' limits and the producer's. One refusal fails a whole transaction."""
    ours = client_config(settings, "producer", {}).get("message.max.bytes", DEFAULT_MAX_BYTES)
    configs = filter(None, (topic_config(admin, topic) for topic in topics))
    return min(map(int, [ours, *(config["max.message.bytes"] for config in configs)]))


def _layout(settings: KafkaSettings, name: str, replicas: int) -> NewTopic:
    small_topics = {
        settings.dead_letter_topic: {"retention.ms": _THIRTY_DAYS_MS},
        settings.labels_topic: KEEP_EVERYTHING,
        settings.retrain_topic: {},
        settings.models_topic: KEEP_EVERYTHING,
        settings.replay_topic: KEEP_EVERYTHING,
    }
    partitions = 1 if name in small_topics else settings.partitions
    durability = {"min.insync.replicas": str(replicas // 3 + 1)}
    return NewTopic(name, partitions, replicas, config=durability | small_topics.get(name, {}))


def _check_created(name: str, error: BaseException | None) -> None:
    if error is None:
        logger.info("Created the topic %s", name)
    elif error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:
        raise UserError(
            f"The topic {name} is missing or hidden from this user, and could not be created: "
            f"{error.args[0].str()} Check its name and this user's ACLs, or have it created."
        )


def _await_leaders(admin: AdminClient, topics: tuple[str, ...]) -> None:
    """A new topic takes a moment to reach the brokers."""
    for _ in attempts(REQUEST_SECONDS, pause=0.05):
        known = admin.list_topics(timeout=REQUEST_SECONDS).topics
        if all(
            name in known and all(part.leader >= 0 for part in known[name].partitions.values())
            for name in topics
        ):
            return
