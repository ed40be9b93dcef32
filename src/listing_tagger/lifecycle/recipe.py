"""Recipes: data that names the members of both ensembles and their parameters."""

import tomllib
from pathlib import Path
from typing import Annotated, Any, get_args

import msgspec

from listing_tagger.errors import UserError
from listing_tagger.lifecycle.store.migration import upgrade_recipe
from listing_tagger.models.category.recipe import CategoryRecipe
from listing_tagger.models.quality.recipe import MemberRecipe, QualityRecipe

BUILT_IN = ("fast", "accurate", "paper")

# These say what a member reads and predicts, and how large it is, whichever model it is.
_SHARED_SETTINGS = {"features", "target", "depths", "most_rows", "copies", "trees", "bags"}
_QUALITY_SETTINGS = {k.__struct_config__.tag: k.__struct_fields__ for k in get_args(MemberRecipe)}


class Recipe(msgspec.Struct, forbid_unknown_fields=True):
    name: str
    category: CategoryRecipe
    quality: QualityRecipe
    folds: Annotated[int, msgspec.Meta(ge=2, le=20)] = 5
    seed: Annotated[int, msgspec.Meta(ge=0, lt=2**31)] = 0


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
    for key in changes.keys() & base.keys():
        old, new = base[key], changes[key]
        are_tables = isinstance(old, dict) and isinstance(new, dict)
        if (new is False and not isinstance(old, bool)) or (are_tables and new.get("copies") == 0):
            del merged[key]
        elif are_tables:
            merged[key] = _merged(_inherited(old, new), new)
    return merged


def _inherited(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """The settings of a table that still apply once its `kind` or its `model` has changed."""
    if "kind" in base and changes.get("kind", base["kind"]) != base["kind"]:
        return {}
    if "model" in base and changes.get("model", base["model"]) != base["model"]:
        accepted = _QUALITY_SETTINGS.get(str(changes["model"]), _SHARED_SETTINGS)
        return {key: base[key] for key in _SHARED_SETTINGS.intersection(base, accepted)}
    return base
