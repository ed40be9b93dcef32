"""Where a worker's records go, and how large one may be."""

from dataclasses import dataclass

from listing_tagger.errors import UserError
from listing_tagger.streams.client_config import client_config
from listing_tagger.streams.dead_letters import DEFAULT_MAX_BYTES
from listing_tagger.streams.settings import KafkaSettings
from listing_tagger.streams.topics import ensure_topics, topic_config


@dataclass(frozen=True)
class Outputs:
    category: str
    quality: str
    dead_letter: str
    max_bytes: int = DEFAULT_MAX_BYTES

    @property
    def topics(self) -> tuple[str, ...]:
        return self.category, self.quality, self.dead_letter


def prepare_outputs(settings: KafkaSettings) -> Outputs:
    """Creates missing topics. A record that a broker refused would fail its whole transaction,
    so the size limit is the least of the topics' and the producer's."""
    topics = settings.category_topic, settings.quality_topic, settings.dead_letter_topic
    if len({settings.listings_topic, *topics}) <= len(topics):
        raise UserError(
            "The listing, category, quality and dead-letter topics need four different names, "
            f"not {settings.listings_topic}, {', '.join(topics)}."
        )
    admin = ensure_topics(settings, settings.listings_topic, *topics)
    ours = client_config(settings, "producer", {}).get("message.max.bytes", DEFAULT_MAX_BYTES)
    configs = filter(None, (topic_config(admin, topic) for topic in topics))
    limits = [ours, *(config["max.message.bytes"] for config in configs)]
    return Outputs(*topics, max_bytes=min(map(int, limits)))
