"""Tags marketplace listings with a category and a title-quality score."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from listing_tagger.api import Tagger, evaluate, train
    from listing_tagger.errors import UserError
    from listing_tagger.events import Label, Listing, Result

__all__ = ["Label", "Listing", "Result", "Tagger", "UserError", "evaluate", "train"]


def __getattr__(name: str) -> Any:
    # The command imports this before it can handle Ctrl-C, and the API brings numba.
    for module in ("errors", "events", "api") if name in __all__ else ():
        if found := getattr(import_module(f"{__name__}.{module}"), name, None):
            return found
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
