"""From listings to the advice on their titles."""

from collections.abc import Sequence
from functools import cache

from listing_tagger.advice.messages import advise
from listing_tagger.advice.rules import TitleRules
from listing_tagger.events import Listing, QualityEvent
from listing_tagger.featurizers.batch import Batch, chunks_of
from listing_tagger.featurizers.text import tokenize
from listing_tagger.featurizers.title.words import Lexicon


def check_titles(
    listings: Sequence[Listing], rules: TitleRules | None = None
) -> list[QualityEvent]:
    """Issues and suggestions that need no model. Scores are None, and the version is empty."""
    rules = rules or _default_rules()
    return [
        QualityEvent(listing.id, None, None, issues, suggestion, "")
        for chunk in chunks_of(listings)
        for listing, issues, suggestion in zip(
            chunk, *advise(Batch(chunk), _built_in_lexicon(), rules), strict=True
        )
    ]


_default_rules = cache(TitleRules)


@cache
def _built_in_lexicon() -> Lexicon:
    # Imported here, because a worker always has a model and should not load a dictionary.
    from listing_tagger.featurizers.title.lexicon_training import learn_lexicon

    return learn_lexicon(tokenize([]), [], {})
