"""A store, described for people."""

import msgspec

from listing_tagger.lifecycle.store.manifest import Manifest
from listing_tagger.lifecycle.store.spans import size
from listing_tagger.lifecycle.store.state import State
from listing_tagger.lifecycle.store.store import ModelStore
from listing_tagger.lifecycle.store.versions import readable_json

_SCORES = {"top_1": "TOP-1", "clarity_rmse": "CLARITY RMSE", "conciseness_rmse": "CONCISENESS RMSE"}


def overview(store: ModelStore) -> str:
    manifests, state = store.manifests(), store.state()
    if not manifests:
        store.require_live()
    table = [["VERSION", "STATUS", "RECIPE", "ROWS", "PATHS", *_SCORES.values()]]
    for manifest in manifests:
        scores = manifest.scores
        table.append(
            [
                manifest.version,
                _status(manifest, state),
                str(manifest.recipe["name"]),
                f"{manifest.rows:,}",
                f"{manifest.paths:,}",
                *(f"{scores[name]:.4f}" if name in scores else "-" for name in _SCORES),
            ]
        )
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in table]
    if state.set_aside:
        lines.append(
            "\nLabel events set aside; `listing-tagger models release VERSION` frees them:"
        )
    for batch in state.set_aside:
        lines.append(f"{batch.version}  {batch.reason}  {size(batch.labels):,}")
    if state.waiting:
        lines.append("\nCategories that wait, and how many listings have each:")
    for waiting in state.waiting:
        lines.append(f"{waiting.category!r}  {waiting.listings:,}  {waiting.reason}")
    return "\n".join(lines)


def details(store: ModelStore, version: str) -> str:
    manifest, state = store.manifest(version), store.state()
    facts = {"status": _status(manifest, state), **msgspec.structs.asdict(manifest)}
    facts["set_aside"] = [batch for batch in state.set_aside if batch.version == version]
    if manifest.version == state.live:
        facts["waiting_categories"] = state.waiting
    if manifest.lineage:
        facts["gate"] = store.load_verdict(version).comparisons
    return readable_json(facts).decode()


def _status(manifest: Manifest, state: State) -> str:
    if manifest.version == state.live:
        return "live"
    if manifest.version in state.earlier:
        return "earlier"
    if manifest.lineage and manifest.lineage.origin is None:
        return "refused"
    return next((b.reason for b in state.set_aside if b.version == manifest.version), "-")
