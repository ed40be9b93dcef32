"""Saved versions, and the record of which one is live."""

from listing_tagger.lifecycle.store.manifest import Lineage, Manifest
from listing_tagger.lifecycle.store.store import ModelStore

__all__ = ["Lineage", "Manifest", "ModelStore"]
