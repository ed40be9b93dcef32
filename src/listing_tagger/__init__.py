"""Tags marketplace listings with a category and a title-quality score."""

from typing import TYPE_CHECKING, Any

from listing_tagger.errors import UserError
from listing_tagger.events import Label, Listing, Result

if TYPE_CHECKING:
    from listing_tagger.api import Tagger, evaluate, train

__all__ = ["Label", "Listing", "Result", "Tagger", "UserError", "evaluate", "train"]


def __getattr__(name: str) -> Any:
    # The API brings numba, which `--help` should not wait for.
    if name in __all__:
        from listing_tagger import api

        return getattr(api, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
