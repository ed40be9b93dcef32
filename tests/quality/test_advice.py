import re
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from listing_tagger import Listing
from listing_tagger.advice.messages import advise
from listing_tagger.advice.rules import TitleRules
from listing_tagger.errors import UserError
from listing_tagger.featurizers.batch import Batch
from listing_tagger.featurizers.text import tokenize
from listing_tagger.featurizers.title.lexicon_training import learn_lexicon

LEXICON = learn_lexicon(tokenize([]), [], {})
RULES = TitleRules()
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=400)


def advice(title, brand=None, rules=RULES):
    [issues], [suggestion] = advise(Batch([Listing("1", title, brand=brand)]), LEXICON, rules)
    return issues, suggestion


@pytest.mark.parametrize(
    ("title", "code", "words", "suggestion"),
    [
        (
            "HP 3-Button Optical Mouse mouse USB mouse",
            "repeated_word",
            ("mouse",),
            "HP 3-Button Optical Mouse USB",
        ),
        ("Game Jersey Jersey - White", "repeated_word", ("jersey",), "Game Jersey - White"),
        ("Sofa Couch Settee", "synonym_stuffing", ("Sofa", "Couch", "Settee"), None),
        ("Nike Black XL 2041", "no_product_noun", (), None),
        ("Acme Protable Fan", "misspelling", ("Protable",), None),
        ("[Hot Sale] - Oak Table", "promotional_phrase", ("Hot Sale",), "Oak Table"),
        ("Mug, free shipping, 300 ml", "promotional_phrase", ("free shipping",), "Mug, 300 ml"),
        ("Hot sale -18°C Freezer", "promotional_phrase", ("Hot sale",), "-18°C Freezer"),
        (
            "HP HDMI CABLE FOR TV ABE-20X",
            "capitals",
            ("CABLE", "FOR"),
            "HP HDMI Cable for TV ABE-20X",
        ),
        ("★ Wool Rug 2 m² ❤️", "banned_symbol", ("★", "❤️"), "Wool Rug 2 m²"),
        ("Tea &amp; Cups!!!", "banned_symbol", ("!!!",), "Tea &amp; Cups"),
        ("Mug " + "x" * 150, "too_long", (), None),
        ("Mug", "too_short", (), None),
    ],
)
def test_each_fault_is_named_with_its_words(title, code, words, suggestion):
    [issue], suggested = advice(title)
    assert (issue.code, issue.words, suggested) == (code, words, suggestion)


@pytest.mark.parametrize(
    "title",
    [
        "Johnson & Johnson Baby Oil",
        "Tarpaulin 2 x 2 x 2 m",
        "Bora Bora Poster",
        "Pom Pom Hat",
        "Essey 'Pen Pen' Holder",
        "ASUS UN45H Mini PC",
        "Mickey Mouse Mouse Pad",
        "Yahoo! Mug",
        "Tank Top Quality Cotton",
        "Gluten Free Shipping Box",
        "Coupon for $2.25 off",
        "SONY MDR-ZX110 HDMI",
        "3 Seater Sofa, Personalised",
        "B♭ Clarinet®",
        "Кофе молотый 100г",
        "无线光电鼠标",
    ],
)
def test_a_sound_title_is_left_alone(title):
    assert advice(title) == ([], None)


@pytest.mark.parametrize(
    "title",
    [
        "Oak Table with Glass Table and Steel Table",
        "Ankle Boots Warm Work Boots Fur Snow Boots",
        "Food Steamer Rice Steamer Steel Bottle Steamer Basket",
        "Bottle Rack Red Bottle Opener Steel Bottle Brush",
        "Set: Red Mug Blue Mug Green Mug",
        "iPhone 6 iPhone 7 iPhone 8 Case",
        "Texas Tech Texas Rangers Texas Flag",
        "Summer Dress Long Maxi Dress Party Casual Dress (Beige)",
        "Blazer Men Top Quality Men Wool",
        "Stage Mic Microphone",
        "Dress with Free Shipping",
        "Rack, 25% Off",
        "I ♥ NY Mug",
        "P!nk Poster",
        "Hotel Towel 5★",
        "Stand Up! Sit Down Game",
        "Cable 0.5 mm? Red",
        "Hoodie \ufffd Red",
        "Free Shipping!!!",
    ],
)
def test_a_fault_that_cannot_be_mended_safely_is_only_named(title):
    issues, suggestion = advice(title)
    assert issues
    assert suggestion is None


def test_a_listings_own_brand_is_never_a_fault():
    title = "Red Hot Sale Protable! Fan"
    assert len(advice(title)[0]) == 3
    assert advice(title, brand="Hot Sale Protable!") == ([], None)
    assert advice("Best Price Mattress, Twin", brand="Best Price Mattress Inc.") == ([], None)
    assert advice("Hot Sale™ Oak Table", brand="Hot Sale™") == ([], None)


FACTS = ["Johnson & Johnson", "2 x 2 m", "Bora Bora", "XR-200b", "1.5L", "Best Mouse Co", "HP"]
FILLERS = [
    *(
        "mouse",
        "Mouse",
        "MOUSE",
        "bag",
        "bags",
        "tote",
        "RED",
        "leather",
        "WIRELESS",
        "for",
        "Zork",
    ),
    *("free shipping", "HOT SALE", "!!!", "★", "-", ",", "(", ")", "&amp;", "<b>", "é", "İİİİ"),
]
pieces = st.lists(st.sampled_from(FACTS) | st.sampled_from(FILLERS), max_size=16)


def words_in(title):
    return Counter(re.findall(r"\w+", title.lower()))


@seeded
@given(pieces)
def test_a_suggestion_keeps_every_brand_model_and_measurement(parts):
    title = " ".join(parts)
    suggestion = advice(title, brand="Best Mouse Co")[1] or title
    for fact in FACTS:
        assert suggestion.count(fact) == title.count(fact)


@seeded
@given(pieces, st.sampled_from([" ", "", "  ", "/"]))
def test_a_suggestion_adds_nothing_and_loses_only_repeats_and_promotion(parts, gap):
    title = gap.join(parts)
    issues, suggestion = advice(title)
    if suggestion is not None:
        assert issues
        assert suggestion != title
        assert words_in(suggestion) <= words_in(title)
        lost = words_in(title).keys() - words_in(suggestion).keys()
        assert lost <= {"free", "shipping", "hot", "sale", "bag", "bags"}
        assert ("bag" in suggestion.lower()) == ("bag" in title.lower())


@seeded
@given(st.lists(pieces.map(" ".join) | st.text(max_size=20), max_size=4))
def test_advice_does_not_depend_on_neighbours_or_outer_space(titles):
    together = advise(Batch([Listing("1", f" {title}\n") for title in titles]), LEXICON, RULES)
    assert list(zip(*together, strict=True)) == list(map(advice, titles))


@pytest.mark.parametrize("piece", ["! ", "MUG ", "hot sale ", "a!"])
def test_a_huge_title_gets_brief_advice(piece):
    issues, suggestion = advice((piece * 5_000)[:5_000])
    assert len(issues) <= 4
    assert issues[-1].code == "too_long"
    assert suggestion is None


def test_a_rules_file_changes_limits_and_extends_the_word_lists(tmp_path):
    path = tmp_path / "rules.toml"
    path.write_text(
        'max_length = 20\nmax_repeats = 1\nbanned_symbols = "$"\nignore = ["misspelling"]\n'
        '[words]\npromotions = ["mega bargain"]',
        "utf-8-sig",
    )
    title = "Mega Bargain Protable Mug, Steel Mug $5!"
    issues, suggestion = advice(title, rules=TitleRules.load(path))
    codes = {issue.code for issue in issues}
    assert codes == {"too_long", "repeated_word", "banned_symbol", "promotional_phrase"}
    assert suggestion == "Protable Mug, Steel Mug $5!"


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (b"max_lenght = 80", "max_lenght"),
        (b"max_length = 2", "min_length 4 exceeds"),
        (b'ignore = ["shouting"]', "shouting"),
        (b"max_length: 80", "TOML"),
        ("max_length = 80".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_bad_rules_file_is_refused_with_its_cause(tmp_path, content, cause):
    if content:
        (tmp_path / "rules.toml").write_bytes(content)
    with pytest.raises(UserError, match=cause):
        TitleRules.load(tmp_path / "rules.toml")
