"""Tags marketplace listings with a category and a title-quality score."""

from typing import TYPE_CHECKING, Any

from listing_tagger.errors import UserError
from listing_tagger.events import Label, Listing, Result

if TYPE_CHECKING:
    from listing_tagger.api import Tagger

__all__ = ["Label", "Listing", "Result", "Tagger", "UserError"]


def __getattr__(name: str) -> Any:
    # The tagger brings numba, which `--help` should not wait for.
    if name == "Tagger":
        from listing_tagger.api import Tagger

        return Tagger
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
