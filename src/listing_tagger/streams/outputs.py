"""Where a worker's records go, and how large one may be."""

from dataclasses import dataclass

from listing_tagger.errors import UserError
from listing_tagger.streams.kafka.topics import DEFAULT_MAX_BYTES, ensure_topics, largest_record
from listing_tagger.streams.settings import KafkaSettings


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
    """Creates missing topics."""
    topics = settings.category_topic, settings.quality_topic, settings.dead_letter_topic
    if len({settings.listings_topic, *topics}) <= len(topics):
        raise UserError(
            "The listing, category, quality and dead-letter topics need four different names, "
            f"not {settings.listings_topic}, {', '.join(topics)}."
        )
    admin = ensure_topics(settings, settings.listings_topic, *topics)
    return Outputs(*topics, max_bytes=largest_record(settings, admin, *topics))
