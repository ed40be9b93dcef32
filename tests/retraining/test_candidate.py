from msgspec.structs import replace

from listing_tagger import Tagger
from listing_tagger.lifecycle.labels import Withdrawal
from listing_tagger.lifecycle.retraining import enact, train_candidate
from listing_tagger.lifecycle.store import Lineage
from tests.retraining.support import CATALOGUE, TOYS, good_labels, shuffled_labels


def retrain(store, events):
    live = store.manifest(store.require_live())
    decision = train_candidate(store, Lineage(live.version, live.origin, []), events)
    return enact(store, store.state().number, decision)


def accuracy(store, rows):
    results = Tagger.load(store.location).tag(rows)
    return sum(a.category.path == b.category for a, b in zip(results, rows, strict=True)) / len(
        rows
    )


def test_fifty_corrections_do_not_make_it_forget_the_catalogue(store):
    unseen, pool = good_labels(500, seed=5), good_labels(2_000)
    before = accuracy(store, unseen)
    tagged = zip(pool, Tagger.load(store.location).tag(pool), strict=True)
    corrections = [row for row, result in tagged if result.category.path != row.category][:50]

    decision = retrain(store, corrections)

    assert (decision.outcome, decision.new_labels) == ("promoted", 50)
    assert store.load_rows(store.require_live()) == CATALOGUE + corrections
    assert accuracy(store, unseen) > before - 0.02


def test_labels_follow_the_versions_mapping_and_accumulate_over_retrainings(store):
    origin = store.require_live()
    old_names = [replace(row, category=("Playthings", *row.category[1:])) for row in TOYS]
    assert retrain(store, old_names).outcome == "promoted"

    decision = retrain(store, [Withdrawal(CATALOGUE[0].id)])

    assert decision.outcome == "promoted"
    assert store.load_rows(decision.candidate_version) == CATALOGUE[1:] + TOYS
    assert store.manifest(decision.candidate_version).origin == origin
    rows = {comparison.on: comparison.rows for comparison in decision.comparisons}
    assert rows == {"trusted": len(CATALOGUE), "learned": len(CATALOGUE + TOYS)}


def test_labels_that_change_nothing_train_nothing(store):
    dropped = replace(TOYS[0], category=("Other",), clarity=None, conciseness=None)
    assert retrain(store, [*CATALOGUE[:5], dropped, Withdrawal("unknown")]).outcome == "unchanged"
    assert len(store.manifests()) == 1


def test_random_labels_are_told_from_corrections_however_little_they_harm(store):
    decision = retrain(store, shuffled_labels(100))
    assert "top_6_error_against_chance" in [c.measure for c in decision.comparisons if c.worse]


def test_inverted_grades_are_refused_and_a_person_can_overrule_the_gate(store):
    inverted = [replace(row, conciseness=1 - row.conciseness) for row in CATALOGUE]
    decision = retrain(store, inverted)
    assert decision.outcome == "refused"
    assert "conciseness" in decision.reason

    store.promote(decision.candidate_version)
    assert store.manifest(store.require_live()).origin == decision.candidate_version
