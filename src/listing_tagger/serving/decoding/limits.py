"""Limits that are checked before any parser sees a record."""

from itertools import accumulate

from listing_tagger.serving.decoding.failures import Reason, Unusable

# Room for the longest description even when each character is written as a \uXXXX escape.
MAX_RECORD_BYTES = 2_000_000
MAX_NESTING = 64
# Each takes time to build, and can be written in three bytes.
MAX_CONTAINERS = 50_000

_OPEN_ARRAY, _OPEN_OBJECT = b"[{"
_STEPS = {ord("["): 1, ord("{"): 1, ord("]"): -1, ord("}"): -1}
_NOT_BRACKETS = bytes(byte for byte in range(256) if byte not in _STEPS)


def is_flat_object(record: bytes) -> bool:
    """A quick way to see that most records are JSON within both limits."""
    return (
        0 < len(record) <= MAX_RECORD_BYTES
        and record[0] == _OPEN_OBJECT
        and _OPEN_ARRAY not in record
        and _OPEN_OBJECT not in record[1:]
    )


def check_size(record: bytes) -> None:
    if len(record) > MAX_RECORD_BYTES:
        raise Unusable(
            Reason.TOO_LARGE,
            f"the record has {len(record):,} bytes; the limit is {MAX_RECORD_BYTES:,}",
        )


def check_nesting(json: bytes) -> None:
    """Parsers recurse, and where they give up depends on the Python version and the caller."""
    if is_flat_object(json) or json.count(b"[") + json.count(b"{") <= MAX_NESTING:
        return
    unescaped = json.replace(b"\\\\", b"").replace(b'\\"', b"")
    brackets = b"".join(unescaped.split(b'"')[::2]).translate(None, _NOT_BRACKETS)
    depths = accumulate(map(_STEPS.__getitem__, brackets[: 2 * MAX_CONTAINERS]))
    if any(map(MAX_NESTING.__lt__, depths)):
        raise Unusable(Reason.TOO_DEEP, f"the record nests deeper than {MAX_NESTING} levels")
    if len(brackets) > 2 * MAX_CONTAINERS:
        raise Unusable(
            Reason.TOO_LARGE, f"the record has over {MAX_CONTAINERS:,} lists and objects"
        )
