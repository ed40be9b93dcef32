"""Lays a trained version out as files."""

import gzip
from collections.abc import Sequence
from datetime import datetime
from importlib.metadata import version as release_of
from pathlib import Path

import msgspec

from listing_tagger import parts
from listing_tagger.events import Label
from listing_tagger.featurizers.batch import chunks_of
from listing_tagger.lifecycle.drift import drift_reference
from listing_tagger.lifecycle.gate import Verdict
from listing_tagger.lifecycle.label_history import LabelHistory
from listing_tagger.lifecycle.store.manifest import Lineage, Manifest, checksum
from listing_tagger.lifecycle.store.migration import FORMAT
from listing_tagger.lifecycle.store.versions import MANIFEST, ROWS, UNLABELLED, readable_json
from listing_tagger.lifecycle.training import Trained, review_notes


def write_version(
    folder: Path,
    version: str,
    created: datetime,
    trained: Trained,
    lineage: Lineage | None,
    verdict: Verdict | None,
    history: LabelHistory,
) -> None:
    parts.save(trained.model, folder / "model")
    parts.save(drift_reference(trained), folder / "drift_reference")
    parts.save(trained.held_out, folder / "held_out")
    parts.save(trained.label_rules, folder / "label_rules")
    if verdict:
        parts.save(verdict, folder / "verdict")
    if history != LabelHistory():
        parts.save(history, folder / "label_history")
    _write_rows(folder / ROWS, trained.rows)
    if trained.unlabelled:
        _write_rows(folder / UNLABELLED, trained.unlabelled)
    manifest = Manifest(
        format=FORMAT,
        release=release_of("listing-tagger"),
        version=version,
        created=created,
        recipe=msgspec.to_builtins(trained.recipe),
        rows=len(trained.rows),
        paths=len(trained.model.category.taxonomy),
        scores=trained.scores,
        checksums={path.name: checksum(path) for path in sorted(folder.iterdir())},
        lineage=lineage,
        unlabelled=len(trained.unlabelled),
        notes=review_notes(trained),
    )
    (folder / MANIFEST).write_bytes(readable_json(manifest))


def _write_rows(path: Path, rows: Sequence[Label]) -> None:
    with gzip.open(path, "wb", compresslevel=1) as file:
        file.writelines(map(msgspec.json.Encoder().encode_lines, chunks_of(rows)))
