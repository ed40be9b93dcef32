"""The advice that needs no model."""

import re
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from listing_tagger import Listing
from listing_tagger.advice.advisor import check_titles
from listing_tagger.advice.rules import TitleRules
from listing_tagger.errors import UserError

RULES, SHORT = TitleRules(), TitleRules(max_length=35)
seeded = settings(derandomize=True, deadline=None, database=None, max_examples=150)


def advice(title, brand=None, rules=RULES):
    [event] = check_titles([Listing("1", title, brand=brand)], rules)
    return event.issues, event.suggested_title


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
        ("Mug Mug with Lid", "repeated_word", ("mug",), "Mug with Lid"),
        ("Sofa Couch Settee", "synonym_stuffing", ("Sofa", "Couch", "Settee"), None),
        ("Nike Black XL 2041", "no_product_noun", (), None),
        ("Acme Protable Fan", "misspelling", ("Protable",), None),
        ("[Hot Sale] - Oak Table", "promotional_phrase", ("Hot Sale",), "Oak Table"),
        ("Mug, free shipping, 300 ml", "promotional_phrase", ("free shipping",), "Mug, 300 ml"),
        ("**HOT SALE** Oak Table", "promotional_phrase", ("HOT SALE",), "Oak Table"),
        ("Oak Table Free Shipping", "promotional_phrase", ("Free Shipping",), "Oak Table"),
        (
            "HP HDMI CABLE FOR TV ABE-20X",
            "capitals",
            ("CABLE", "FOR"),
            "HP HDMI Cable for TV ABE-20X",
        ),
        ("★ Wool Rug 2 m² ❤️", "banned_symbol", ("★", "❤️"), "Wool Rug 2 m²"),
        ("Tea Cups!!!", "banned_symbol", ("!!!",), "Tea Cups"),
        ("PVC CASE FOR IPHONE", "capitals", ("CASE", "FOR", "IPHONE"), "PVC Case for iPhone"),
        ("Tea &amp;amp; <b>Cups</b>", "markup", ("<b>", "</b>", "&amp;"), "Tea & Cups"),
        ("Caf&eacute; Table", "markup", ("&eacute;",), None),
        ("Men&#39;s Hat", "markup", ("&#39;",), None),
        ("Oak Table, call 0917 555 0142", "contact_details", ("call 0917 555 0142",), None),
        ("Oak Table +44 20 7946 0958", "contact_details", ("+44 20 7946 0958",), None),
        ("Oak Table (202) 555-0142", "contact_details", ("(202) 555-0142",), None),
        ("Oak Table sales@example.de", "contact_details", ("sales@example.de",), None),
        ("Oak Table www.example.de/oak", "contact_details", ("www.example.de/oak",), None),
        ("Oak Table at example.com", "contact_details", ("example.com",), None),
        ("手机壳透明手机壳防摔手机壳", "repeated_word", ("手机壳",), None),
        ("우산 자동 우산 접이식 우산", "repeated_word", ("우산",), None),
        ("กระเป๋าหนังกระเป๋าถือกระเป๋า", "repeated_word", ("กระเป๋า",), None),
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
        "水杯",
        "가방",
        "เสื้อยืดคอกลมแขนสั้นสำหรับผู้ชาย",
        "Yeast 5x10^8 cells",
        "Filter 0 986 452 041, EAN 4006381333931",
        "Bearing 6204-2RS 123-456-7890",
        "ASP.NET Handbook <Second Edition>",
        "R&B; Soul Poster",
        "Cables.com USB Hub",
        "Estufa protable de gas natural",
        "Ampolla tèrmica protable gran",
    ],
)
def test_a_sound_title_is_left_alone(title):
    assert advice(title) == ([], None)


@pytest.mark.parametrize(
    "title",
    [
        "Oak Table with Glass Table and Steel Table",
        "Food Steamer Rice Steamer Steel Bottle Steamer Basket",
        "Bottle Rack Red Bottle Opener Steel Bottle Brush",
        "Set: Red Mug Blue Mug Green Mug",
        "iPhone 6 iPhone 7 iPhone 8 Case",
        "Texas Tech Texas Rangers Texas Flag",
        "Women Top Quality Wool",
        "Hot sale -18°C Freezer",
        "Dress with Free Shipping",
        "Rack, 25% Off",
        "I ♥ NY Mug",
        "P!nk Poster",
        "Hotel Towel 5★",
        "Stand Up! Sit Down Game",
        "Cable 0.5 mm? Red",
        "Hoodie \ufffd Red",
        "Free Shipping!!!",
        "★ Two Pack ★ Wool Socks",
        "Drill 20 V + !!",
        "Strap &amp;lt20 cm",
        "Stand for Tablet Tablet Pro",
        "Desk Lamp- FREE SHIPPING - Steel",
        "Lignin Free Shipping Paper Roll",
        "Free Shipping Labels 500 Roll",
        "Clearance Sale Vinyl Banner",
        "Promotion Party Invitations",
        "*ON SALE NOW* Wool Rug",
        "#1 Best Selling Organic Tea",
        "New York Times Best Seller",
        "Steel Glass Glasses Glass Rack",
        "Tool Box Box of 12",
        "Blanket Blanket (A Picture Book)",
        "Gold ⭐ Shaped Balloon",
        "⭐ Shaped Balloon",
        "Plush Pillow 🐱",
        "PULL UP BAR WITH FOAM GRIP",
        "LDPE DRUM WITH EPDM SEAL",
        "SİYAH DERİ ERKEK KEMERİ",
        "QUẦN TÂY NAM ỐNG ĐỨNG",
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
    assert advice("USB Hub by Cables.com", brand="Cables.com") == ([], None)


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
    title = gap.join(parts)[:150]
    issues, suggestion = advice(title)
    if suggestion is not None:
        assert issues
        assert suggestion != title
        assert words_in(suggestion) <= words_in(title)
        lost = words_in(title).keys() - words_in(suggestion).keys()
        assert lost <= {"free", "shipping", "hot", "sale", "bag", "bags", "amp", "b"}
        assert ("bag" in suggestion.lower()) == ("bag" in title.lower())


@seeded
@given(st.lists(pieces.map(" ".join) | st.text(max_size=20), max_size=4))
def test_advice_does_not_depend_on_neighbours_or_outer_space(titles):
    together = check_titles([Listing("1", f" {title}\n") for title in titles], RULES)
    assert [(e.issues, e.suggested_title) for e in together] == list(map(advice, titles))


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
        'banned_words = ["replica", "top"]\n[words]\npromotions = ["mega bargain"]',
        "utf-8-sig",
    )
    rules = TitleRules.load(path)
    issues, suggestion = advice("Mega Bargain Protable Mug, Steel Mug $5!", rules=rules)
    codes = {issue.code for issue in issues}
    assert codes == {"too_long", "repeated_word", "banned_symbol", "promotional_phrase"}
    assert suggestion is None
    assert advice("Mega Bargain Steel Pan", rules=rules)[1] == "Steel Pan"
    [issue], _ = advice("REPLICA tank top", rules=rules)
    assert (issue.code, issue.words) == ("banned_word", ("REPLICA", "top"))


@pytest.mark.parametrize(
    ("title", "suggestion"),
    [
        ("Men Quartz Watch Man Wristwatch Men's Watches Clock", "Men Quartz Watch"),
        ("Fashion Women Ladies Canvas Backpack Rucksack", "Women Canvas Backpack"),
        ("Women Leather Boots Casual Winter Boots", "Women Leather Casual Winter Boots"),
        ("Navy Blue Cotton Solid Shirt Collar Blouse", None),
        ("Acme Fashion Women Printed Cotton Dress", None),
        ("Leather Men Watch Leather Women Watch Box", None),
        ("Tassel Drop Vintage Choker Alloy Necklace", None),
        ("Reef Fish, Small (Red Sea), Big (Red Sea)", None),
        ("Keten Masa Örtüsü Krem - Masa Örtüsü", "Keten Masa Örtüsü Krem"),
        ("Vestido Mujer Largo Azul Vestido Fiesta", None),
        ("Women Long Dress Long Sleeve Party Gown", None),
        ("Long Sleeve Long Cotton Striped Dress", None),
        ("Large Red Mug Blue Mug Green Mug Black Mug", None),
    ],
)
def test_an_overlong_title_loses_only_what_it_says_twice_and_must_then_fit(title, suggestion):
    issues, suggested = advice(title, rules=SHORT)
    assert (issues[-1].code, suggested) == ("too_long", suggestion)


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
