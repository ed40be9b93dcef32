"""Creates missing topics, reads how existing ones are set up, and notices when they change."""

import logging
import time
from typing import NamedTuple

from confluent_kafka import KafkaError, KafkaException, TopicCollection
from confluent_kafka.admin import AclOperation, AdminClient, ConfigResource, ResourceType
from confluent_kafka.cimpl import NewTopic

from listing_tagger.errors import UserError
from listing_tagger.streams.kafka.client_config import client_config
from listing_tagger.streams.kafka.clients import REQUEST_SECONDS, connect
from listing_tagger.streams.kafka.failures import attempts, explained, retried
from listing_tagger.streams.settings import KafkaSettings

logger = logging.getLogger(__name__)

DEFAULT_MAX_BYTES = 1_000_000
# For a request that a running service can make again.
QUICK_SECONDS = 5.0
_MAX_REPLICAS = 3
KEEP_EVERYTHING = {"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1"}
_THIRTY_DAYS_MS = str(30 * 24 * 3_600_000)
# Kafka compacts only closed segments, and keeps each transaction's marker for the retention.
_KEEP_LATEST = {
    "cleanup.policy": "compact",
    "segment.bytes": str(64 * 2**20),
    "delete.retention.ms": "600000",
}


class TopicInfo(NamedTuple):
    id: str | None
    """A topic that is deleted and created again gets a new one. None before Kafka 2.8."""
    partitions: int


class TopicChanged(KafkaException):
    """Clients that knew the topic as it was must be replaced."""

    def __init__(self, topic: str, what: str) -> None:
        super().__init__(KafkaError(KafkaError._STATE, f"The topic {topic} {what}"))
        self.topic = topic


class TopicMissing(TopicChanged):
    def __init__(self, topic: str) -> None:
        super().__init__(topic, "has been deleted")


class TopicWatch:
    """What some topics were like when it was made. Raises TopicMissing if one does not exist."""

    def __init__(self, settings: KafkaSettings, *topics: str) -> None:
        try:
            self.admin = connect(settings)
        except UserError as error:
            raise KafkaException(KafkaError(KafkaError._ALL_BROKERS_DOWN, str(error))) from None
        self.cluster_id = self.admin.list_topics(timeout=QUICK_SECONDS).cluster_id
        self._names = list(topics)
        self._known = self._describe()
        for name in topics:
            if name not in self._known:
                raise TopicMissing(name)

    def __getitem__(self, topic: str) -> TopicInfo:
        return self._known[topic]

    def add(self, topic: str) -> bool:
        """Watches one more, which need not exist. Says whether it does."""
        self._known |= describe_topics(self.admin, topic, seconds=QUICK_SECONDS)
        self._names.append(topic)
        return topic in self._known

    def check(self, every_seconds: float) -> None:
        """Raises TopicChanged. It asks Kafka only if its last answer is that old."""
        if time.monotonic() - self._asked_at < every_seconds:
            return
        found = self._describe()
        for name in self._names:
            before, now = self._known.get(name), found.get(name)
            if before == now:
                continue
            if now is None:
                raise TopicMissing(name)
            if before and before.id == now.id:
                raise TopicChanged(name, f"now has {now.partitions} partitions")
            raise TopicChanged(name, "has been created anew")

    def _describe(self) -> dict[str, TopicInfo]:
        self.admin.poll(0)
        asked_at = time.monotonic()
        # Short attempts, since each goes to one broker, which may have just stopped.
        found = retried(lambda: describe_topics(self.admin, *self._names, seconds=2), QUICK_SECONDS)
        self._asked_at = asked_at
        return found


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


def may_read_and_write(admin: AdminClient, topic: str) -> bool:
    [answer] = admin.describe_topics(
        TopicCollection([topic]), include_authorized_operations=True, request_timeout=QUICK_SECONDS
    ).values()
    allowed = answer.result().authorized_operations
    return allowed is None or {AclOperation.READ, AclOperation.WRITE} <= set(allowed)


def topic_config(admin: AdminClient, topic: str) -> dict[str, str] | None:
    """None where we may not read it, or where the service does not answer DescribeConfigs."""
    resource = ConfigResource(ResourceType.TOPIC, topic)
    try:
        entries = admin.describe_configs([resource], request_timeout=QUICK_SECONDS)[resource]
        return {name: entry.value for name, entry in entries.result().items()}
    except KafkaException as error:
        logger.info("Cannot read the settings of %s: %s", topic, error.args[0].str())
        return None


def largest_record(settings: KafkaSettings, admin: AdminClient, *topics: str) -> int:
    """The least of the topics' limits and the producer's. One refusal fails a whole transaction."""
    ours = client_config(settings, "producer", {}).get("message.max.bytes", DEFAULT_MAX_BYTES)
    configs = filter(None, (topic_config(admin, topic) for topic in topics))
    return min(map(int, [ours, *(config.get("max.message.bytes") or ours for config in configs)]))


def _layout(settings: KafkaSettings, name: str, replicas: int) -> NewTopic:
    small_topics = {
        settings.dead_letter_topic: {"retention.ms": _THIRTY_DAYS_MS},
        settings.labels_topic: KEEP_EVERYTHING,
        settings.retrain_topic: {},
        settings.models_topic: KEEP_EVERYTHING,
        settings.replay_topic: KEEP_EVERYTHING,
        settings.checkpoint_topic: _KEEP_LATEST,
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
