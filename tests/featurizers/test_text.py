import sys
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from listing_tagger.featurizers.text import characters, locate, normalise, tokenize


def words_of(*texts, **options):
    tokens = tokenize(texts, **options)
    bounds = zip(tokens.rows, tokens.rows[1:], strict=False)
    return [[tokens.word(index) for index in range(start, end)] for start, end in bounds]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("Men's T-Shirt, XL", ["mens", "t", "shirt", "xl"]),
        ("<ul><li>red</li><li>blue</li></ul>", ["red", "blue"]),
        ("salt &amp; pepper&nbsp;mill &#233;clair", ["salt", "pepper", "mill", "éclair"]),
        ("&lt;b&gt;bold&lt;/b&gt;", ["bold"]),
        ("<STYLE>p {color: red}</STYLE>mug<script>let a = 1 < 2</script>", ["mug"]),
        ("under <5 kg and >3 kg", ["under", "5", "kg", "and", "3", "kg"]),
        ("a <b never closed", ["a", "b", "never", "closed"]),
        ("Ｆｕｌｌ ﬁt cafe\u0301", ["full", "fit", "café"]),
        ("soft\u00adware zero\u200bwidth", ["software", "zerowidth"]),
        ("ЧАЙНИК ΟΔΟΣ οδος", ["чайник", "οδοσ", "οδοσ"]),
        ("हिन्दी किताब", ["हिन्दी", "किताब"]),
        ("苹果手机壳iPhone 猫", ["苹果", "果手", "手机", "机壳", "iphone", "猫"]),
        ("nul\x00byte \ud800 lone", ["nul", "byte", "lone"]),
        pytest.param("a &#" + "9" * 4400 + "; b", ["a", "b"], id="huge entity"),
        pytest.param("caf&#" + "0" * 4400 + "233;", ["café"], id="padded entity"),
        ("", []),
        (None, []),
    ],
)
def test_text_becomes_its_words(text, words):
    assert words_of(text) == [words]


def test_punctuation_can_join_words_instead_of_splitting_them():
    assert words_of("7g/0.24oz pot", join_at_punctuation=True) == [["7g024oz", "pot"]]


def test_each_letter_is_located_in_its_text():
    texts = ["<b>Men's</b> mug", "", "'a' 手机壳"]
    tokens, offsets = locate(characters(texts))
    assert tokens.hashes.tolist() == tokenize(texts).hashes.tolist()
    assert offsets.tolist() == [3, 4, 5, 7, 13, 14, 15, 17, 20, 21, 21, 22]


def test_equal_words_and_only_those_share_a_hash():
    hashes = tokenize(["Mouse mouse", "MOUSE mouses esuom"]).hashes.tolist()
    assert len(set(hashes[:3])) == 1
    assert len(set(hashes)) == 3


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.text("ab <>/!&;style手机\n"), max_size=5))
def test_a_text_reads_the_same_whatever_its_neighbours(texts):
    assert words_of(*texts) == [words_of(text)[0] for text in texts]


def test_no_run_of_marks_is_sorted_whole():
    decomposed = ((c, unicodedata.normalize("NFKD", c)) for c in map(chr, range(sys.maxunicode)))
    for mark in (c for c, parts in decomposed if unicodedata.combining(parts[0])):
        runs = normalise("a" + (mark + "\u0316\u0301\u0316") * 75).split("\N{WORD JOINER}")
        assert max(map(len, runs)) < 64


@pytest.mark.parametrize("length", [10, 5_000, 200_000])
def test_normalising_at_most_doubles_a_text(length):
    assert len(normalise("\ufdfa" * length)) == 2 * length + 64


@pytest.mark.parametrize(
    "phrase", ["Cafe\u0301 ½ ﬁ™ ", "ｶﾞｷﾞ、手机2", "น้ำดื่ม ", "\u1112\u1161\u11ab "]
)
def test_a_long_text_normalises_as_unicode_says(phrase):
    assert normalise(phrase * 3_000) == unicodedata.normalize("NFKC", phrase * 3_000)
