import pytest

from listing_tagger.events import Label, parse_path, path_text
from listing_tagger.lifecycle.label_rules import LabelRules, Move, OfficialCategory
from listing_tagger.lifecycle.slips import resolved_audits, without_slips
from tests.retraining.support import as_events

PATHS = ["Home > Kitchen > Kettles", "Home > Lamps", "Home > Parts", "Cars > Parts", "Code > C++"]
KNOWN = set(map(parse_path, PATHS))


def labels(*categories):
    return [Label(str(n), "Title", category=category) for n, category in enumerate(categories)]


def resolve(labels, rules=None, known=KNOWN):
    events, waiting = without_slips(as_events(labels), known, rules or LabelRules())
    paths = [path_text(event.label.category or ()) for event in events if event.label]
    return paths, {category.category: category.listings for category in waiting}


@pytest.mark.parametrize(
    "slip", ["home > KITCHEN > kettles", "Kettles", "kitchen > kettles", "Home / Kitchen / Kettles"]
)
def test_a_slip_with_one_meaning_is_resolved(slip):
    assert resolve(labels(slip)) == ([PATHS[0]], {})


@pytest.mark.parametrize("slip", ["Parts", "100636", "aa-1-13"])
def test_a_name_with_two_meanings_or_a_bare_id_waits_however_often_it_comes(slip):
    assert resolve(labels(*[slip] * 5)) == ([""] * 5, {slip: 5})


def test_a_shop_whose_categories_are_numbers_can_add_one():
    assert resolve(labels(7, 7, 7), known={("5",), ("6",)}) == (["7"] * 3, {})


def test_a_new_category_waits_for_three_listings_in_any_spelling():
    spellings = "home > Sofas", "Home > sofas", "HOME > SOFAS"
    assert resolve(labels(*spellings[:2], "Code > C#")) == (
        [""] * 3,
        {"Home > Sofas": 2, "Code > C#": 1},
    )
    assert resolve(labels(*spellings)) == (["Home > Sofas"] * 3, {})


def test_repeated_corrected_and_withdrawn_labels_do_not_count_as_listings():
    first, second, third = labels(*["Sofas"] * 3)
    corrected = Label(second.id, "Title", category="Home > Lamps")
    assert resolve([first, first, first, second, corrected, third, third.id])[1] == {"Sofas": 1}


def test_the_taxonomy_and_the_mapping_apply_to_slips_too():
    official = [OfficialCategory(path, str(n)) for n, path in enumerate(sorted(KNOWN), 100)]
    rules = LabelRules(official, [Move(("Lights",), ("Home", "Lamps"))])
    assert resolve(labels("103", "lamps", "Lights", *["Sofas"] * 3), rules) == (
        ["Home > Lamps"] * 3 + [""] * 3,
        {"Sofas": 3},
    )


def test_an_audit_counts_a_new_category_against_the_model_and_a_slip_not():
    audits = resolved_audits(labels("lamps", "Parts", "Sofas"), KNOWN, LabelRules())
    assert [audit.category for audit in audits] == [("Home", "Lamps"), ("Sofas",)]
