"""The whole job from Python: train, evaluate and tag. The command line calls these too.

Each function imports its work when it is called, so that tagging loads no training library.
"""

import dataclasses
import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from listing_tagger.catalogues.options import FileOptions
from listing_tagger.errors import UserError
from listing_tagger.progress import step
from listing_tagger.serving import tagger
from listing_tagger.serving.rules import Categories, CategoryRules, read_rules

if TYPE_CHECKING:
    from listing_tagger.lifecycle.store import ModelStore
    from listing_tagger.lifecycle.training import Trained
    from listing_tagger.web.report.page import Report

logger = logging.getLogger(__name__)

Frame = TypeVar("Frame")
Location: TypeAlias = str | Path
Data: TypeAlias = Any
"""A file's path, a pandas, Polars or Arrow table, a list of those, or any number of labels."""
Columns: TypeAlias = Mapping[str, str | Sequence[str] | None] | None


class Tagger(tagger.Tagger):
    """One model version, ready to tag listings and tables. Threads may share it."""

    def tag_frame(self, frame: Frame, *, columns: Columns = None, **reading: Any) -> Frame:
        """A pandas, Polars or Arrow table, with the `tagged_*` columns beside its own."""
        from listing_tagger.catalogues.frames import tag_frame

        options = _file_options(columns, reading).remembering(self.label_rules.reading)
        return tag_frame(self, frame, options)


def train(
    data: Data = None,
    models: Location | None = None,
    *,
    unlabelled: Data = None,
    recipe: Location = "fast",
    taxonomy: Location | None = None,
    mapping: Location | None = None,
    second_taxonomy: Location | None = None,
    second_mapping: Location | None = None,
    promote: bool = True,
    force: bool = False,
    columns: Columns = None,
    **reading: Any,
) -> Tagger:
    """Trains a version, saves it in the store `models`, and makes it live.

    A version that is much worse than the live one is saved but raises UserError, unless `force`
    is given. `columns` and `reading` say how to read a table, as the command's options do.
    With a `taxonomy` and `unlabelled` listings, no labelled `data` is needed.
    """
    from listing_tagger.catalogues.rule_files import read_label_rules
    from listing_tagger.catalogues.training_set import read_for_training, read_unlabelled
    from listing_tagger.lifecycle import training
    from listing_tagger.lifecycle.recipe import load_recipe
    from listing_tagger.lifecycle.store import ModelStore

    # Whatever can be wrong with the options should show before the long work, and not after.
    if models is None:
        raise TypeError("train needs `models`, the folder or URL of the model store.")
    sources = [] if data is None else _sources(data)
    others = [] if unlabelled is None else _sources(unlabelled)
    if others:
        sources = [source for source in sources if not isinstance(source, list) or source]
    if not sources and not (others and taxonomy):
        raise UserError(
            "There is nothing to learn categories from. Give a labelled file, or both "
            "--taxonomy FILE and --unlabelled FILE."
        )
    if force and not promote:
        raise UserError("--force makes a version live and --no-promote does not. Give only one.")
    store, plan, options = ModelStore(models), load_recipe(recipe), _file_options(columns, reading)
    rules = read_label_rules(*map(_path, (taxonomy, mapping, second_taxonomy, second_mapping)))
    store.state()
    with step("Reading the labels"):
        rows, rules = read_for_training(sources, options, rules)
        listings = read_unlabelled(others, options)
    trained = training.train(rows, plan, rules, unlabelled=listings)
    lines = [*training.describe_scores(trained.scores), *training.review_notes(trained)]
    for line in filter(None, [*lines, training.better_recipe(trained)]):
        logger.info("%s", line)
    faults = [] if force else _shortfalls(trained, store)
    with step("Saving the model"):
        version = store.save(trained)

    worse = f"Version {version} is much worse than the live one. {' '.join(faults)}"
    if not promote:
        if faults:
            logger.warning("%s", worse)
        logger.info("Version %s is saved. `models promote` makes it live.", version)
    elif faults:
        raise UserError(
            f"{worse} It is saved, but not live. Train on the whole catalogue with all of its "
            "grades, or give --mapping if categories were renamed. If this is what you want, give "
            f"--force (force=True in Python), or run: listing-tagger models promote {version}"
        )
    else:
        store.promote(version)
        logger.info("Version %s is live.", version)
    return Tagger.load(models, version)


def evaluate(
    data: Data,
    models: Location,
    *,
    model_version: str | None = None,
    against: str | None = None,
    title_rules: Location | None = None,
    rules: Location | None = None,
    columns: Columns = None,
    **reading: Any,
) -> "Report":
    """Measures the live version, or a named one, on labelled rows.

    `against` names a second version to compare it with, and may be "live".
    """
    from msgspec.structs import asdict

    from listing_tagger.advice.rules import TitleRules
    from listing_tagger.catalogues.formats import display_name
    from listing_tagger.catalogues.training_set import apply_rules, labels_in
    from listing_tagger.lifecycle.comparison import Answers, compare_versions
    from listing_tagger.lifecycle.evaluation import evaluation
    from listing_tagger.lifecycle.store import ModelStore
    from listing_tagger.web.report.page import Report

    store, options, sources = ModelStore(models), _file_options(columns, reading), _sources(data)
    version = model_version or store.require_live()
    other = store.require_live() if against == "live" else against
    if other == version:
        raise UserError(
            f"Version {version} would be compared with itself. Name another with --against, or "
            "the one to measure with --model-version."
        )
    category_rules = read_rules(Path(rules)) if rules else []
    scored, label_rules = store.load_scored(version), store.load_label_rules(version)
    advice_rules = TitleRules.load(_path(title_rules))
    labels = labels_in(sources, options.remembering(label_rules.reading))
    rows = apply_rules(list(labels), label_rules)
    given = {row.category for row in rows if row.category}
    if given and (known := scored.model.category.taxonomy.paths) and given.isdisjoint(known):
        logger.warning(
            "Version %s knows none of these categories. Check the columns with "
            "`listing-tagger preview`, and give the same --column options as for `train`.",
            version,
        )
    with step("Measuring"):
        report = Report(**asdict(evaluation.evaluate(scored, version, rows, advice_rules)))
        if category_rules:
            categories = Categories(scored.model.category.taxonomy, label_rules)
            predicted = scored.out_of_sample(rows).category.candidates[:, 0]
            report.rules = CategoryRules(category_rules, categories).scores(rows, predicted)
        if other:
            report.against = compare_versions(
                Answers(version, scored, label_rules, rows),
                Answers(other, store.load_scored(other), store.load_label_rules(other), rows),
            )
    # A report is passed around, so it names the file but not its folder.
    names = ("the labels" if isinstance(s, list) else Path(display_name(s)).name for s in sources)
    report.source = ", ".join(names)
    return report


def _shortfalls(trained: "Trained", store: "ModelStore") -> list[str]:
    from listing_tagger.lifecycle.comparison import shortfalls
    from listing_tagger.lifecycle.retraining import comparable
    from listing_tagger.lifecycle.scored_version import ScoredVersion

    if not (live := store.state().live):
        return []
    try:
        reference = store.load_scored(live)
        origin = store.manifest(store.manifest(live).origin)
    except UserError as error:
        # Training again is the remedy for a damaged version, so that must not stand in its way.
        logger.warning("The new version cannot be compared with the live one. %s", error)
        return []
    # Grades that came only by Kafka are in no export, and the next retraining learns them again.
    targets = [name for name in ("clarity", "conciseness") if f"{name}_rmse" in origin.scores]
    candidate = ScoredVersion.of(trained)
    with step("Comparing with the live version"):
        faults = shortfalls(candidate, reference, trained.label_rules, targets)
        # Only a candidate that holds most of the live rows can lose by how they are held out.
        if faults and (candidate.places(reference.rows) >= 0).mean() > 0.5:
            reference = comparable(store, live, reference)
            faults = shortfalls(candidate, reference, trained.label_rules, targets)
        return faults


def _sources(data: Data) -> list[Any]:
    """Paths and tables as they are, and labels as one list."""
    from listing_tagger.catalogues.formats.table import frame_library

    def is_source(item: object) -> bool:
        return isinstance(item, str | os.PathLike) or frame_library(item) is not None

    if is_source(data) or isinstance(data, Mapping) or not isinstance(data, Iterable):
        return [data]
    items = list(data)
    return items if items and all(map(is_source, items)) else [items]


def _file_options(columns: Columns, reading: dict[str, Any]) -> FileOptions:
    known = [field.name for field in dataclasses.fields(FileOptions)]
    if unknown := sorted(reading.keys() - known):
        raise TypeError(f"{unknown[0]!r} is no option. Those for reading are {', '.join(known)}.")
    return dataclasses.replace(FileOptions.for_columns(columns), **reading)


def _path(location: Location | None) -> Path | None:
    return None if location is None else Path(location)
