"""Recipes: data that names the members of both ensembles and their parameters."""

import tomllib
from pathlib import Path
from typing import Any

import msgspec

from listing_tagger.errors import UserError
from listing_tagger.lifecycle.store.migration import upgrade_recipe
from listing_tagger.models.recipe import Recipe

BUILT_IN = ("fast", "accurate", "paper")


def load_recipe(name_or_file: str | Path = "fast") -> Recipe:
    """A built-in recipe, or a TOML file that changes the one that its `extends` names."""
    if name_or_file in BUILT_IN:
        return msgspec.convert(_built_in(str(name_or_file)), Recipe)
    path = Path(name_or_file)
    if not path.is_file():
        raise UserError(f"No recipe {path}. Give one of {', '.join(BUILT_IN)}, or a TOML file.")
    try:
        changes = upgrade_recipe(tomllib.loads(path.read_text("utf-8-sig")))
        base = changes.pop("extends", "fast")
        if base not in BUILT_IN:
            raise ValueError(f"`extends` must be one of {', '.join(BUILT_IN)}, not {base!r}")
        return msgspec.convert(_merged(_built_in(base), {"name": path.stem} | changes), Recipe)
    except ValueError as error:
        raise UserError(f"{path} is not a valid recipe: {error}") from error


def _built_in(name: str) -> dict[str, Any]:
    def half(ensemble: str) -> dict[str, Any]:
        file = Path(__file__).parents[1] / "models" / ensemble / "recipes" / f"{name}.toml"
        settings = tomllib.loads(file.read_text("utf-8"))
        base = settings.pop("extends", None)
        return _merged(_built_in(base)[ensemble], settings) if base else settings

    return {"name": name, "category": half("category"), "quality": half("quality")}


def _merged(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    merged = base | changes
    for key, value in changes.items():
        old = base.get(key)
        # A table of another kind shares no settings with the one that it replaces.
        if isinstance(value, dict) and isinstance(old, dict) and _same_kind(old, value):
            merged[key] = _merged(old, value)
    return merged


def _same_kind(base: dict[str, Any], changes: dict[str, Any]) -> bool:
    return changes.get("kind", base.get("kind")) == base.get("kind")
