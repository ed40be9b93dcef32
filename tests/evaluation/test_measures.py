from collections import Counter

import numpy as np
import pytest
from sklearn.metrics import f1_score

from listing_tagger import Label
from listing_tagger.lifecycle.evaluation.category import score_categories
from listing_tagger.lifecycle.evaluation.mistakes import Mistakes
from listing_tagger.lifecycle.evaluation.quality import score_grades
from listing_tagger.lifecycle.evaluation.suspects import suspect_categories, suspect_grades
from listing_tagger.models.predictions import CategoryPredictions
from listing_tagger.models.taxonomy import Taxonomy

# "x" recurs under both roots, and one path ends at an inner node.
PATHS = [tuple(path) for path in ("a", "ax", "axp", "axq", "ay", "bx", "bz")]
TAXONOMY = Taxonomy(PATHS, [None] * len(PATHS))


def nodes(path):
    return {path[: end + 1] for end in range(len(path))}


def predictions(answers):
    """From each row's candidates, their probabilities, and its accepted depth."""
    candidates, probabilities = np.full((len(answers), 6), -1), np.zeros((len(answers), 6))
    for row, (paths, chances, _) in enumerate(answers):
        candidates[row, : len(paths)] = [PATHS.index(path) for path in paths]
        probabilities[row, : len(paths)] = chances
    depths = np.array([depth for _, _, depth in answers], np.uint8)
    review = np.array([not paths or depth < len(paths[0]) for paths, _, depth in answers])
    return CategoryPredictions(candidates, probabilities, depths, review, np.zeros(len(answers)))


@pytest.fixture(scope="module")
def rows():
    """Random answers, with abstentions, short lists and true paths that the model lacks."""
    random = np.random.default_rng(0)
    made = []
    for _ in range(400):
        paths = [PATHS[index] for index in random.permutation(len(PATHS))[: random.integers(7)]]
        chances = np.sort(random.dirichlet(np.ones(7)))[::-1][: len(paths)].round(2) + 0.001
        true = [*PATHS, *paths[:1] * 5, tuple("axpk"), ("c",)]
        depth = random.integers(len(paths[0]) + 1) if paths else 0
        made.append((true[random.integers(len(true))], paths, chances, depth))
    return made


@pytest.fixture(scope="module")
def scores(rows):
    predicted = predictions([row[1:] for row in rows])
    return score_categories([row[0] for row in rows], predicted, TAXONOMY, np.arange(len(rows)))


@pytest.mark.parametrize("k", [1, 3, 6])
def test_the_papers_measures_equal_their_definitions(rows, scores, k):
    expected = []
    for true, paths, chances, _ in rows:
        top = list(map(nodes, paths[:k])) or [set()]
        union, hit = set.union(*top), true in paths[:k]
        share = chances[paths.index(true)] / chances[:k].sum() if hit else 0
        common = len(set.intersection(*top)) / (len(union) or 1)
        expected.append((hit, len(nodes(true) & union) / len(true), share, common))
    found = [scores.label_recall[k], scores.probability_precision[k], scores.label_correlation[k]]
    assert [getattr(scores, f"top_{k}"), *found] == pytest.approx(np.mean(expected, axis=0))


def test_measures_of_the_best_path_equal_their_definitions(rows, scores):
    pairs = [(true, paths[0] if paths else ()) for true, paths, _, _ in rows]

    def f1(pairs, average):
        true, best = (["".join(path) for path in side] for side in zip(*pairs, strict=True))
        return f1_score(true, best, labels=sorted({*true, *best} - {""}), average=average)

    levels = [[(t[:d], b[:d]) for t, b in pairs if len(t) >= d] for d in (1, 2, 3, 4)]
    shared = sum(len(nodes(true) & nodes(best)) for true, best in pairs)
    precision, recall = (shared / sum(len(pair[side]) for pair in pairs) for side in (1, 0))
    assert scores.hierarchical_f1 == pytest.approx(2 * precision * recall / (precision + recall))
    assert scores.weighted_f1 == pytest.approx(f1(pairs, "weighted"))
    assert scores.macro_f1 == pytest.approx(f1(pairs, "macro"))
    over_levels = np.mean([f1(level, "weighted") for level in levels])
    assert scores.weighted_f1_over_levels == pytest.approx(over_levels)
    by_depth = [np.mean([true == best for true, best in level]) for level in levels]
    assert list(scores.accuracy_by_depth.values()) == pytest.approx(by_depth)
    assert scores.unknown_to_model == np.mean([true not in PATHS for true, _ in pairs])


def test_coverage_and_precision_equal_their_definitions(rows, scores):
    answered = [(true, paths[0], p[0], depth) for true, paths, p, depth in rows if paths]
    accepted = [true[:depth] == best[:depth] for true, best, _, depth in answered if depth]
    whole = [true == best for true, best, _, depth in answered if depth == len(best)]
    assert (scores.coverage, scores.precision) == (len(whole) / 400, np.mean(whole))
    assert scores.accepted_coverage == len(accepted) / 400
    assert scores.accepted_precision == np.mean(accepted)
    assert len(scores.precision_by_coverage) > 10
    for point in scores.precision_by_coverage[:-1]:
        kept = [true == best for true, best, chance, _ in answered if chance >= point.threshold]
        assert (point.coverage, point.precision) == pytest.approx((len(kept) / 400, np.mean(kept)))


def test_grades_are_scored_where_there_is_both_a_grade_and_a_score():
    scores = score_grades(np.array([1, 1, 0, 0, np.nan]), np.array([1, 0.9, 0.9, 0.2, 0.5]))
    assert (scores.rows, scores.rmse_of_the_mean, scores.auc) == (4, 0.5, 0.875)
    assert scores.rmse == pytest.approx(((0.01 + 0.81 + 0.04) / 4) ** 0.5)
    assert scores.calibration_error == pytest.approx((abs(2.8 - 2) + 0.2) / 4)
    assert score_grades(np.ones(2), np.ones(2)).auc is None
    assert score_grades(np.ones(2), np.full(2, np.nan)) is None


def test_a_single_slip_makes_no_group_and_no_worst_category():
    counts = {(0, 0): 90, (2, 2): 10, (2, 3): 10, (3, 3): 20, (5, 6): 1}
    true, best = np.repeat(list(counts), list(counts.values()), axis=0).T
    mistakes = Mistakes(true, best, TAXONOMY)
    [group] = mistakes.confused_groups([f"title {row}" for row in range(len(true))])
    assert (sorted(group.paths), group.rows) == (PATHS[2:4], 10)
    assert group.confusions[0].titles == ["title 100", "title 101"]
    worst, second, *_ = mistakes.paths_worst_first()
    assert (worst.path, worst.taken_for, second.path) == (PATHS[2], PATHS[3], PATHS[5])


def test_a_label_is_suspect_only_when_an_informed_model_is_sure():
    given = {"wrong": "bx", "unsure": "bx", "rare": "bz", "right": "ax", "deeper": "axp"}
    labels = [Label(name, "Mug", category=tuple(path)) for name, path in given.items()]
    answers = predictions([([PATHS[1]], [0.6 if name == "unsure" else 0.95], 0) for name in given])
    examples = Counter(dict.fromkeys(PATHS, 9) | {("b", "z"): 1})
    [suspect] = suspect_categories(labels, answers, TAXONOMY, examples)
    assert (suspect.row.id, suspect.suggested) == ("wrong", PATHS[1])


def test_a_failing_grade_is_not_suspect_merely_because_most_titles_pass():
    grades, scores = np.array([1, 1, 1, 0, 0]), np.array([0.97, 0.97, 0.97, 0.92, 0.99])
    labels = [Label(number, "Mug") for number in range(5)]
    assert [s.row.id for s in suspect_grades(labels, "clarity", grades, scores)] == ["4"]
