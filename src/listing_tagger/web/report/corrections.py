"""Likely wrong labels as CSV that can be corrected and given to `publish --labels` or `train`."""

from collections.abc import Iterable
from typing import Any

from listing_tagger.catalogues.formats.delimited import csv_text
from listing_tagger.events import CategoryPath, Listing, path_text
from listing_tagger.lifecycle.evaluation.suspects import Suspect

_LABEL_FIELDS = ("category", "clarity", "conciseness")
_LISTING_FIELDS = [field for field in Listing.__struct_fields__ if field not in ("id", "title")]

# The byte-order mark tells Excel that the file is UTF-8.
HEADER = "\ufeff" + csv_text(
    [["id", "title", *_LABEL_FIELDS, "suggested", "confidence", *_LISTING_FIELDS]]
)


def corrections_csv(suspects: Iterable[Suspect]) -> str:
    """Each row keeps its given label: only a person may turn a suggestion into one."""
    return HEADER + "".join(csv_line(suspect, suspect.given) for suspect in suspects)


def csv_line(suspect: Suspect, label: CategoryPath | int) -> str:
    row = suspect.row
    labels = [label_text(label) if field == suspect.field else None for field in _LABEL_FIELDS]
    advice = [label_text(suspect.suggested), round(suspect.confidence, 4)]
    rest: list[Any] = [getattr(row, field) for field in _LISTING_FIELDS]
    return csv_text([[row.id, row.title, *labels, *advice, *rest]])


def label_text(label: CategoryPath | int) -> str:
    return str(label) if isinstance(label, int) else path_text(label)
