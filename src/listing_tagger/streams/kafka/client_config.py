"""Our settings and the user's own librdkafka settings, as one client configuration."""

import re
from typing import Any, Literal

from listing_tagger.errors import UserError
from listing_tagger.streams.kafka.tokens import token_callback
from listing_tagger.streams.settings import KafkaSettings

Role = Literal["consumer", "producer", "admin"]
Config = dict[str, Any]

# Exactly-once rests on these, so a user may repeat them but not change them.
_GUARANTEES: dict[Role, Config] = {
    "consumer": {
        "enable.auto.commit": "false",
        "isolation.level": "read_committed",
        # Transactional ids follow the assignment, which must be replaced whole at a rebalance.
        "group.protocol": "classic",
        "partition.assignment.strategy": "range",
    },
    "producer": {
        "enable.idempotence": "true",
        "acks": "all",
        # Java's partitioner, so that a key lands where other producers put it.
        "partitioner": "murmur2_random",
    },
    "admin": {},
}
_FIXED = {name: value for config in _GUARANTEES.values() for name, value in config.items()}
_RESERVED = {
    "group.id": "Name the group with --group.",
    "transactional.id": "Transactional ids start with --group.",
    "auto.offset.reset": "To skip old listings, set the group's offsets before it starts.",
    "enable.partition.eof": "Remove it.",
    "group.instance.id": "Workers must have their own identities, so remove it.",
}
_ALIASES = {
    "request.required.acks": "acks",
    "auto.commit.enable": "enable.auto.commit",
    "metadata.broker.list": "bootstrap.servers",
    "sasl.mechanisms": "sasl.mechanism",
    "queue.buffering.max.ms": "linger.ms",
}
_SECRET = re.compile(r"password|passphrase|secret|\.pem$|jaas|oauthbearer\.config")


def client_config(settings: KafkaSettings, role: Role, defaults: Config) -> Config:
    """The user's settings win over `defaults`."""
    common = {"client.id": "listing-tagger", "reconnect.backoff.max.ms": 2_000}
    options = _options(settings, role)
    if callback := token_callback(settings, options.get("sasl.oauthbearer.config")):
        # A failure here names its cause. Inside a client, it would be a timeout ten seconds later.
        callback()
        options["oauth_cb"] = callback
    elif _mechanism(settings) == "OAUTHBEARER" and not any("oauthbearer" in x for x in options):
        raise UserError(
            "OAUTHBEARER needs a source of tokens. Give --sasl-token-callback, or librdkafka's "
            "sasl.oauthbearer settings with --kafka-option."
        )
    return common | defaults | _connection(settings) | options | _GUARANTEES[role]


def masked(text: str, config: Config) -> str:
    for name, value in config.items():
        if value and _SECRET.search(name):
            text = text.replace(str(value), "***")
    return text


def _connection(settings: KafkaSettings) -> Config:
    config = {
        "bootstrap.servers": settings.bootstrap_servers,
        "security.protocol": settings.security_protocol or _implied_protocol(settings),
        "sasl.mechanism": _mechanism(settings),
        "sasl.username": settings.sasl_username,
        "sasl.password": settings.sasl_password,
        "ssl.ca.location": settings.ssl_ca,
        "ssl.certificate.location": settings.ssl_certificate,
        "ssl.key.location": settings.ssl_key,
        "ssl.key.password": settings.ssl_key_password,
    }
    return {name: str(value) for name, value in config.items() if value}


def _mechanism(settings: KafkaSettings) -> str | None:
    """As librdkafka names it, or None where there is no SASL login."""
    if settings.sasl_token_callback or settings.sasl_mechanism in ("OAUTHBEARER", "AWS_MSK_IAM"):
        return "OAUTHBEARER"
    return settings.sasl_mechanism if settings.sasl_username else None


def _implied_protocol(settings: KafkaSettings) -> str:
    if _mechanism(settings):
        return "sasl_ssl"  # A password or a token travels in the clear only when asked to.
    return "ssl" if settings.ssl_ca or settings.ssl_certificate else "plaintext"


def _options(settings: KafkaSettings, role: Role) -> Config:
    options = {}
    for line in [*_lines_of_file(settings), *settings.kafka_option]:
        name, equals, value = (part.strip() for part in line.partition("="))
        if not equals:
            # The line is not shown: it could be a password.
            raise UserError("A Kafka option has no '='. Write NAME=VALUE, such as linger.ms=5.")
        scope, _, scoped_name = name.partition(".")
        is_scoped = scope in ("consumer", "producer")
        name = scoped_name if is_scoped else name
        name = _ALIASES.get(name, name)
        _refuse_unsafe(name.removeprefix("topic."), value)  # `topic.acks` also sets `acks`.
        if name not in _FIXED and (scope == role or not is_scoped):
            options[name] = value
    return options


def _lines_of_file(settings: KafkaSettings) -> list[str]:
    if not (path := settings.kafka_options_file):
        return []
    try:
        lines = path.read_text("utf-8-sig").splitlines()
    except (OSError, UnicodeDecodeError) as error:
        raise UserError(f"Cannot read {path}: {error}. Check --kafka-options-file.") from error
    return [line for line in map(str.strip, lines) if line and not line.startswith("#")]


def _refuse_unsafe(name: str, value: str) -> None:
    name = _ALIASES.get(name, name)
    if name in _RESERVED:
        raise UserError(f"The Kafka option {name} is set by listing-tagger. {_RESERVED[name]}")
    if name in _FIXED and value.lower() != _FIXED[name] and (name, value) != ("acks", "-1"):
        raise UserError(
            f"The Kafka option {name}={value} could lose, repeat or reorder events. "
            f"Remove it: listing-tagger needs {name}={_FIXED[name]}."
        )
