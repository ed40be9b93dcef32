"""What goes into the tagger and what comes out."""

import math
from typing import TYPE_CHECKING, Literal

from msgspec import Struct

MAX_ID_LENGTH = 1_000
MAX_TITLE_LENGTH = 5_000
MAX_DESCRIPTION_LENGTH = 200_000
MAX_CODE_LENGTH = 100
MAX_PATH_DEPTH = 16

CategoryPath = tuple[str, ...]

# The decoder accepts the wider types, and __post_init__ narrows them.
if TYPE_CHECKING:
    TextOrNumber = str
    PathOrText = CategoryPath
else:
    TextOrNumber = str | int | float
    PathOrText = tuple[str | int, ...] | str | int


class Listing(Struct, omit_defaults=True, gc=False):
    """A seller's listing. Raises ValueError for a field past its limit."""

    id: TextOrNumber
    title: str
    description: str | None = None
    brand: str | None = None
    seller_category: str | None = None
    price: float | None = None
    currency: str | None = None
    country: str | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.id, str):
            self.id = _id_text(self.id)
        if not 0 < len(self.id) <= MAX_ID_LENGTH:
            raise ValueError(f"id must have 1 to {MAX_ID_LENGTH:,} characters")
        if len(self.title) > MAX_TITLE_LENGTH:
            raise too_long("title", self.title, MAX_TITLE_LENGTH)
        if self.description and len(self.description) > MAX_DESCRIPTION_LENGTH:
            raise too_long("description", self.description, MAX_DESCRIPTION_LENGTH)
        if self.brand and len(self.brand) > MAX_TITLE_LENGTH:
            raise too_long("brand", self.brand, MAX_TITLE_LENGTH)
        if self.seller_category and len(self.seller_category) > MAX_TITLE_LENGTH:
            raise too_long("seller_category", self.seller_category, MAX_TITLE_LENGTH)
        if self.currency and len(self.currency) > MAX_CODE_LENGTH:
            raise too_long("currency", self.currency, MAX_CODE_LENGTH)
        if self.country and len(self.country) > MAX_CODE_LENGTH:
            raise too_long("country", self.country, MAX_CODE_LENGTH)
        if self.price is not None and not math.isfinite(self.price):
            self.price = None


class Label(Listing, omit_defaults=True, gc=False):
    """A listing with its true category, its grades, or both."""

    category: PathOrText | None = None
    clarity: int | None = None
    conciseness: int | None = None
    audit: bool = False
    group_id: TextOrNumber | None = None
    chosen: bool = False
    """Picked for being worth labelling, as by `select`, and so no fair sample."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.category is not None:
            self.category = parse_path(self.category) or None
        if self.group_id is not None:
            self.group_id = _id_text(self.group_id) or None
        if self.group_id and len(self.group_id) > MAX_ID_LENGTH:
            raise too_long("group_id", self.group_id, MAX_ID_LENGTH)
        for name, grade in (("clarity", self.clarity), ("conciseness", self.conciseness)):
            if grade not in (None, 0, 1):
                raise ValueError(f"{name} must be 0 or 1, not {grade!r}")

    @property
    def is_labelled(self) -> bool:
        return bool(self.category) or self.clarity is not None or self.conciseness is not None


class Source(Struct, gc=False):
    """The Kafka record that an event answers."""

    topic: str
    partition: int
    offset: int


class Candidate(Struct, gc=False):
    path: CategoryPath
    probability: float


class CategoryEvent(Struct, omit_defaults=True, gc=False):
    id: str
    path: CategoryPath
    confidence: float
    accepted_path: CategoryPath
    needs_review: bool
    candidates: list[Candidate]
    model_version: str
    source: Source | None = None
    category_id: str | None = None
    mapped_path: CategoryPath | None = None
    """The same category in a second taxonomy, where the version has a mapping to one."""
    mapped_category_id: str | None = None
    decided_by: Literal["person", "rule"] | None = None
    """None where the model decided."""
    rule: str | None = None


class Issue(Struct, gc=False):
    """Something wrong with a title, and the words concerned."""

    code: str
    message: str
    words: tuple[str, ...] = ()


class QualityEvent(Struct, omit_defaults=True, gc=False):
    id: str
    clarity: float | None
    conciseness: float | None
    issues: list[Issue]
    suggested_title: str | None
    model_version: str
    source: Source | None = None
    suggested_clarity: float | None = None
    suggested_conciseness: float | None = None


class Result(Struct, gc=False):
    """Both events for one listing."""

    id: str
    category: CategoryEvent
    quality: QualityEvent


def parse_path(nodes: CategoryPath | list[str] | str | int) -> CategoryPath:
    """Node names from a list, or from one string joined by `>` or `>>`."""
    parts = nodes if isinstance(nodes, tuple | list) else str(nodes).split(">")
    path = tuple(name for part in parts if (name := " ".join(str(part).split())))
    if len(path) > MAX_PATH_DEPTH:
        raise ValueError(f"category has {len(path)} levels; the limit is {MAX_PATH_DEPTH}")
    return path


def path_text(path: CategoryPath) -> str:
    return " > ".join(path)


def _id_text(value: str | float) -> str:
    # pandas and spreadsheets hold 17 as 17.0.
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value).strip()


def too_long(field: str, text: str, limit: int) -> ValueError:
    return ValueError(f"{field} has {len(text):,} characters; the limit is {limit:,}")
