"""Where a worker's records go, and how large one may be."""

from dataclasses import dataclass, replace

from listing_tagger.errors import UserError
from listing_tagger.streams.kafka.topics import DEFAULT_MAX_BYTES, ensure_topics, largest_record
from listing_tagger.streams.settings import KafkaSettings


@dataclass(frozen=True)
class Outputs:
    category: str
    quality: str
    dead_letter: str | None
    """None for a shadow deployment, since the live one records the same dead letters."""
    max_bytes: int = DEFAULT_MAX_BYTES

    @property
    def topics(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.category, self.quality, self.dead_letter)))


def prepare_outputs(settings: KafkaSettings, dead_letters: bool = True) -> Outputs:
    """Creates missing topics."""
    topics = settings.category_topic, settings.quality_topic, settings.dead_letter_topic
    if len({settings.listings_topic, *topics}) <= len(topics):
        raise UserError(
            "The listing, category, quality and dead-letter topics need four different names, "
            f"not {settings.listings_topic}, {', '.join(topics)}."
        )
    outputs = Outputs(*topics[:2], settings.dead_letter_topic if dead_letters else None)
    admin = ensure_topics(settings, settings.listings_topic, *outputs.topics)
    return replace(outputs, max_bytes=largest_record(settings, admin, *outputs.topics))
