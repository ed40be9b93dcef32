"""Labelled files joined into one set of rows, with an account of every row that changed or left."""

import logging
from collections.abc import Iterable, Iterator

from listing_tagger.catalogues.formats import Source
from listing_tagger.catalogues.options import DEFAULT_OPTIONS, FileOptions
from listing_tagger.catalogues.reader import read_labels
from listing_tagger.errors import UserError
from listing_tagger.events import Label
from listing_tagger.lifecycle.label_rules import LabelRules
from listing_tagger.lifecycle.labels import TrainingSet, contradicted_fields
from listing_tagger.serving.tagger import read_objects

logger = logging.getLogger(__name__)


def read_training_set(
    sources: Iterable[Source],
    options: FileOptions = DEFAULT_OPTIONS,
    rules: LabelRules | None = None,
) -> list[Label]:
    merged = _merge(labels_in(sources, options))
    rows = apply_rules(merged, rules or LabelRules())
    categories = [row.category for row in rows if row.category]
    logger.info(
        "In all: %s rows; %s with one of %s categories, %s graded for clarity, %s for conciseness",
        f"{len(rows):,}",
        f"{len(categories):,}",
        f"{len(set(categories)):,}",
        f"{sum(row.clarity is not None for row in rows):,}",
        f"{sum(row.conciseness is not None for row in rows):,}",
    )
    if len(set(categories)) > 1 and all(
        len(path) == 1 and path[0].isdigit() for path in categories
    ):
        logger.warning("The categories are all numbers. If they are ids, give --taxonomy FILE.")
    return rows


def labels_in(sources: Iterable[Source], options: FileOptions) -> Iterator[Label]:
    """Each source is a file, a table, or a list of labels, dicts or objects with their fields."""
    for source in sources:
        if isinstance(source, list):
            yield from read_objects(Label, source)
        else:
            yield from read_labels(source, options)


def apply_rules(labels: list[Label], rules: LabelRules) -> list[Label]:
    """The labels that still say something once the rules are applied."""
    resolved, account = rules.apply(labels)
    for line in account.describe():
        logger.warning("%s", line)
    rows = [row for row in resolved if row.is_labelled]
    if not rows:
        remedy = "Check the taxonomy and the mapping." if labels else "The input is empty."
        raise UserError(f"There is no labelled row to use. {remedy}")
    return rows


def _merge(labels: Iterable[Label]) -> list[Label]:
    training_set, repeats, contradictions = TrainingSet(), 0, 0
    for label in labels:
        if earlier := training_set.add(label):
            repeats += 1
            contradictions += bool(contradicted_fields(earlier, label))
    rows = list(training_set)
    if repeats:
        logger.info(
            "Merged %s rows into an earlier one with the same id and title; %s changed its label",
            f"{repeats:,}",
            f"{contradictions:,}",
        )
    if shared := len(rows) - len({row.id for row in rows}):
        logger.warning("%s rows reuse an id under another title, and are kept", f"{shared:,}")
    return rows
