"""The limit: the same loop with no model. It decodes, and sends events that were made earlier."""

import itertools
import sys
from pathlib import Path

import msgspec
from confluent_kafka import Message

from benchmarks.peers.job import start
from benchmarks.peers.loop import serve

if __name__ == "__main__":
    lines = Path(sys.argv[2]).read_bytes().splitlines()
    ready_made = itertools.cycle(zip(lines[::2], lines[1::2], strict=True))

    def answer(messages: list[Message]) -> list[tuple[bytes, bytes]]:
        for message in messages:
            msgspec.json.decode(message.value())
        return list(itertools.islice(ready_made, len(messages)))

    serve(start(), answer)
