"""The advice that draws on a model's scores, and on what a catalogue teaches."""

import re
import unicodedata

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from listing_tagger import Listing, Tagger
from listing_tagger.advice.advisor import advise
from listing_tagger.advice.rules import TitleRules
from listing_tagger.advice.training import learn_usage
from listing_tagger.featurizers.batch import Batch
from listing_tagger.featurizers.title.usage import Usage

RULES = TitleRules()
TURKISH = ["Siyah Deri Erkek Kemeri", "Kısa Kollu İpek Gömlek", "Sarı Işıklı Masa Lambası"]
ENGLISH = ["Pull Up Bar with Foam Grip", "Blue LDPE Drum with Seal", "Dock for eReader and Naoh"]


def taught(tagger, listings):
    predicted = tagger.model.predict(Batch(listings))
    usage = learn_usage(listings, predicted, tagger.model, {})
    return Tagger(replace(tagger.model, usage=usage), "taught")


def shop(titles):
    return [Listing("1", f"{title} {number}") for title in titles for number in range(3)]


def quality(tagger, title, **fields):
    return tagger.tag([Listing("1", title, **fields)])[0].quality


@pytest.fixture(scope="module")
def unscored(tagger):
    """So that no suggestion is held back for its score."""
    return Tagger(replace(tagger.model, quality=replace(tagger.model.quality, stack=None)), "v")


def test_every_low_score_comes_with_words_of_its_title(tagger, sample_labels):
    predicted = tagger.model.predict(Batch(sample_labels))
    # Also titles that the word lists know nothing of, and a version that learned no usage.
    rows = [*sample_labels, *shop([*TURKISH, "无线光电鼠标", "Zork"])]
    predicted = predicted[np.arange(len(rows)) % len(sample_labels)]
    predicted.conciseness[::2], predicted.clarity[::3] = 0.1, 0.1
    for model in (tagger.model, replace(tagger.model, usage=Usage())):
        issues = advise(rows, predicted, model, RULES).issues
        for row, listing in enumerate(rows):
            named = {issue.code: issue.words for issue in issues[row]}
            assert ("wordy" in named) == (predicted.conciseness[row] < RULES.min_conciseness)
            assert "unclear" in named or predicted.clarity[row] >= 0.5
            for words in (named[code] for code in ("wordy", "unclear") if code in named):
                assert words
                assert all(word in listing.title for word in words)


def test_a_title_that_may_pass_as_clear_gets_no_issue_without_a_word_to_blame(tagger):
    rows = [Listing("1", "水杯"), Listing("2", "Lamp Chair")]
    predicted = tagger.model.predict(Batch(rows))
    predicted.conciseness[:] = predicted.clarity[:] = 0.6
    issues = advise(rows, predicted, replace(tagger.model, usage=Usage()), RULES).issues
    assert [[issue.words for issue in found] for found in issues] == [[], [("Lamp", "Chair")]]


def test_the_evidence_names_repeats_synonyms_and_filler(tagger):
    rows = [Listing("1", "Stylish Men Quartz Watch Man Wristwatch Quartz")]
    predicted = tagger.model.predict(Batch(rows))
    predicted.conciseness[:], predicted.clarity[:] = 0.1, 1
    [issues] = advise(rows, predicted, replace(tagger.model, usage=Usage()), RULES).issues
    named = [issue.words for issue in issues if issue.code == "wordy"]
    assert named == [("Quartz",), ("Men", "Watch", "Man", "Wristwatch"), ("Stylish",)]


def test_a_suggestion_has_the_scores_and_category_that_its_event_promises(tagger, sample_labels):
    results = tagger.tag([Listing(r.id, r.title, r.description, r.brand) for r in sample_labels])
    mended = [
        (r, row) for r, row in zip(results, sample_labels, strict=True) if r.quality.suggested_title
    ]
    again = tagger.tag(
        [Listing("1", r.quality.suggested_title, row.description, row.brand) for r, row in mended]
    )
    assert len(mended) > 20
    for (before, _), after in zip(mended, again, strict=True):
        assert after.category.path == before.category.path
        assert after.quality.clarity == before.quality.suggested_clarity
        assert after.quality.conciseness == before.quality.suggested_conciseness
        assert after.quality.conciseness >= before.quality.conciseness - 0.051
        assert after.quality.suggested_title is None


@pytest.mark.parametrize(
    ("titles", "shouted", "suggestion"),
    [
        (TURKISH, "SİYAH DERİ ERKEK KEMERİ", "Siyah Deri Erkek Kemeri"),
        (TURKISH, "SARI IŞIKLI KISA İPEK GÖMLEK", "Sarı Işıklı Kısa İpek Gömlek"),
        (TURKISH, "SARI KADIN KEMERİ", None),
        (["Quần tây nam ống đứng"], "ỐNG QUẦN NAM", "Ống Quần nam"),
        (ENGLISH, "PULL UP BAR WITH LDPE GRIP", "Pull Up Bar with LDPE Grip"),
        (ENGLISH, "BLUE EREADER DOCK", "Blue eReader Dock"),
        (ENGLISH, "BLUE NAOH DRUM", None),
    ],
)
def test_words_get_the_case_that_the_catalogue_gives_them(unscored, titles, shouted, suggestion):
    event = quality(taught(unscored, shop(titles)), shouted)
    assert "capitals" in [issue.code for issue in event.issues]
    assert event.suggested_title == suggestion


def test_the_english_speller_is_silent_on_a_catalogue_in_another_language(unscored):
    for titles, codes in ((ENGLISH, ["misspelling"]), (TURKISH, [])):
        issues = quality(taught(unscored, shop(titles)), "Mini Protable Fan").issues
        assert [issue.code for issue in issues] == codes


def test_an_attribute_is_missing_only_where_most_good_titles_give_it(tagger):
    def predicted(rows, paths, conciseness=1):
        answers = tagger.model.predict(Batch(rows))
        answers.category.candidates[:, 0], answers.category.probabilities[:, 0] = paths, 0.9
        answers.clarity[:], answers.conciseness[:] = 1, conciseness
        return answers

    def missing(title, brand, path):
        rows = [Listing("1", title, brand=brand)]
        [issues] = advise(rows, predicted(rows, path), model, RULES).issues
        assert all(issue.code == "missing_attribute" and not issue.words for issue in issues)
        return {re.search(r"the (\w+),", issue.message)[1] for issue in issues}

    # Path 0 has full titles, and as many bare ones that score low. Path 1 has only bare ones.
    titles = ["Acme Steel Kettle 2 L Red", "Electric Kettle", "Travel Kettle"]
    rows = [Listing("1", f"{title} no{n}", brand="Acme") for title in titles for n in range(12)]
    answers = predicted(rows, np.repeat([0, 0, 1], 12), np.repeat([1, 0.1, 1], 12))
    model = replace(tagger.model, usage=learn_usage(rows, answers, tagger.model, {}))

    assert missing("Electric Kettle", "Acme", 0) == {"brand", "size", "colour", "material"}
    assert missing("ACMÉ Glass Kettle", "Acme", 0) == {"size", "colour"}
    assert missing("Blue Glass Kettle 900ml", "Unbranded", 0) == set()
    assert missing("Electric Kettle", "Acme", 1) == set()


WORDS = """
Men Man Watch WATCH Watches Wristwatch Bag Tote Leather Fashion New for with Red Zork
SİYAH DERİ KISA IŞIKLI ΟΔΟΣ STRAßE ЧАЙНИК 手机壳 우산 ǅ 2 10^9 1.5L XR-200b ½ m²
!!! ★ ❤️ - , ( ) * &amp; &#39; &eacute; <b> <h1> \u0301 \uffff \0 ™
"""
PIECES = [*WORDS.split(), "free shipping", "HOT SALE", "50% off", "high quality"]
titles = st.lists(st.sampled_from(PIECES * 3) | st.text(max_size=3), max_size=9)
titles = st.builds(str.join, st.sampled_from([" ", " ", " ", "", ", "]), titles)


def letters(text):
    return set(filter(str.isalpha, unicodedata.normalize("NFD", text.upper())))


def test_a_suggestion_adds_no_letter_keeps_every_number_and_is_final(tagger):
    turkish, suggested = taught(tagger, shop(TURKISH)), []

    @settings(derandomize=True, deadline=None, database=None, max_examples=40)
    @given(st.lists(titles, min_size=20, max_size=20))
    def check(batch):
        results = turkish.tag([Listing("1", title) for title in batch])
        for title, result in zip(batch, results, strict=True):
            if suggestion := result.quality.suggested_title:
                suggested.append(suggestion)
                assert letters(suggestion) <= letters(title)
                assert suggestion.count("\u0307") == title.count("\u0307")
                assert re.findall(r"\d+", suggestion) == re.findall(r"\d+", title)
                assert quality(turkish, suggestion).suggested_title is None

    check()
    assert len(suggested) > 20
