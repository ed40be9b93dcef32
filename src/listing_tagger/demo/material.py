"""What the demo learns from at first, what it learns later, and what it streams."""

import itertools
import random
from collections import Counter
from typing import NamedTuple

from listing_tagger.catalogues.sample import sample_labels, sample_listings
from listing_tagger.errors import UserError
from listing_tagger.events import Label, Listing

MAX_STREAMED = 5_000
MIN_ROWS = 20


class Material(NamedTuple):
    rows: list[Label]
    listings: list[Listing]
    """None of them is among the rows."""
    is_sample: bool


class HeldBack(NamedTuple):
    """The labels that are held back for the retraining."""

    labels: list[Label]
    department: str | None


def sample_material() -> Material:
    return Material(sample_labels(), list(itertools.islice(sample_listings(), MAX_STREAMED)), True)


def material_from(rows: list[Label]) -> Material:
    """Holds out a tenth of the rows to stream."""
    if len(rows) < MIN_ROWS:
        raise UserError(f"The demo needs {MIN_ROWS} labelled rows, and got {len(rows)}. Give more.")
    shuffled = random.Random(0).sample(rows, len(rows))
    count = min(len(rows) // 10, MAX_STREAMED)
    listings = [
        Listing(**{field: getattr(row, field) for field in Listing.__struct_fields__})
        for row in shuffled[:count]
    ]
    return Material(shuffled[count:], listings, False)


def hold_back(rows: list[Label]) -> tuple[list[Label], HeldBack]:
    """The smallest top-level category that is large enough to notice, or else a tenth of all."""
    sizes = Counter(row.category[0] for row in rows if row.category)
    noticeable = [name for name, size in sizes.most_common() if 0.05 <= size / len(rows) <= 0.5]
    if not noticeable:
        return rows[len(rows) // 10 :], HeldBack(rows[: len(rows) // 10], None)
    department = noticeable[-1]
    later = [row for row in rows if row.category and row.category[0] == department]
    first = [row for row in rows if not row.category or row.category[0] != department]
    return first, HeldBack(later, department)
