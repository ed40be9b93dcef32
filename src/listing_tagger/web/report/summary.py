"""An evaluation in words and figures, for the terminal and for the page."""

from collections.abc import Iterator

from listing_tagger.lifecycle.evaluation.category import CategoryScores, Interval
from listing_tagger.lifecycle.evaluation.evaluation import Evaluation
from listing_tagger.lifecycle.evaluation.quality import GradeScores
from listing_tagger.models.category.precision import FEWEST_FAMILIES
from listing_tagger.terminal import aligned

Measures = list[tuple[str, str]]


def summary(evaluation: Evaluation) -> str:
    lines = [(f"Version {evaluation.model_version} on {evaluation.rows:,} rows", "")]
    lines += [(caveat, "") for caveat in caveats(evaluation)]
    for heading, measures in sections(evaluation).items():
        lines += [("", ""), (heading, ""), *((f"  {name}", value) for name, value in measures)]
    issues = ", ".join(f"{issue.code} {issue.titles:,}" for issue in evaluation.issues)
    wrong = len(evaluation.likely_wrong_labels)
    lines += [
        ("", ""),
        ("Titles with issues", issues or "none"),
        ("Likely wrong labels", f"{wrong:,} (--wrong-labels FILE lists them)" if wrong else "none"),
    ]
    return aligned(lines)


def caveats(evaluation: Evaluation) -> Iterator[str]:
    if count := evaluation.rows_in_training:
        yield (
            f"{count:,} of these {evaluation.rows:,} rows were in the training data. They are "
            "scored by the predictions made for them while they were held out in training."
        )
    if count := evaluation.titles_in_training:
        yield (
            f"{count:,} rows ({count / evaluation.rows:.1%}) have a title that was in the training "
            "data under another id. New titles may score lower."
        )
    if count := evaluation.variants_in_training:
        yield (
            f"{count:,} rows ({count / evaluation.rows:.1%}) are variants or near-duplicates of a "
            "product in the training data. New products may score lower."
        )
    if evaluation.category and (count := evaluation.category.families) < FEWEST_FAMILIES:
        yield f"These rows hold too few products ({count}) for the category scores to mean much."
    if evaluation.category and (share := evaluation.category.unknown_to_model):
        yield (
            f"{round(share * evaluation.category.rows):,} rows ({share:.1%}) have a category that "
            "the model never learned. They count as wrong."
        )
    if not sections(evaluation):
        yield "Nothing could be scored: the model was not trained on this kind of label."


def sections(evaluation: Evaluation) -> dict[str, Measures]:
    found = {}
    if scores := evaluation.category:
        measures = _category(scores, evaluation.precision_target)
        found[f"Categories ({scores.rows:,} rows)"] = measures
    if scores := evaluation.new_products:
        found[f"New products alone ({scores.rows:,} rows)"] = [_top_1(scores), _no_review(scores)]
    for name, grades in (("Clarity", evaluation.clarity), ("Conciseness", evaluation.conciseness)):
        if grades:
            found[f"{name} ({grades.rows:,} rows)"] = _grades(grades)
    return found


def percent(share: float | None) -> str:
    if share is None:
        return "n/a"
    return "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def _right(share: float | None, interval: Interval | None) -> str:
    if interval is None:
        return "so none to judge"
    low, high = map(percent, interval)
    return f"{percent(share)} right (95% interval {low} to {high})"


def _top_1(scores: CategoryScores) -> tuple[str, str]:
    return "Best path", _right(scores.top_1, scores.top_1_interval)


def _no_review(scores: CategoryScores) -> tuple[str, str]:
    precision = _right(scores.precision, scores.precision_interval)
    return "Need no review", f"{percent(scores.coverage)} of rows, {precision}"


def _category(scores: CategoryScores, target: float | None) -> Measures:
    def each(*shares: float) -> str:
        return " / ".join(map(percent, shares))

    return [
        _top_1(scores),
        ("Accuracy (CP), top 1 / 3 / 6", each(scores.top_1, scores.top_3, scores.top_6)),
        ("Label recall (LR), top 1 / 3 / 6", each(*scores.label_recall.values())),
        ("Probability precision (PP), top 6", each(scores.probability_precision[6])),
        ("Label correlation (LC), top 6", each(scores.label_correlation[6])),
        ("Accuracy by depth", each(*scores.accuracy_by_depth.values())),
        ("F1, weighted / macro", each(scores.weighted_f1, scores.macro_f1)),
        ("F1, weighted, mean over levels", each(scores.weighted_f1_over_levels)),
        ("F1, hierarchical", each(scores.hierarchical_f1)),
        ("Calibration error", f"{scores.calibration_error:.3f}"),
        ("Precision target", percent(target)),
        _no_review(scores),
        (
            "Accepted to some depth",
            f"{percent(scores.accepted_coverage)} of rows, "
            + _right(scores.accepted_precision, scores.accepted_precision_interval),
        ),
        ("Abstained", percent(scores.abstained)),
    ]


def _grades(scores: GradeScores) -> Measures:
    return [
        ("RMSE", f"{scores.rmse:.4f}"),
        ("RMSE of always answering the mean", f"{scores.rmse_of_the_mean:.4f}"),
        ("AUC", "n/a" if scores.auc is None else f"{scores.auc:.3f}"),
        ("Calibration error", f"{scores.calibration_error:.3f}"),
    ]
