import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from listing_tagger import Listing
from listing_tagger.featurizers.batch import Batch
from listing_tagger.featurizers.text import tokenize
from listing_tagger.featurizers.title import glossary, meaning, repetition
from listing_tagger.featurizers.title.glossary import Glossary, list_lines
from listing_tagger.featurizers.title.lexicon_training import learn_lexicon
from listing_tagger.featurizers.title.prices import Prices

CATALOGUE = tokenize(["harmonica"] * 10 + ["harmonxica"])
LEXICON = learn_lexicon(CATALOGUE, ["Kazoos & Slide Whistles", "Living"], {})
GLOSSARY = Glossary.of(list_lines({}))


def words_of(*titles):
    return LEXICON.annotate(tokenize(titles), GLOSSARY)


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.text("ab ", max_size=60), max_size=3))
def test_the_shares_of_distinct_character_grams_match_the_plain_formula(titles):
    words = words_of(*titles)
    table, _ = repetition.character_repetition(words, repetition.earlier_mentions(words)[0])
    for title, row in zip(titles, table, strict=True):
        text = " ".join(title.split())
        for size, share in zip(range(3, 9), row[6:12], strict=True):
            grams = [text[at : at + size] for at in range(len(text) - size + 1)]
            assert share == pytest.approx(len(set(grams)) / len(grams) if grams else 1, abs=1e-6)


@pytest.mark.parametrize(
    ("pair", "is_repeat", "is_restatement"),
    [
        ("dress dresses", 1, 1),
        ("battery batteries", 1, 1),
        ("watch watches", 1, 1),
        ("black blk", 1, 1),
        ("harmonica hamronica", 1, 1),
        ("harmonica harmonxica", 1, 1),
        ("sofa couch", 0, 1),
        ("women ladies", 0, 1),
        ("car cares", 0, 0),
        ("men women", 0, 0),
    ],
)
def test_words_repeat_through_plurals_abbreviations_and_slips(pair, is_repeat, is_restatement):
    repeats, restatements = repetition.earlier_mentions(words_of(pair))
    assert (repeats[1], restatements[1]) == (is_repeat, is_restatement)


def test_the_longest_listed_phrase_wins_and_stays_within_its_title():
    kinds = words_of("red bull red cotton kazoo living red", "bull").kinds.tolist()
    brand, colour = glossary.BRAND, glossary.COLOUR
    assert kinds == [brand, brand, colour, glossary.MATERIAL, glossary.NOUN, 0, colour, 0]


def test_a_users_synonyms_extend_the_built_in_ones():
    extended = Glossary.of(list_lines({"synonyms": ["divan, sofa"], "colours": ["", "Ecru"]}))
    marks = extended.mark(tokenize(["divans couch ecru"]))
    assert marks.senses[0] == marks.senses[1] >= 0
    assert marks.kinds[2] == glossary.COLOUR


def test_words_are_counted_by_their_similarity_to_an_earlier_one():
    vectors = np.array([[1, 0], [0, 1], [0.8, 0.6]], np.float32)
    numbers, repeats = np.arange(3, dtype=np.int32), np.zeros(3, np.int32)
    thresholds = np.array([0.7, 0.9], np.float32)
    table, similarities = meaning.word_similarity(
        words_of("sofa kettle settee"), numbers, repeats, vectors, thresholds
    )
    assert similarities == pytest.approx([0, 0, 0.8])
    assert table[0, :4] == pytest.approx([1, 0, 1 / 3, 0])


@pytest.mark.parametrize(
    ("price", "currency", "dollars"),
    [
        (3, "USD", 3),
        (3, " zzz", 6),
        (3, "USD.", 3),
        (3, "ＵＳＤ", 3),
        (3, None, 6),
        (3, "unknown", 20),
        (None, "USD", 20),
        (-1, "USD", 20),
        (9_999_999, "USD", 20),
    ],
)
def test_prices_are_converted_and_missing_ones_count_as_usual(price, currency, dollars):
    graded = [Listing("1", "", price=each, currency="ZZZ") for each in (1, 10, 50, -1)]
    prices = Prices.fit(Batch(graded), {"zzz": 2})
    [[logarithm]] = prices.logarithms(Batch([Listing("1", "", price=price, currency=currency)]))
    assert math.exp(logarithm) == pytest.approx(dollars)


def test_a_phrase_is_not_found_in_other_words_with_the_same_mixed_hash():
    glossary = Glossary.of([(1, ["bora bora", "hot sale", "sale sign"])])
    marks = glossary.mark(tokenize(["hot sale", "sale hot", "hot hot"]))
    assert marks.lengths.tolist() == [2, 0, 0, 0, 0, 0]
