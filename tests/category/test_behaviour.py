from zlib import crc32

import numpy as np
import pytest
from msgspec.structs import replace

from listing_tagger import Label, Listing, Tagger, UserError
from listing_tagger.catalogues.sample import sample_labels
from listing_tagger.lifecycle.recipe import load_recipe
from listing_tagger.lifecycle.training import train
from listing_tagger.serving.explanation import words_for_best_path

UNSEEN = sample_labels(1_000, seed=7)


def category(tagger, title, **fields):
    return tagger.tag([Listing("1", title, **fields)])[0].category


def test_unseen_listings_are_mostly_right_and_the_held_out_score_says_so(tagger, trained, accuracy):
    assert accuracy(tagger, UNSEEN) > 0.85
    assert trained.scores["top_1"] == pytest.approx(accuracy(tagger, UNSEEN), abs=0.05)


def test_an_event_is_consistent_with_itself(tagger):
    for result in tagger.tag(UNSEEN):
        event = result.category
        probabilities = [candidate.probability for candidate in event.candidates]
        assert len({candidate.path for candidate in event.candidates}) == 6
        assert probabilities == sorted(probabilities, reverse=True)
        assert sum(probabilities) <= 1.001
        assert (event.path, event.confidence) == (event.candidates[0].path, probabilities[0])
        assert event.accepted_path == event.path[: len(event.accepted_path)]
        assert event.needs_review or event.accepted_path == event.path


@pytest.mark.parametrize("title", ["", "   ", "?!…", "xqzjkv wvvpqz", "🙂🙂", "<br/>"])
def test_text_with_no_known_signal_abstains(tagger, title):
    event = category(tagger, title, price=10.0, currency="USD")
    assert (event.path, event.confidence, event.candidates) == ((), 0, [])
    assert event.needs_review
    assert event.accepted_path == ()


def test_white_space_changes_nothing(tagger):
    padded = [replace(row, title=f" {row.title.replace(' ', '  ')}\r\n") for row in UNSEEN[:100]]
    assert [r.category for r in tagger.tag(padded)] == [
        r.category for r in tagger.tag(UNSEEN[:100])
    ]


def test_a_listing_gets_the_same_events_alone_as_in_a_batch(tagger):
    assert [tagger.tag([row])[0] for row in UNSEEN[:300]] == tagger.tag(UNSEEN[:300])


def test_no_listings_give_no_events(tagger):
    assert tagger.tag([]) == []
    assert tagger.tag_as_json([]).category == []


def test_a_misspelt_word_is_read_by_its_spelling(fit):
    nouns = {"headphones": "Audio", "saucepans": "Kitchen", "trousers": "Clothing"}
    tagger = fit(
        [
            Label(f"{noun}{colour}", f"{colour} {noun}", category=(path,))
            for noun, path in nouns.items()
            for colour in ("red", "green", "blue", "black", "white", "grey")
        ]
    )
    assert category(tagger, "headphoness").path == ("Audio",)
    assert category(tagger, "saucepan").path == ("Kitchen",)


def test_a_script_without_spaces_is_learned_as_well_as_any_other(fit, accuracy):
    def in_ideographs(label):
        # Each word becomes two ideographs, and the spaces go.
        codes = [crc32(word.lower().encode()) for word in label.title.split()]
        title = "".join(chr(0x4E00 + c % 4_000) + chr(0x6000 + c // 4_000 % 4_000) for c in codes)
        return Label(label.id, title, category=label.category)

    def title_only(label):
        return Label(label.id, label.title, category=label.category)

    latin, unspaced = (
        accuracy(fit(list(map(form, sample_labels(1_000)))), list(map(form, UNSEEN)))
        for form in (title_only, in_ideographs)
    )
    assert unspaced > latin - 0.05 > 0.7


def test_a_path_with_one_example_is_found_by_its_name(fit):
    rare = Label("r", "Kala soprano, mahogany", category=("Music", "Ukuleles"))
    tagger = fit([*sample_labels(400), rare])
    assert category(tagger, "Concert ukulele").path == ("Music", "Ukuleles")


def test_a_path_that_ends_at_an_inner_node_can_be_the_answer(tagger):
    paths = set(tagger.model.category.taxonomy.paths)
    inner = [row for row in UNSEEN if any(p[:-1] == row.category for p in paths)]
    answers = [result.category.path for result in tagger.tag(inner)]
    assert np.mean([path == row.category for path, row in zip(answers, inner, strict=True)]) > 0.6


def test_a_sellers_category_helps_when_present_and_does_no_harm_when_absent(fit, accuracy):
    def vague(label, **fields):
        return Label(label.id, " ".join(label.title.split()[:3]), category=label.category, **fields)

    def hinted(label):
        return vague(label, seller_category=f"shelf{crc32(repr(label.category).encode())}")

    taught = sample_labels(1_000)
    with_hints, without = fit(list(map(hinted, taught))), fit(list(map(vague, taught)))
    plain = accuracy(without, list(map(vague, UNSEEN)))
    assert accuracy(with_hints, list(map(hinted, UNSEEN))) > plain + 0.1
    assert accuracy(with_hints, list(map(vague, UNSEEN))) > plain - 0.03


def test_accepted_paths_meet_the_precision_target_on_a_hard_catalogue(fit):
    def hard(label):
        return Label(label.id, " ".join(label.title.split()[:3]), category=label.category)

    tagger = fit(list(map(hard, sample_labels(3_000))), "[category]\nprecision_target = 0.9")
    rows = list(map(hard, sample_labels(3_000, seed=7)))
    events = [result.category for result in tagger.tag(rows)]
    right = [
        row.category[: len(event.accepted_path)] == event.accepted_path
        for event, row in zip(events, rows, strict=True)
        if event.accepted_path
    ]
    top_1 = np.mean([event.path == row.category for event, row in zip(events, rows, strict=True)])
    assert top_1 < 0.8
    assert np.mean(right) > 0.88
    assert any(0 < len(event.accepted_path) < len(event.path) for event in events)
    assert np.mean([event.confidence for event in events]) == pytest.approx(top_1, abs=0.04)


def test_the_explanation_leads_with_the_product_noun(tagger):
    listing = Listing("1", "Headphones, new black headphones")
    assert words_for_best_path(tagger.model.category, listing)[0].word == "headphones"


@pytest.mark.parametrize("count", [1, 2, 5])
def test_a_handful_of_rows_trains_a_model_that_asks_for_review(count):
    trained = train(sample_labels(count), load_recipe("fast"))
    results = Tagger(trained.model, "tiny").tag(UNSEEN[:50])
    assert all(result.category.needs_review for result in results)


def test_grades_alone_train_a_model_that_abstains_on_categories():
    trained = train([replace(row, category=None) for row in sample_labels(400)], load_recipe())
    [result] = Tagger(trained.model, "grades").tag(UNSEEN[:1])
    assert result.category.path == ()
    assert 0 < result.quality.conciseness < 1


def test_rows_with_no_labels_are_refused():
    with pytest.raises(UserError, match="No row has a category"):
        train([Label("1", "Mouse")], load_recipe())
