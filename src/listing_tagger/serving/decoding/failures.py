"""The two ways in which decoding fails: the record is at fault, or it is not."""

from enum import StrEnum

from listing_tagger.errors import UserError

MAX_DETAIL_LENGTH = 300
# Schema Registry's serialisers write a zero byte and a four-byte schema id before the payload.
FRAME_SIZE = 5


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
