"""Finds categories by a few typed letters of their names, for a category picker."""

import unicodedata
from functools import cached_property

from msgspec import Struct
from rapidfuzz import fuzz, process

from listing_tagger.events import CategoryPath
from listing_tagger.lifecycle.label_rules import LabelRules
from listing_tagger.models.taxonomy import Taxonomy

_LEAST_SIMILARITY = 75


class Category(Struct):
    path: CategoryPath
    id: str | None
    learned: bool
    """False for a category of the official taxonomy that the model never answers with."""


class CategorySearch:
    def __init__(self, learned: Taxonomy, rules: LabelRules) -> None:
        official = {entry.path: Category(entry.path, entry.id, False) for entry in rules.taxonomy}
        known = {p: Category(p, i, True) for p, i in zip(learned.paths, learned.ids, strict=True)}
        self.categories = sorted((official | known).values(), key=lambda category: category.path)

    def find(self, query: str, limit: int) -> list[Category]:
        """Those whose path has every word, best first. Failing that, those with a similar name."""
        typed = _folded(query)
        words = typed.split()
        ranked = sorted(
            (
                category.id != query,
                leaf != typed,
                sum(f" {word}" not in f" {leaf}" for word in words),
                sum(f" {word}" not in f" {whole}" for word in words),
                not category.learned,
                len(leaf),
                place,
            )
            for place, (category, leaf, whole) in enumerate(self._searched)
            if category.id == query or all(word in whole for word in words)
        )
        places = [rank[-1] for rank in ranked[:limit]]
        if not places:
            leaves = [leaf for _, leaf, _ in self._searched]
            near = process.extract(
                typed, leaves, scorer=fuzz.WRatio, limit=limit, score_cutoff=_LEAST_SIMILARITY
            )
            places = [place for _, _, place in near]
        return [self.categories[place] for place in places]

    @cached_property
    def _searched(self) -> list[tuple[Category, str, str]]:
        return [(c, _folded(c.path[-1]), _folded(" ".join(c.path))) for c in self.categories]


def _folded(text: str) -> str:
    """Without case, accents or punctuation, which people leave out as they type."""
    letters = unicodedata.normalize("NFKD", text.casefold().replace("ı", "i"))
    kept = (
        letter if unicodedata.category(letter)[0] in "LMN" else " "
        for letter in letters
        if not unicodedata.combining(letter) and letter not in "'’"
    )
    return " ".join("".join(kept).split())
