"""The CPU time of the costliest records within the limits, from their bytes to their events.

python -m benchmarks.worst_records --models MODELS
"""

import argparse
import json
import logging
import random
import time
from collections.abc import Iterator
from contextlib import suppress

from listing_tagger.events import MAX_DESCRIPTION_LENGTH, MAX_TITLE_LENGTH, Label, Listing
from listing_tagger.serving.decoding import Decoder, Unusable
from listing_tagger.serving.tagger import Tagger

# Each is repeated until a field is full. U+FDFA becomes 18 characters when it is normalised.
PIECES = [
    *("a", "AB ", "ab ab ", "1.", "! ", "((a ", "a,", "sale ", "free shipping ", "red blue "),
    *("<", "<a b='", "<!--", "<script>", "&", "&amp;", "&#9", "&#xfdfa;", "&#769;&#790;", "a>"),
    *("\ufdfa", "\u3316", "\u0301\u0316", "\u0f73", "İ", "中a", "👩\u200d", "\0", "\n", "ᅡ"),
]


def texts(length: int) -> Iterator[tuple[str, str]]:
    dice = random.Random(0)
    for piece in PIECES:
        yield ascii(piece), (piece * length)[:length]
    yield "sorted marks", ("a" + "\u0301" * (length // 2) + "\u0316" * length)[:length]
    yield "one reference", "&#" + "9" * (length - 2)
    yield "distinct words", "".join(dice.choices("abcd ", k=length))
    yield "any characters", "".join(chr(dice.randrange(0x20, 0xD000)) for _ in range(length))


def events() -> Iterator[tuple[str, dict]]:
    for (name, short), (_, long) in zip(
        texts(MAX_TITLE_LENGTH), texts(MAX_DESCRIPTION_LENGTH), strict=True
    ):
        fields = dict.fromkeys(("title", "brand", "seller_category"), short)
        yield f"every text: {name}", fields | {"description": long}
        yield f"category and price: {name}", {"category": long[:49_000], "price": long}
    yield "a category as Python's list", {"category": str([1] * 16_000 + ["a"])}
    yield "many lists", {"extra": [[0] * 11] * 49_000, "brand": float("nan")}
    yield "many numbers", {"extra": [0] * 660_000, "brand": float("nan")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", required=True)
    tagger = Tagger.load(parser.parse_args().models)
    decoders = Decoder(Listing), Decoder(Label)
    logging.disable(logging.WARNING)

    def cost(record: bytes, decoder: Decoder) -> float:
        started = time.process_time()
        with suppress(Unusable):
            tagger.tag_as_json([decoder.decode(record)])
        return time.process_time() - started

    # The first use of a loop compiles or loads it.
    tagger.tag_as_json([Listing("1", text, text, text) for _, text in texts(50)])
    costs = {}
    for name, fields in events():
        record = json.dumps({"id": 1, "title": "Mug"} | fields, ensure_ascii=False).encode()
        costs[name] = max(cost(record, decoder) for decoder in decoders)
    for name in sorted(costs, key=costs.__getitem__, reverse=True)[:8]:
        print(f"{costs[name] * 1000:5.0f} ms  {name}")


if __name__ == "__main__":
    main()
