"""Why a listing got its category: its words, the training listings like it, and why not another."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from msgspec import Struct
from msgspec.structs import replace
from scipy import sparse

from listing_tagger.events import (
    MAX_TITLE_LENGTH,
    CategoryEvent,
    CategoryPath,
    Label,
    Listing,
    QualityEvent,
    path_text,
)
from listing_tagger.featurizers.batch import Batch
from listing_tagger.featurizers.text import tokenize
from listing_tagger.lifecycle.label_rules import LabelRules
from listing_tagger.models.category.model import CategoryModel
from listing_tagger.parts import Array
from listing_tagger.serving.category_search import CategorySearch
from listing_tagger.serving.tagger import Tagger

SHOWN = 5

# Each word is tried by tagging the listing without it, so both counts bound the work.
_MOST_WORDS_TRIED = 200
_MOST_WORDS_READ = 1_000
# How much a word of each field counts in the search for similar titles.
_FIELD_WEIGHTS = {"title": 1.0, "brand": 1.0, "seller_category": 0.5, "description": 0.2}


class Word(Struct):
    word: str
    weight: float
    """How far the path's probability falls without the word."""


class Similar(Struct):
    id: str
    title: str
    category: CategoryPath
    similarity: float


class WordCount(Struct):
    """How many training titles of each of the two paths have the word."""

    word: str
    chosen: int
    named: int


class WhyNot(Struct):
    path: CategoryPath
    reason: str
    probability: float | None = None
    """None for a path that is not among the candidates."""
    training_listings: int = 0
    words_against: list[WordCount] = []
    words_for: list[WordCount] = []
    similar: list[Similar] = []


class Explanation(Struct):
    id: str
    category: CategoryEvent
    quality: QualityEvent
    words: list[Word]
    similar: list[Similar]
    why_not: WhyNot | None


def words_for_best_path(model: CategoryModel, listing: Listing) -> list[Word]:
    """The words of any field without which the best path is less likely, strongest first."""
    fields = _words_by_field(listing)
    tried = list(dict.fromkeys(chain(*fields.values())))[:_MOST_WORDS_TRIED]

    def without(gone: str | None) -> Listing:
        texts = {name: " ".join(w for w in words if w != gone) for name, words in fields.items()}
        return replace(listing, **{name: text[:MAX_TITLE_LENGTH] for name, text in texts.items()})

    predicted = model.predict(Batch([listing, *map(without, [None, *tried])]))
    is_best = (predicted.candidates == predicted.candidates[0, 0]) & (predicted.candidates >= 0)
    _, with_all, *rest = (predicted.probabilities * is_best).sum(axis=1).tolist()
    words = [Word(word, with_all - left) for word, left in zip(tried, rest, strict=True)]
    return sorted((word for word in words if word.weight > 0), key=lambda word: -word.weight)


class Explainer:
    """Holds one version's training rows, with a TF-IDF index of their titles and brands."""

    def __init__(self, tagger: Tagger, rows: Sequence[Label]) -> None:
        self._tagger = tagger
        self._taxonomy = tagger.model.category.taxonomy
        self._rows = [row for row in rows if row.category]
        self._paths = self._taxonomy.numbers([row.category for row in self._rows])
        tokens = tokenize([f"{row.title} {row.brand or ''}" for row in self._rows])
        self._hashes, columns = np.unique(tokens.hashes, return_inverse=True)
        shape = len(self._rows), len(self._hashes)
        index = sparse.csr_array((np.ones(len(columns), bool), columns, tokens.rows), shape)
        index.sum_duplicates()
        self._has_word = index.tocsc()
        self._idf = np.log1p(len(self._rows) / np.diff(self._has_word.indptr))
        self._lengths = np.sqrt(index @ self._idf**2).clip(1e-9)

    def explain(self, listing: Listing, why_not: CategoryPath | None = None) -> Explanation:
        """`why_not` is a path or a category id that the caller expected instead."""
        [result] = self._tagger.tag([listing])
        event = result.category
        words = (
            [] if event.decided_by else words_for_best_path(self._tagger.model.category, listing)
        )
        columns, similarity = self._search(listing)
        lost = self._why_not(why_not, event, columns, similarity) if why_not else None
        similar = self._most_similar(similarity)
        return Explanation(listing.id, event, result.quality, words[: 2 * SHOWN], similar, lost)

    def _search(self, listing: Listing) -> tuple[dict[str, int], Array]:
        """The index's column for each word that it has, and each row's cosine similarity."""
        weights: dict[str, float] = {}
        for field, words in _words_by_field(listing).items():
            weights = dict.fromkeys(words, _FIELD_WEIGHTS[field]) | weights
        tokens = tokenize(list(weights))
        places = np.searchsorted(self._hashes, tokens.hashes).tolist()
        found = {
            word: place
            for index, place in enumerate(places)
            if tokens.hashes[index] in self._hashes[place : place + 1]
            and (word := tokens.word(index)) in weights
        }
        columns = list(found.values())
        query = self._idf[columns] * [weights[word] for word in found]
        products = self._has_word[:, columns] @ (query * self._idf[columns])
        return found, products / self._lengths / (np.linalg.norm(query) or 1)

    def _most_similar(self, similarity: Array) -> list[Similar]:
        found = np.flatnonzero(similarity)
        best = found[np.argsort(-similarity[found], kind="stable")[:SHOWN]].tolist()
        rows = [(self._rows[place], round(float(similarity[place]), 4)) for place in best]
        return [Similar(row.id, row.title, row.category or (), cosine) for row, cosine in rows]

    def _why_not(
        self, named: CategoryPath, event: CategoryEvent, columns: dict[str, int], similarity: Array
    ) -> WhyNot:
        if event.decided_by and event.rule:
            return WhyNot(named, f"The rule {event.rule!r} set the category.")
        path = self._tagger.categories.resolve(named)
        if path not in self._taxonomy.paths:
            near = CategorySearch(self._taxonomy, LabelRules()).find(named[-1], 3)
            hint = f" The nearest names: {'; '.join(path_text(c.path) for c in near)}."
            reason = "No training listing has this category, so the model never answers with it."
            return WhyNot(named, reason + (hint if near else ""))

        chosen, ours = (self._paths == n for n in self._taxonomy.numbers([event.path, path]))
        probability = next((c.probability for c in event.candidates if c.path == path), None)
        lost = WhyNot(path, "", probability, int(ours.sum()))
        lost.similar = self._most_similar(similarity * ours)
        if not event.path:
            lost.reason = "The model knows nothing in this listing, so it chose no category."
            return lost
        if path == event.path:
            lost.reason = "It did not lose: it is the chosen category."
            return lost

        has_word = self._has_word[:, list(columns.values())].T
        in_chosen, in_ours = has_word @ chosen.astype(int), has_word @ ours.astype(int)
        sizes = max(chosen.sum(), 1), max(ours.sum(), 1)
        # A word speaks for the path in whose titles it is commoner, the more so the rarer it is.
        lean = (in_chosen / sizes[0] - in_ours / sizes[1]) * self._idf[list(columns.values())]
        counts = list(map(WordCount, columns, in_chosen.tolist(), in_ours.tolist()))
        lost.words_against = [counts[at] for at in np.argsort(-lean)[:SHOWN] if lean[at] > 0]
        lost.words_for = [counts[at] for at in np.argsort(lean)[:SHOWN] if lean[at] < 0]
        lost.reason = _reason(lost, event, int(chosen.sum()))
        return lost


def _reason(lost: WhyNot, event: CategoryEvent, chosen_listings: int) -> str:
    reason = "It is not among the candidates."
    if lost.probability is not None:
        reason = (
            f"It has {lost.probability:.1%}, against {event.confidence:.1%} for the chosen one."
        )
    if lost.words_against:
        word = lost.words_against[0]
        reason += (
            f' "{word.word}" is in {word.chosen:,} of the {chosen_listings:,} training titles of '
            f"the chosen category, and in {word.named:,} of this one's {lost.training_listings:,}."
        )
    if not lost.training_listings:
        reason += " No training listing has it, so the model knows only its name."
    elif not lost.similar:
        reason += " None of its training titles shares a word with this listing."
    return reason


def _words_by_field(listing: Listing) -> dict[str, list[str]]:
    tokens = tokenize([getattr(listing, field) for field in _FIELD_WEIGHTS])
    spans = zip(tokens.rows[:-1].tolist(), tokens.rows[1:].tolist(), strict=True)
    return {
        field: [tokens.word(word) for word in range(start, end)[:_MOST_WORDS_READ]]
        for field, (start, end) in zip(_FIELD_WEIGHTS, spans, strict=True)
    }
