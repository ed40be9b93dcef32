"""Why a record may be refused, and the limits that are checked before any parser sees it."""

from enum import StrEnum
from itertools import accumulate

from listing_tagger.errors import UserError

MAX_DETAIL_LENGTH = 300
# Schema Registry's serialisers write a zero byte and a four-byte schema id before the payload.
FRAME_SIZE = 5
# Room for the longest description even when each character is written as a \uXXXX escape.
MAX_RECORD_BYTES = 2_000_000
MAX_NESTING = 64
# Each takes time to build, and can be written in three bytes.
MAX_CONTAINERS = 50_000

_OPEN_ARRAY, _OPEN_OBJECT = b"[{"
_STEPS = {ord("["): 1, ord("{"): 1, ord("]"): -1, ord("}"): -1}
_NOT_BRACKETS = bytes(byte for byte in range(256) if byte not in _STEPS)


class Reason(StrEnum):
    """A fixed set, because each becomes a metric label."""

    TOO_LARGE = "too_large"
    TOO_DEEP = "too_deep"
    MALFORMED = "malformed"
    INVALID_FIELD = "invalid_field"
    UNKNOWN_SCHEMA = "unknown_schema"
    NO_KEY = "no_key"
    TAGGING_FAILED = "tagging_failed"


class Unusable(Exception):
    """The record would fail again on any retry, so it belongs with the dead letters."""

    def __init__(self, reason: str, detail: str) -> None:
        self.reason = str(reason)
        # The detail can quote the record, and ends up in a header.
        self.detail = detail[:MAX_DETAIL_LENGTH].encode(errors="backslashreplace").decode()
        super().__init__(self.reason, self.detail)

    def __str__(self) -> str:
        return f"{self.reason}: {self.detail}"


class Deleted(Unusable):
    """The record says that its listing was deleted. With a key, it stands for a tombstone."""

    def __init__(self) -> None:
        super().__init__(Reason.NO_KEY, "a delete needs a key")


class RegistryUnavailable(UserError):
    """The record may well be good: leave its offset uncommitted."""


def is_flat_object(record: bytes) -> bool:
    """A quick way to see that most records are JSON within both limits."""
    return (
        len(record) <= MAX_RECORD_BYTES
        and record.rfind(_OPEN_OBJECT) == 0
        and _OPEN_ARRAY not in record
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
