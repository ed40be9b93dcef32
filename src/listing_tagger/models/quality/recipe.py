"""The quality half of a recipe."""

import msgspec


class QualityRecipe(msgspec.Struct, forbid_unknown_fields=True):
    trees: int
