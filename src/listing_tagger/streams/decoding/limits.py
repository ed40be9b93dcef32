"""Limits that are checked before any parser sees a record."""

from itertools import accumulate

from listing_tagger.streams.decoding.failures import Reason, Unusable

# Room for the longest description even when each character is written as a \uXXXX escape.
MAX_RECORD_BYTES = 2_000_000
MAX_NESTING = 64

_OPEN_ARRAY = ord("[")
_STEPS = {ord("["): 1, ord("{"): 1, ord("]"): -1, ord("}"): -1}
_NOT_BRACKETS = bytes(byte for byte in range(256) if byte not in _STEPS)


def check_size(record: bytes) -> None:
    if len(record) > MAX_RECORD_BYTES:
        raise Unusable(
            Reason.TOO_LARGE,
            f"the record has {len(record):,} bytes; the limit is {MAX_RECORD_BYTES:,}",
        )


def check_nesting(json: bytes) -> None:
    """Parsers recurse, and where they give up depends on the Python version and the caller."""
    if _OPEN_ARRAY not in json and json.rfind(b"{") <= 0:
        return
    if json.count(b"[") + json.count(b"{") <= MAX_NESTING:
        return
    unescaped = json.replace(b"\\\\", b"").replace(b'\\"', b"")
    brackets = b"".join(unescaped.split(b'"')[::2]).translate(None, _NOT_BRACKETS)
    if any(map(MAX_NESTING.__lt__, accumulate(map(_STEPS.__getitem__, brackets)))):
        raise Unusable(Reason.TOO_DEEP, f"the record nests deeper than {MAX_NESTING} levels")
