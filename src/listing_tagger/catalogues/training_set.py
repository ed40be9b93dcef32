"""Labelled files joined into one set of rows, with an account of every row that changed or left."""

import logging
import re
from collections.abc import Iterable, Iterator

from listing_tagger.catalogues.formats import Source
from listing_tagger.catalogues.options import DEFAULT_OPTIONS, FileOptions
from listing_tagger.catalogues.reader import read_labels, read_listings, with_column_names
from listing_tagger.errors import UserError
from listing_tagger.events import CategoryPath, Label, Listing, path_text
from listing_tagger.lifecycle.label_rules import ID_BEFORE_PATH, LabelRules
from listing_tagger.lifecycle.labels import TrainingSet, contradicted_fields
from listing_tagger.serving.tagger import read_objects

logger = logging.getLogger(__name__)

# A year is more likely to be a name, such as a vintage.
_ID = re.compile(r"(?!(19|20)\d\d$)\d+|gid://\S+")


def read_training_set(
    sources: Iterable[Source],
    options: FileOptions = DEFAULT_OPTIONS,
    rules: LabelRules | None = None,
) -> list[Label]:
    return read_for_training(list(sources), options, rules or LabelRules())[0]


def read_for_training(
    sources: list[Source], options: FileOptions, rules: LabelRules
) -> tuple[list[Label], LabelRules]:
    """The rows, and the rules as the version is to keep them."""
    merged = _merge(labels_in(sources, options))
    rules = rules.favouring(merged)
    rules.reading = with_column_names(options, sources).to_remember()
    rows = apply_rules(merged, rules) if sources else []
    categories = [row.category for row in rows if row.category]
    logger.info(
        "In all: %s rows; %s with one of %s categories, %s graded for clarity, %s for conciseness",
        f"{len(rows):,}",
        f"{len(categories):,}",
        f"{len(set(categories)):,}",
        f"{sum(row.clarity is not None for row in rows):,}",
        f"{sum(row.conciseness is not None for row in rows):,}",
    )
    if not rules.taxonomy:
        _check_for_ids(set(categories))
    if rules.links and (unmapped := {path for path in categories if not rules.mapped(path)}):
        logger.warning(
            "%s categories have none in the second taxonomy. The first: %s",
            *(f"{len(unmapped):,}", path_text(min(unmapped))),
        )
    return rows, rules


def labels_in(sources: Iterable[Source], options: FileOptions) -> Iterator[Label]:
    """Each source is a file, a table, or a list of labels, dicts or objects with their fields."""
    for source in sources:
        if isinstance(source, list):
            yield from read_objects(Label, source)
        else:
            yield from read_labels(source, options)


def read_unlabelled(sources: list[Source], options: FileOptions) -> list[Listing]:
    """Any labels in the sources are ignored."""
    listings: list[Listing] = []
    for source in sources:
        if isinstance(source, list):
            listings += read_objects(Listing, source)
        else:
            listings += read_listings(source, options)
    if sources and not listings:
        raise UserError("--unlabelled holds no listing. Give a file with a title in each row.")
    return listings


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


def _check_for_ids(categories: set[CategoryPath]) -> None:
    """Without a taxonomy, an id and its path would be learned as two categories."""
    ids = {path[0] for path in categories if len(path) == 1 and _ID.fullmatch(path[0])}
    paths = {path for path in categories if len(path) > 1}
    for first, *others in paths:
        if (both := ID_BEFORE_PATH.fullmatch(first)) and (both[2], *others) in paths:
            ids.add(both[1])
    if ids and paths:
        raise UserError(
            f"Some categories are ids, such as {min(ids)}, and others are paths, such as "
            f"{path_text(min(paths))}. Give --taxonomy FILE, which says what each id means, or "
            "rename the numbers with --mapping FILE."
        )
    if len(ids) > 1:
        logger.warning(
            "%s of the categories are numbers. If they are ids, give --taxonomy FILE.",
            "All" if len(ids) == len(categories) else f"{len(ids):,}",
        )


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
