"""All that is known about older stored formats.

A record in an older format is upgraded in memory each time it is read. Nothing is written back,
so a store on a read-only disk opens too, and the checksums of its files stay true.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import Any, Literal

import msgspec

from listing_tagger.parts import Arrays

# Raise it for any change that needs a step here, or that an older release would misread.
FORMAT = 2

Kind = Literal[
    "manifest", "state", "job", "model", "drift_reference", "label_rules", "held_out", "verdict"
]
Record = dict[str, Any]
"""Decoded JSON. Where the stored object held an array, the record holds that array's name."""
Step = Callable[[Record, Arrays], None]

_STEPS: dict[tuple[Kind, int], list[Step]] = defaultdict(list)


def upgrade(kind: Kind, content: bytes, written_as: int, arrays: Arrays | None = None) -> bytes:
    """The JSON that this release would have written. A `format` field in it is left as it was."""
    steps = [step for old in range(written_as, FORMAT) for step in _STEPS.get((kind, old), [])]
    if not steps:
        return content
    record, arrays = msgspec.json.decode(content), Arrays() if arrays is None else arrays
    for step in steps:
        step(record, arrays)
    return msgspec.json.encode(record)


def _upgrades(kind: Kind, from_format: int) -> Callable[[Step], Step]:
    """Registers a step, which edits a record in place. Steps run in the order of this file."""

    def register(step: Step) -> Step:
        _STEPS[kind, from_format].append(step)
        return step

    return register
