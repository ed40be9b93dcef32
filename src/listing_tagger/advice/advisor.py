"""From listings and their scores to issues and suggested titles."""

from collections.abc import Sequence
from functools import cache
from math import isnan
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from listing_tagger.advice.review import Review
from listing_tagger.advice.rules import TitleRules
from listing_tagger.advice.shortening import LESS_FILLER, STILL_STUFFED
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
# Cutting filler alone seldom raises conciseness by more.
_GAIN_FROM_FILLER = 0.15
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
    events = []
    for chunk in chunks_of(listings):
        review = _review(chunk, _built_in_lexicon(), Usage(), rules or _default_rules())
        never = np.zeros(len(chunk), np.bool_)
        suggestions = _settled(review.drafts(never)[0], review, never)
        for row, issues in enumerate(review.issues(never, np.ones(len(chunk)))):
            events.append(QualityEvent(chunk[row].id, None, None, issues, suggestions.get(row), ""))
    return events


def advise(
    listings: Sequence[Listing], predicted: Predictions, model: Model, rules: TitleRules
) -> Advice:
    """`predicted` is what the model gave these listings."""
    is_wordy = (predicted.conciseness < rules.min_conciseness) & ("wordy" not in rules.ignore)
    review = _review(listings, model.quality.lexicon, model.usage, rules)
    drafts, outcomes = review.drafts(is_wordy)
    issues, count = review.issues(is_wordy, predicted.clarity), len(listings)
    advice = Advice(issues, [None] * count, [None] * count, [None] * count)

    if model.usage.expected is not None and "missing_attribute" not in rules.ignore:
        paths, confidence = predicted.category.candidates, predicted.category.probabilities
        expected = model.usage.expected[paths[:, 0]] * (confidence[:, 0] >= _LEAST_CONFIDENCE)
        for row, name in review.missing(expected):
            issues[row].append(Issue("missing_attribute", _MISSING[name]))

    if not drafts:
        return advice

    # Rewording is worth its risk only if it takes a title at least halfway to a pass, or makes it
    # fit. Where much repetition could not be cut, the title was probably not understood.
    needed_gain = (rules.min_conciseness - predicted.conciseness) / 2
    needed_gain[(outcomes == 0) | review.is_long] = -np.inf
    is_hopeless = (outcomes == LESS_FILLER) & (needed_gain > _GAIN_FROM_FILLER)
    is_hopeless |= (outcomes == STILL_STUFFED) & ~review.is_long
    for row in np.flatnonzero(is_hopeless).tolist():
        del drafts[row]

    if settled := _settled(drafts, review, is_wordy):
        rows, scores = _better(settled, needed_gain, listings, predicted, model, rules)
        for row, *both in zip(rows.tolist(), *scores.astype(float).round(4).tolist(), strict=True):
            advice.suggestions[row] = settled[row]
            advice.clarity[row], advice.conciseness[row] = [None if isnan(s) else s for s in both]
    return advice


def _review(
    listings: Sequence[Listing], lexicon: Lexicon, usage: Usage, rules: TitleRules
) -> Review:
    titles = [listing.title.strip() for listing in listings]
    return Review(titles, [listing.brand or "" for listing in listings], lexicon, usage, rules)


def _settled(drafts: dict[int, str | None], first: Review, is_wordy: Array) -> dict[int, str]:
    """One mend can open the way to another, so a draft is reviewed until no pass changes it."""
    settled: dict[int, str] = {}
    for _ in range(_MOST_PASSES):
        if not (titles := {row: draft for row, draft in drafts.items() if draft}):
            break
        rows, review = list(titles), first.again(titles)
        changed = review.drafts((is_wordy | first.is_long)[rows])[0]
        drafts = {rows[at]: draft for at, draft in changed.items()}
        fitting = np.compress(~review.is_long, rows).tolist()
        settled |= {row: titles[row] for row in fitting if row not in drafts}
    return settled


def _better(
    drafts: dict[int, str],
    needed_gain: Array,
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
    if len(scored := np.flatnonzero(is_new)):
        scores[:, scored] = model.quality.predict(mended.take(scored), before.category[scored])

    # A low score may not fall, and a good one may not become low. NaN is never worse.
    is_worse = conciseness < before.conciseness + needed_gain[rows]
    for new, old, least in (
        (clarity, before.clarity, rules.min_clarity),
        (conciseness, before.conciseness, rules.min_conciseness),
    ):
        is_worse |= new < np.minimum(old, np.maximum(old - _TOLERATED_FALL, least))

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
