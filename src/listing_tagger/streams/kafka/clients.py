"""Makes every Kafka client, and says plainly why a cluster cannot be reached."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import TypeVar

from confluent_kafka import Consumer, KafkaError, KafkaException, Message, Producer
from confluent_kafka.admin import AdminClient

from listing_tagger.errors import UserError
from listing_tagger.streams.kafka.client_config import Config, Role, client_config, masked
from listing_tagger.streams.kafka.failures import attempts, explained
from listing_tagger.streams.settings import KafkaSettings

REQUEST_SECONDS = 30.0
CONNECT_SECONDS = 10.0
_QUIET_SECONDS = 10.0
# librdkafka decompresses the whole of a fetch at once, and zstd can shrink repetitive text
# thousands of times. A broker always sends one whole record batch, however large.
_FETCH_BYTES = 65_536
_BATCH_BYTES = 8_000_000
_RECORDS_AT_ONCE = 128

Client = TypeVar("Client")

_CONSUMER_DEFAULTS: Config = {
    "auto.offset.reset": "earliest",
    "enable.auto.offset.store": False,
    # How long a killed worker keeps its partitions. Brokers allow no less than 6 s by default.
    "session.timeout.ms": 8_000,
    "heartbeat.interval.ms": 1_000,
    # Fetch ahead by a few batches, and fetch again as soon as there is room, not a second later.
    "queued.max.messages.kbytes": 16_384,
    "fetch.max.bytes": _FETCH_BYTES,
    "fetch.queue.backoff.ms": 10,
}


class _Noise(logging.Filter):
    """Keeps repeated and needless lines out of librdkafka's own log."""

    _last_failure = 0.0

    def filter(self, record: logging.LogRecord) -> bool:
        message = record.getMessage()
        # While a broker is down, each client reports a failed connection many times a second.
        if message.startswith("FAIL "):
            if record.created < self._last_failure + _QUIET_SECONDS:
                return False
            self._last_failure = record.created
        # An option with no scope goes to every client, and those with no use for it complain.
        return "will be ignored by this" not in message


_librdkafka_log = logging.getLogger("librdkafka")
_librdkafka_log.addFilter(_Noise())
# librdkafka sends debug lines only when its `debug` option asks for them.
_librdkafka_log.setLevel(logging.DEBUG)


def make_consumer(settings: KafkaSettings, group: str, defaults: Config | None = None) -> Consumer:
    """Reads only committed records, and commits no offset by itself."""
    config = _CONSUMER_DEFAULTS | {"group.id": group} | (defaults or {})
    return _make(Consumer, settings, "consumer", config)


def make_producer(settings: KafkaSettings, defaults: Config | None = None) -> Producer:
    """Idempotent, and transactional if `defaults` holds a transactional.id."""
    config = {"queue.buffering.max.kbytes": 65_536} | (defaults or {})
    return _make(Producer, settings, "producer", config)


def connect(settings: KafkaSettings) -> AdminClient:
    """An admin client that has reached the cluster, or within seconds a UserError."""
    errors: list[KafkaError] = []
    admin = _make(AdminClient, settings, "admin", {"error_cb": errors.append, "log_level": 0})
    for _ in attempts(CONNECT_SECONDS):
        try:
            admin.list_topics(timeout=2)
            return admin
        except KafkaException:
            admin.poll(0)
        if any(error.code() == KafkaError._ALL_BROKERS_DOWN for error in errors):
            break
    config = client_config(settings, "admin", {})
    raise UserError(masked(_why_unreachable(errors, config), config))


@contextmanager
def reader(settings: KafkaSettings) -> Iterator[Consumer]:
    """A consumer that joins no group, and hears promptly of a partition's end."""
    prompt_end = {"enable.partition.eof": True, "fetch.wait.max.ms": 20}
    consumer = make_consumer(settings, f"{settings.group}.scan", prompt_end)
    with explained(), closing(consumer):
        yield consumer


def next_messages(consumer: Consumer, limit: int, wait_seconds: float = 0.25) -> list[Message]:
    """Waits for one, then takes only what has already come, so a batch grows with the backlog."""
    first = consumer.poll(wait_seconds)
    if first is None:
        return []
    messages, size = [first], len(first)
    while len(messages) < limit and size < _BATCH_BYTES:
        wanted = min(limit - len(messages), _RECORDS_AT_ONCE)
        more = consumer.consume(wanted, 0)
        messages += more
        size += sum(map(len, more))
        if len(more) < wanted:
            break
    return messages


def close(client: Consumer | Producer, wait_seconds: float = 0) -> None:
    """In a thread of its own: after an outage, librdkafka can take minutes to let a client go."""

    def close_quietly() -> None:
        with suppress(KafkaException):
            client.close()

    thread = threading.Thread(target=close_quietly, daemon=True)
    thread.start()
    thread.join(wait_seconds)


def _make(
    kind: Callable[[Config], Client], settings: KafkaSettings, role: Role, defaults: Config
) -> Client:
    config = client_config(settings, role, defaults)
    if role == "consumer":
        # librdkafka refuses a fetch that is smaller than this, which limits only what is written.
        config["message.max.bytes"] = config["fetch.max.bytes"]
    try:
        return kind(config | {"logger": _librdkafka_log})
    except KafkaException as error:
        reason = masked(error.args[0].str(), config)
        raise UserError(f"A Kafka setting is wrong: {reason}. Correct or remove it.") from None


def _why_unreachable(errors: list[KafkaError], config: Config) -> str:
    servers = config.get("bootstrap.servers")
    reasons = {error.code(): error.str() for error in errors}
    if reason := reasons.get(KafkaError._AUTHENTICATION):
        by_token = config.get("sasl.mechanism") == "OAUTHBEARER"
        login = "the token's source, its rights" if by_token else "--sasl-username, the password"
        return (
            f"Kafka at {servers} refused the login: {reason}. Check {login} and --sasl-mechanism."
        )
    if reason := reasons.get(KafkaError._SSL):
        return (
            f"TLS with Kafka at {servers} failed: {reason}. "
            "Check --ssl-ca, and for mutual TLS --ssl-certificate and --ssl-key."
        )
    reason = reasons.get(KafkaError._RESOLVE) or reasons.get(KafkaError._TRANSPORT, "no answer")
    protocol = config["security.protocol"].lower()
    # Under TLS 1.3, a broker that wants a client certificate just hangs up.
    hint = (
        "and for mutual TLS --ssl-certificate and --ssl-key"
        if protocol.endswith("ssl")
        else "or start a local Kafka with `listing-tagger broker`"
    )
    return (
        f"Cannot reach Kafka at {servers} over {protocol}: {reason}. "
        f"Check --bootstrap-servers and --security-protocol, {hint}."
    )
