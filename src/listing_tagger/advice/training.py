"""Learns how a catalogue's sellers use their words."""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from listing_tagger.advice.lists import OWN_BRAND, join_lists
from listing_tagger.advice.reading import BREAK, SPACED, Reading, read
from listing_tagger.advice.review import MOST_CHARACTERS
from listing_tagger.advice.wording import attributes_given
from listing_tagger.events import Listing
from listing_tagger.featurizers.batch import Batch, chunks_of
from listing_tagger.featurizers.text import mix
from listing_tagger.featurizers.title.glossary import BRAND, FUNCTION_WORD, WordLists
from listing_tagger.featurizers.title.lexicon_training import english_words
from listing_tagger.featurizers.title.usage import (
    ATTRIBUTES,
    COMMON,
    ENGLISH,
    LOWERS_CLARITY,
    LOWERS_CONCISENESS,
    MODIFIER,
    NAME,
    Usage,
)
from listing_tagger.featurizers.vocabulary import Vocabulary
from listing_tagger.models.model import Model
from listing_tagger.models.predictions import Predictions
from listing_tagger.parts import Array

_MOST_TITLES = 100_000
_MOST_SPELLINGS = 30_000
_COMMON_COUNT, _COLLOCATION_COUNT = 8, 3
# An attribute is expected where this share of at least so many good titles give it.
_EXPECTED_SHARE, _FEWEST_GOOD_TITLES = 0.7, 10
_LOW_SCORE, _MOST_WORDS_TRIED = 0.7, 30_000
# A word is filler if scores rise this much without it, counting a few more tries that gave nothing.
_LEAST_RISE, _DOUBT = 0.08, 3
_WORD = re.compile(r"(?<![\w'’])[^\W\d_]+(?:['’][^\W\d_]+)?(?![\w'’])")


def learn_usage(
    listings: Sequence[Listing], predicted: Predictions, model: Model, additions: WordLists
) -> Usage:
    """`predicted` holds the model's held-out answer for each listing."""
    rows = np.random.default_rng(0).permutation(len(listings))[:_MOST_TITLES]
    # A title that is listed a hundred times is still one seller's habit.
    distinct = {listings[row].title[:MOST_CHARACTERS]: row for row in rows.tolist()}
    titles, rows = list(distinct), np.array(list(distinct.values()), np.int64)
    brands = [listings[row].brand or "" for row in distinct.values()]
    reading = read(titles, brands, model.quality.lexicon, Usage(), join_lists(additions, []))
    text, sampled = "".join(titles), [listings[row] for row in distinct.values()]
    rises = _rises(reading, text, sampled, predicted[rows], model)
    words, traits, is_english = _traits(reading, text, rises)
    paths = predicted.category.candidates[rows, 0]
    is_good = ~(np.fmin(predicted.clarity, predicted.conciseness)[rows] < 0.5) & (paths >= 0)
    given = attributes_given(reading.words, reading.rows)[0]
    expected = _expected(given[is_good], paths[is_good], len(model.category.taxonomy))
    return Usage(
        _spellings(titles, is_english), words, traits, _collocations(reading), expected, is_english
    )


def _rises(
    reading: Reading, text: str, listings: list[Listing], predicted: Predictions, model: Model
) -> Array:
    """How far clarity and conciseness rise without each word of the titles that score low.

    NaN for the words that were not tried.
    """
    spans, bounds = reading.words[["begin", "end"]], reading.text.rows.tolist()
    owners = np.arange(len(listings)).repeat(np.diff(reading.rows))
    is_low = np.fmin(predicted.clarity, predicted.conciseness)[owners] < _LOW_SCORE
    rises = np.full((2, len(owners)), np.nan, np.float32)
    for chunk in chunks_of(np.flatnonzero(is_low)[:_MOST_WORDS_TRIED]):
        rows, without = owners[chunk], []
        for row, (begin, end) in zip(rows.tolist(), spans[chunk].tolist(), strict=True):
            title = f"{text[bounds[row] : begin]} {text[end : bounds[row + 1]]}"
            without.append(replace(listings[row], title=title))
        distinct, places = np.unique(rows, return_inverse=True)
        whole = model.quality.predict(Batch(listings).take(distinct), predicted.category[distinct])
        shorter = model.quality.predict(Batch(without), predicted.category[rows])
        rises[:, chunk] = np.array(shorter) - np.array(whole)[:, places]
    return rises


def _traits(reading: Reading, text: str, rises: Array) -> tuple[Vocabulary, Array, bool]:
    words = reading.words
    keys, firsts, numbers, counts = np.unique(
        words["written"], return_index=True, return_inverse=True, return_counts=True
    )

    def share(is_so: Array) -> Array:
        return np.bincount(numbers, is_so, len(keys)) / counts

    spelled = [text[begin:end].lower() for begin, end in words[["begin", "end"]][firsts].tolist()]
    is_english = np.array([word in english_words() for word in spelled], np.bool_)
    # Languages share their short words, and another alphabet cannot be taken for English.
    is_telling = np.array([len(w) > 3 and w.isalpha() and w[0] < "\u0250" for w in spelled], bool)
    opens = np.isin(np.arange(len(words)), reading.rows)
    is_brand = words["kinds"] & (BRAND | OWN_BRAND) == BRAND | OWN_BRAND
    ends_a_phrase = (words["right"] >= BREAK) | np.roll(words["kinds"] & FUNCTION_WORD > 0, -1)
    traits = (
        ENGLISH * is_english
        | COMMON * (counts >= _COMMON_COUNT)
        | NAME * (share(opens | is_brand) >= 0.5)
        | MODIFIER * (share(ends_a_phrase) < 0.15)
    )
    # A word that is repeated always lowers the score, which says nothing of the word itself.
    owners = np.arange(len(reading.rows) - 1, dtype=np.uint64).repeat(np.diff(reading.rows))
    _, places, mentions = np.unique(words["stem"] + owners, return_inverse=True, return_counts=True)
    is_tried = (mentions[places] == 1) & ~np.isnan(rises)
    for trait, rise, tried in zip(
        (LOWERS_CLARITY, LOWERS_CONCISENESS), rises, is_tried, strict=True
    ):
        total, count = (np.bincount(numbers[tried], of, len(keys)) for of in (rise[tried], None))
        traits |= trait * (total >= _LEAST_RISE * (count + _DOUBT))
    kept = traits & ~(NAME | MODIFIER) > 0
    mostly_english = counts[is_telling & is_english].sum() >= 0.6 * counts[is_telling].sum()
    return (
        Vocabulary.of(keys[kept]),
        np.append(traits[kept], 0).astype(np.uint8),
        bool(mostly_english),
    )


def _collocations(reading: Reading) -> Vocabulary:
    """Pairs in which one word is found beside the other at least a third of the time."""
    stems, numbers, counts = np.unique(
        reading.words["stem"], return_inverse=True, return_counts=True
    )
    at = np.flatnonzero(reading.words["right"] == SPACED)
    pairs, together = np.unique(numbers[at] * len(stems) + numbers[at + 1], return_counts=True)
    firsts, seconds = np.divmod(pairs, max(len(stems), 1))
    fewest = np.maximum(_COLLOCATION_COUNT, np.minimum(counts[firsts], counts[seconds]) / 3)
    kept = zip(stems[firsts[together >= fewest]], stems[seconds[together >= fewest]], strict=True)
    return Vocabulary.of(np.array([mix(np.uint64(mix(a, 0)), b) for a, b in kept], np.uint64))


def _expected(given: Array, paths: Array, path_count: int) -> Array:
    totals = np.bincount(paths, minlength=path_count + 1)
    expected = np.zeros(path_count + 1, np.uint8)
    for bit in range(len(ATTRIBUTES)):
        giving = np.bincount(paths, given >> bit & 1, path_count + 1)
        expected[(giving >= _EXPECTED_SHARE * totals) & (totals >= _FEWEST_GOOD_TITLES)] |= 1 << bit
    return expected


def _spellings(titles: list[str], is_english: bool) -> dict[str, str]:
    """Learned from titles in mixed case. A word needs two mentions, and few that disagree."""
    counts: Counter[str] = Counter()
    for title in titles:
        words = _WORD.findall(title)
        if not title.islower() and 2 * sum(map(str.isupper, words)) < len(words):
            counts.update(words)
    # Turkish pairs "i" with "İ" and "ı" with "I", where other languages pair "i" with "I".
    is_turkish = sum("ı" in title or "İ" in title for title in titles) > len(titles) / 20
    forms: dict[str, Counter[str]] = defaultdict(Counter)
    for word, count in counts.most_common():
        capitals = (word.replace("i", "İ") if is_turkish else word).upper()
        if len(capitals) == len(word) and word.lower() != word.upper():
            forms[capitals][word] = count
    are_titled = sum(count for word, count in counts.items() if word.islower()) < counts.total() / 3
    spellings: dict[str, str] = {}
    for capitals, seen in forms.items():
        # Careless sellers write "Hdpe" and "Iphone", but few would make up "HDPE" or "iPhone".
        marked = [
            word for word in seen if not word[1:].islower() and 4 * seen[word] >= seen.total()
        ]
        usual = (marked or list(seen))[0]
        if are_titled and usual.islower() and seen.total() < 4 * _COMMON_COUNT:
            usual = capitals[0] + usual[1:]
        # Some shops give every word a capital, so a short one may be an acronym all the same.
        is_doubtful = is_english and len(usual) < 6 and usual.isascii() and not marked
        is_doubtful = is_doubtful and usual.lower() not in english_words()
        if seen.total() > 1 and not is_doubtful and len(spellings) < _MOST_SPELLINGS:
            spellings[capitals] = usual
    return spellings
