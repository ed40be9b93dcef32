"""Where Kafka is, how to log in, and what our topics are called."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

Mechanism = Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER", "AWS_MSK_IAM"]


class _DefaultName(str):
    """Marks a name that the user did not give, and that therefore takes the topic prefix."""


@dataclass(frozen=True, kw_only=True)
class KafkaSettings:
    bootstrap_servers: str = "127.0.0.1:9092"
    """Brokers as host:port, separated by commas."""
    topic_prefix: str = ""
    """Text, such as `shop-b.`, to put before the default name of every topic and of the group.
    A name that you give with its own option is used exactly as you wrote it."""
    group: str = _DefaultName("listing-tagger")
    """The workers' consumer group. Our other groups and transactional ids start with it."""

    listings_topic: str = _DefaultName("listings.new")
    """Listing events."""
    category_topic: str = _DefaultName("listings.category")
    """Category events."""
    quality_topic: str = _DefaultName("listings.quality")
    """Quality events."""
    dead_letter_topic: str = _DefaultName("listings.dead-letter")
    """Records that could not be used."""
    labels_topic: str = _DefaultName("listings.labels")
    """Label events."""
    retrain_topic: str = _DefaultName("listings.retrain")
    """Retraining triggers."""
    models_topic: str = _DefaultName("listings.models")
    """What each retraining decided."""
    replay_topic: str = _DefaultName("listings.replay")
    """What each replay job covers."""
    checkpoint_topic: str = _DefaultName("listings.checkpoints")
    """Copies of our groups' offsets, which Kafka forgets when a group is stopped for a week."""
    partitions: int = 6
    """Partitions of a listing, category or quality topic that has to be created."""

    security_protocol: Literal["plaintext", "ssl", "sasl_plaintext", "sasl_ssl"] | None = None
    """By default sasl_ssl with a login, ssl with a certificate, and otherwise plaintext."""
    sasl_mechanism: Mechanism = "PLAIN"
    """How to log in. The first three take a user name and a password, and the others a token."""
    sasl_username: str | None = None
    """The user to log in as."""
    sasl_password: str | None = field(default=None, repr=False)
    """Better given as LISTING_TAGGER_SASL_PASSWORD, which other users cannot see."""
    sasl_token_callback: str | None = None
    """A Python function, as MODULE:FUNCTION, that returns an OAUTHBEARER token and its expiry."""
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

    def __post_init__(self) -> None:
        for setting, name in vars(self).items():
            if isinstance(name, _DefaultName):
                object.__setattr__(self, setting, f"{self.topic_prefix}{name}")
