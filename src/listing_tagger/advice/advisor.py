"""From listings and their scores to issues and suggested titles."""

from collections.abc import Sequence
from functools import cache
from math import isnan
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from listing_tagger.advice.review import MOST_CHARACTERS, Review
from listing_tagger.advice.rules import TitleRules
from listing_tagger.events import Issue, Listing, QualityEvent
from listing_tagger.featurizers.batch import Batch, chunks_of
from listing_tagger.featurizers.text import normalise, tokenize
from listing_tagger.featurizers.title.usage import ATTRIBUTES, Usage
from listing_tagger.featurizers.title.words import Lexicon
from listing_tagger.models.model import Model
from listing_tagger.models.predictions import Predictions
from listing_tagger.parts import Array

_MOST_PASSES = 5
# A title that scores well may lose this much by mending, which is within the scores' noise.
_TOLERATED_FALL = 0.05
# Below this confidence, the category is too doubtful to say what its titles usually give.
_LEAST_CONFIDENCE = 0.5
_MISSING = {
    name: f"Most good titles in this category give the {name}, and this one does not seem to"
    for name in ATTRIBUTES
}


class Advice(NamedTuple):
    """Each field has an entry for each listing."""

    issues: list[list[Issue]]
    suggestions: list[str | None]
    clarity: list[float | None]
    """Of the suggestion, as is `conciseness`."""
    conciseness: list[float | None]


def check_titles(
    listings: Sequence[Listing], rules: TitleRules | None = None
) -> list[QualityEvent]:
    """Issues and suggestions that need no model. Scores are None, and the version is empty."""
    lexicon, rules = _built_in_lexicon(), rules or _default_rules()
    events = []
    for chunk in chunks_of(listings):
        never = np.zeros(len(chunk), np.bool_)
        _, issues, suggestions = _review(chunk, never, never, lexicon, Usage(), rules)
        for row, listing in enumerate(chunk):
            events.append(
                QualityEvent(listing.id, None, None, issues[row], suggestions.get(row), "")
            )
    return events


def advise(
    listings: Sequence[Listing], predicted: Predictions, model: Model, rules: TitleRules
) -> Advice:
    """`predicted` is what the model gave these listings."""
    is_wordy = (predicted.conciseness < rules.min_conciseness) & ("wordy" not in rules.ignore)
    is_unclear = (predicted.clarity < rules.min_clarity) & ("unclear" not in rules.ignore)
    lexicon, usage = model.quality.lexicon, model.usage
    review, issues, drafts = _review(listings, is_wordy, is_unclear, lexicon, usage, rules)

    if usage.expected is not None and "missing_attribute" not in rules.ignore:
        is_sure = predicted.category.probabilities[:, 0] >= _LEAST_CONFIDENCE
        for row, name in review.missing(
            usage.expected[predicted.category.candidates[:, 0]] * is_sure
        ):
            issues[row].append(Issue("missing_attribute", _MISSING[name]))

    count = len(listings)
    advice = Advice(issues, [None] * count, [None] * count, [None] * count)
    if drafts:
        rows, scores = _better(drafts, review.outcomes > 0, listings, predicted, model, rules)
        for row, *both in zip(rows.tolist(), *scores.astype(float).round(4).tolist(), strict=True):
            advice.suggestions[row] = drafts[row]
            advice.clarity[row], advice.conciseness[row] = [None if isnan(s) else s for s in both]
    return advice


def _review(
    listings: Sequence[Listing],
    is_wordy: Array,
    is_unclear: Array,
    lexicon: Lexicon,
    usage: Usage,
    rules: TitleRules,
) -> tuple[Review, list[list[Issue]], dict[int, str]]:
    """The first pass, its issues, and the drafts that a further pass would not change."""
    titles = [listing.title.strip() for listing in listings]
    brands = [listing.brand or "" for listing in listings]
    longest = rules.max_length if "too_long" not in rules.ignore else MOST_CHARACTERS
    is_long = np.fromiter(map(len, titles), np.int64, len(titles)) > longest
    first = Review(titles, brands, lexicon, usage, rules)
    issues, changed = first.issues(is_wordy, is_unclear), first.drafts(is_wordy, is_long)

    # One mend can open the way to another, so each draft is reviewed until it settles.
    settled: dict[int, str] = {}
    for _ in range(_MOST_PASSES):
        if not (drafts := {row: draft for row, draft in changed.items() if draft}):
            break
        rows = list(drafts)
        review = Review(list(drafts.values()), [brands[r] for r in rows], lexicon, usage, rules)
        again = review.drafts(is_wordy[rows], is_long[rows])
        changed = {rows[at]: draft for at, draft in again.items()}
        settled |= {
            row: draft
            for row, draft in drafts.items()
            if row not in changed and rules.min_length <= len(draft) <= longest
        }
    return first, issues, settled


def _better(
    drafts: dict[int, str],
    is_reworded: Array,
    listings: Sequence[Listing],
    predicted: Predictions,
    model: Model,
    rules: TitleRules,
) -> tuple[Array, Array]:
    """The rows whose drafts are no worse and keep their category, and those drafts' scores."""
    rows = np.array(list(drafts))
    before = predicted[rows]
    mended = Batch([replace(listings[row], title=title) for row, title in drafts.items()])
    scores = clarity, conciseness = np.array([before.clarity, before.conciseness])
    # The model reads "&amp;" as "&" already, so many drafts need no scoring.
    is_new = np.array([normalise(listings[r].title) != normalise(t) for r, t in drafts.items()])
    if len(new_rows := np.flatnonzero(is_new)):
        scores[:, new_rows] = model.quality.predict(
            mended.take(new_rows), before.category[new_rows]
        )

    is_worse = np.zeros(len(rows), np.bool_)
    for new, old, least in (
        (clarity, before.clarity, rules.min_clarity),
        (conciseness, before.conciseness, rules.min_conciseness),
    ):
        # A low score may not fall, and a good one may not become low. NaN is never worse.
        is_worse |= new < np.minimum(old, np.maximum(old - _TOLERATED_FALL, least))
    # Rewording a title is worth its risk only if it gets at least halfway to a pass.
    falls_short = conciseness < (before.conciseness + rules.min_conciseness) / 2
    is_worse |= falls_short & is_reworded[rows] & (before.title_length <= rules.max_length)

    if len(checked := np.flatnonzero(is_new & ~is_worse)):
        paths = model.category.predict(mended.take(checked)).candidates[:, 0]
        is_worse[checked] = paths != before.category.candidates[checked, 0]
    return rows[~is_worse], scores[:, ~is_worse]


_default_rules = cache(TitleRules)


@cache
def _built_in_lexicon() -> Lexicon:
    # Imported here, because a worker always has a model and should not load a dictionary.
    from listing_tagger.featurizers.title.lexicon_training import learn_lexicon

    return learn_lexicon(tokenize([]), [], {})
