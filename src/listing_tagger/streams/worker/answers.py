"""Turns a batch of input records into the records that answer them, in the same order."""

import logging
import time
from dataclasses import dataclass, field

from confluent_kafka import Message

from listing_tagger.events import Listing
from listing_tagger.models.predictions import Predictions
from listing_tagger.serving.decoding import Decoder, Reason, Unusable
from listing_tagger.serving.tagger import Tagged, Tagger
from listing_tagger.streams.dead_letters import dead_letter
from listing_tagger.streams.kafka.records import Record, headers_of, record_size, source_of
from listing_tagger.streams.outputs import Outputs

logger = logging.getLogger(__name__)

# What an input record holds. None is a tombstone.
Content = Listing | Unusable | None

_HARMLESS = Listing(id="1", title="Steel kettle")


@dataclass
class Answers:
    messages: list[Message]
    records: list[Record] = field(default_factory=list)
    predictions: Predictions | None = None
    dead_letter_reasons: list[str] = field(default_factory=list)
    tombstones: int = 0
    decode_seconds: float = 0.0
    tag_seconds: float = 0.0


def answer(
    messages: list[Message], decoder: Decoder[Listing], tagger: Tagger, outputs: Outputs
) -> list[Answers]:
    """One part, unless the tagger fails: then the batch is halved until the cause stands alone."""
    started = time.perf_counter()
    contents = [content_of(message, decoder) for message in messages]
    decoded = time.perf_counter()
    try:
        tagged = _tag(messages, contents, tagger)
    except Exception as error:
        # If this fails too, no listing is to blame, and none may become a dead letter.
        tagger.tag_as_json([_HARMLESS])
        if half := len(messages) // 2:
            halves = messages[:half], messages[half:]
            return [part for some in halves for part in answer(some, decoder, tagger, outputs)]
        logger.exception("Could not tag %s", source_of(messages[0]))
        tagged, contents = None, [Unusable(Reason.TAGGING_FAILED, repr(error))]
    answers = Answers(
        messages,
        predictions=tagged.predictions if tagged else None,
        decode_seconds=decoded - started,
        tag_seconds=time.perf_counter() - decoded,
    )
    _add_records(answers, contents, tagged, outputs)
    return [answers]


def content_of(message: Message, decoder: Decoder[Listing]) -> Content:
    value = message.value()
    if value is None:
        return None if message.key() else Unusable(Reason.NO_KEY, "a tombstone needs a key")
    try:
        return decoder.decode(value)
    except Unusable as unusable:
        # A copy, since the traceback would keep the whole batch in a reference cycle.
        return Unusable(unusable.reason, unusable.detail)


def _tag(messages: list[Message], contents: list[Content], tagger: Tagger) -> Tagged | None:
    listings, sources = [], []
    for message, content in zip(messages, contents, strict=True):
        if isinstance(content, Listing):
            listings.append(content)
            sources.append(source_of(message))
    return tagger.tag_as_json(listings, sources) if listings else None


def _add_records(
    answers: Answers, contents: list[Content], tagged: Tagged | None, outputs: Outputs
) -> None:
    events = zip(tagged.category, tagged.quality, strict=True) if tagged else iter(())
    add = answers.records.append
    for message, content in zip(answers.messages, contents, strict=True):
        key, headers = message.key(), headers_of(message)
        category = quality = larger = None
        if isinstance(content, Listing):
            key = key or content.id.encode()
            category, quality = next(events)
            larger = category if len(category) > len(quality) else quality
        if not isinstance(content, Unusable):
            size = record_size(key, larger, headers)
            if size <= outputs.max_bytes:
                add((outputs.category, key, category, headers))
                add((outputs.quality, key, quality, headers))
                answers.tombstones += content is None
                continue
            detail = f"its event would have {size:,} bytes; the limit is {outputs.max_bytes:,}"
            content = Unusable(Reason.TOO_LARGE, detail)
        add(dead_letter(outputs.dead_letter, message, content, outputs.max_bytes))
        answers.dead_letter_reasons.append(content.reason)
