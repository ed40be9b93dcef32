"""Where Kafka is, how to log in, and what our topics are called."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal


@dataclass(frozen=True, kw_only=True)
class KafkaSettings:
    bootstrap_servers: str = "127.0.0.1:9092"
    """Brokers as host:port, separated by commas."""
    group: str = "listing-tagger"
    """The workers' consumer group. Our other groups and transactional ids start with it."""

    listings_topic: str = "listings.new"
    """Listing events."""
    category_topic: str = "listings.category"
    """Category events."""
    quality_topic: str = "listings.quality"
    """Quality events."""
    dead_letter_topic: str = "listings.dead-letter"
    """Records that could not be used."""
    labels_topic: str = "listings.labels"
    """Label events."""
    retrain_topic: str = "listings.retrain"
    """Retraining triggers."""
    models_topic: str = "listings.models"
    """What each retraining decided."""
    replay_topic: str = "listings.replay"
    """What each replay job covers."""
    partitions: int = 6
    """Partitions of a listing, category or quality topic that has to be created."""

    security_protocol: Literal["plaintext", "ssl", "sasl_plaintext", "sasl_ssl"] | None = None
    """By default sasl_ssl with a user name, ssl with a certificate, and otherwise plaintext."""
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"] = "PLAIN"
    """How the user name and password are checked."""
    sasl_username: str | None = None
    """The user to log in as."""
    sasl_password: str | None = field(default=None, repr=False)
    """Better given as LISTING_TAGGER_SASL_PASSWORD, which other users cannot see."""
    ssl_ca: Path | None = None
    """The PEM certificate of the authority that signed the brokers' certificates."""
    ssl_certificate: Path | None = None
    """Our PEM certificate, for mutual TLS."""
    ssl_key: Path | None = None
    """That certificate's PEM private key."""
    ssl_key_password: str | None = field(default=None, repr=False)
    """That key's password."""

    kafka_option: tuple[str, ...] = field(default=(), repr=False)
    """Any librdkafka setting as NAME=VALUE; repeatable. Start NAME with `consumer.` or
    `producer.` to set it for that client alone."""
    kafka_options_file: Path | None = None
    """A file of such settings, one to a line."""
