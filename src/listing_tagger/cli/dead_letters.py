import json
from typing import Annotated

import msgspec
from cyclopts import App, Parameter

from listing_tagger.cli.kafka_options import (
    DEFAULT_DECODING,
    LOCAL_KAFKA,
    Decoding,
    Flag,
    KafkaOptions,
)
from listing_tagger.events import Listing
from listing_tagger.serving.decoding import Decoder, Reason

dead_letters = App(
    name="dead-letters",
    help="""List the records that could not be used, or send them through again.

For example:

```
listing-tagger dead-letters list
```
""",
)

OnlyReason = Annotated[
    Reason | None, Parameter(help="Only those with this reason.", name_transform=str.lower)
]


@dead_letters.command(name="list")
def list_(*, reason: OnlyReason = None, kafka: KafkaOptions = LOCAL_KAFKA) -> None:
    """Print each dead letter as a line of JSON, oldest first.

    For example:

    ```
    listing-tagger dead-letters list --reason invalid_field
    ```
    """
    from listing_tagger.streams.replay.resend import dead_letters as stored

    for letter in stored(kafka, reason):
        entry = {
            "reason": letter.reason,
            "detail": letter.detail,
            "source": msgspec.structs.asdict(letter.source),
            "timestamp": letter.timestamp,
            "truncated": letter.truncated,
            "key": _text(letter.key),
            "value": _text(letter.value),
        }
        print(json.dumps(entry))


@dead_letters.command
def resend(
    *,
    reason: OnlyReason = None,
    labels: Flag = False,
    unchecked: Flag = False,
    kafka: KafkaOptions = LOCAL_KAFKA,
    decoding: Decoding = DEFAULT_DECODING,
) -> None:
    """Send dead letters back to the listings topic, except those whose listing has changed since.

    For example:

    ```
    listing-tagger dead-letters resend --reason unknown_schema
    ```

    Parameters
    ----------
    labels
        Send those that came from the labels topic back to it instead.
    unchecked
        Also send those whose own record Kafka no longer holds, so that a later change may be gone
        too. That happens with age, and when the topic is deleted and created again.
    """
    from listing_tagger.streams.replay.resend import resend as send_again

    topic = kafka.labels_topic if labels else kafka.listings_topic
    outcomes = send_again(kafka, topic, Decoder(Listing, decoding), reason, unchecked)
    for outcome, count in outcomes.items():
        print(f"{count:,} {outcome}")


def _text(raw: bytes | None) -> str | None:
    return None if raw is None else raw.decode(errors="backslashreplace")
