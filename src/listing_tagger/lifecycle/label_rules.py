"""Which categories exist, and where old ones went. Each version keeps the rules it learned by."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from msgspec import Struct, structs

from listing_tagger.errors import UserError
from listing_tagger.events import MAX_PATH_DEPTH, CategoryPath, Label, path_text
from listing_tagger.models.taxonomy import Taxonomy

EVERYTHING_BELOW = "*"

# What shop systems, in their several languages, file a product under until someone chooses.
_PLACEHOLDER = re.compile(
    r"(un|not )categori[sz]ed|no category|default category|unassigned|gid://shopify/\w+/na"
    r"|unkategorisiert|nicht kategorisiert|non classé|sin categor(izar|[ií]a)|senza categoria"
    r"|sem categoria|geen categorie|ongecategoriseerd|bez kategorii|okategoriserad"
    r"|без (категории|рубрики)|未分[类類]|chưa phân loại"
)
# Google writes "123 - A > B", and Shopify "gid://shopify/…/aa-1   : A > B".
ID_BEFORE_PATH = re.compile(r"(\d+(?= - )|\S+(?=\s+: ))\s+[-:] (.*)")


class OfficialCategory(Struct, omit_defaults=True):
    path: CategoryPath
    id: str | None = None
    description: str = ""
    """With any keywords. It helps to find the category's listings before they have labels."""


class Move(Struct):
    """Renames or merges a node, with everything below it. An empty `new` drops the label.

    If `old` ends in EVERYTHING_BELOW, the node and all its descendants become `new` itself.
    """

    old: CategoryPath
    new: CategoryPath


class Link(Struct):
    """What a node, and any descendant with no link of its own, is in a second taxonomy."""

    own: CategoryPath
    other: OfficialCategory | None


@dataclass
class Account:
    """How many labels of each category, as it was given, the rules changed."""

    moved: Counter[CategoryPath] = field(default_factory=Counter)
    dropped: Counter[CategoryPath] = field(default_factory=Counter)
    outside: Counter[CategoryPath] = field(default_factory=Counter)
    placeholders: Counter[CategoryPath] = field(default_factory=Counter)

    def describe(self) -> list[str]:
        outcomes = {
            "moved by the mapping": self.moved,
            "dropped by the mapping": self.dropped,
            "outside the taxonomy, and left out": self.outside,
            "that are a shop's placeholder, and left out": self.placeholders,
        }
        return [
            f"Category labels {outcome}: {counts.total():,} ({_commonest(counts)})"
            for outcome, counts in outcomes.items()
            if counts
        ]


class LabelRules(Struct, dict=True):
    taxonomy: list[OfficialCategory] = []
    """Empty when any category is allowed."""
    moves: list[Move] = []
    links: list[Link] = []
    reading: dict[str, list[str]] = {}
    """The options that its files were read with, which later files get by default."""

    def find(self, path_or_id: CategoryPath) -> OfficialCategory | None:
        """By its path, its id, or both, as a line of the taxonomy file has them."""
        category = self._official.get(folded(path_or_id))
        if not category and path_or_id and (both := ID_BEFORE_PATH.fullmatch(path_or_id[0])):
            return self._official.get(folded((both[1],)))
        return category

    def find_as_listed(self, path_or_id: CategoryPath) -> OfficialCategory | None:
        found = self.find(path_or_id)
        return found and OfficialCategory(listed_path(found.path, found.id), found.id)

    def id_of(self, path: CategoryPath) -> str | None:
        category = self.find(path)
        return category.id if category else None

    def mapped(self, path: CategoryPath) -> OfficialCategory | None:
        """A path's category in the second taxonomy, by the most specific link."""
        listed = listed_path(path, self.id_of(path))
        for node in [path, *(listed[:depth] for depth in range(len(listed), 0, -1))]:
            if link := self._links.get(folded(node)):
                return link.other
        return None

    def official_paths(self) -> set[CategoryPath]:
        """The taxonomy's categories that a label can have, which the mapping does not move."""
        paths = {category.path for category in self._official.values()}
        return {p for p in paths if self.destination(p) == p and not is_placeholder(p)}

    def taxonomy_of(self, paths: list[CategoryPath]) -> Taxonomy:
        """What a model that chooses among these paths must know to write its events."""
        mapped = list(map(self.mapped, paths)) if self.links else []
        descriptions = [found.description if found else "" for found in map(self.find, paths)]
        return Taxonomy(
            paths,
            list(map(self.id_of, paths)),
            [other.path if other else None for other in mapped],
            [other.id if other else None for other in mapped],
            descriptions if any(descriptions) else [],
        )

    def favouring(self, labels: Iterable[Label]) -> "LabelRules":
        """Where ids share a path, the path comes to mean the id that most labels give."""
        uses: Counter[str | None] = Counter()
        for given, count in Counter(label.category for label in labels if label.category).items():
            if (category := self.find(given)) and folded(given) != folded(category.path):
                uses[category.id] += count
        return structs.replace(self, taxonomy=sorted(self.taxonomy, key=lambda c: uses[c.id]))

    def apply(self, labels: Iterable[Label]) -> tuple[list[Label], Account]:
        """One label for each given, with no category where that was dropped or is not official.

        Applying the rules again changes nothing.
        """
        account = Account()
        outcomes: dict[CategoryPath, tuple[CategoryPath | None, Counter | None]] = {}
        resolved = []
        for label in labels:
            if given := label.category:
                if given not in outcomes:
                    outcomes[given] = self._resolve(given, account)
                path, tally = outcomes[given]
                if tally is not None:
                    tally[given] += 1
                if path != given:
                    label = structs.replace(label, category=path)
            resolved.append(label)
        return resolved, account

    def destination(self, path: CategoryPath) -> CategoryPath:
        """Where a path ends up after every move, since a category may be renamed twice."""
        route = [self._spelled_officially(path)]
        named = len(route[0])
        while True:
            moved, named = self._move_once(route[-1], named)
            if moved == route[-1]:
                return moved
            if moved in route or len(moved) > MAX_PATH_DEPTH:
                raise UserError(
                    f"The mapping moves {path_text(path)} in a circle. "
                    "Give each old category its final name."
                )
            route.append(moved)

    def _resolve(
        self, given: CategoryPath, account: Account
    ) -> tuple[CategoryPath | None, Counter | None]:
        path = self.destination(given)
        if not path:
            return None, account.dropped
        if is_placeholder(path):
            return None, account.placeholders
        if self.taxonomy and not self.find(path):
            return None, account.outside
        return path, None if path == self._spelled_officially(given) else account.moved

    def _move_once(self, path: CategoryPath, named: int) -> tuple[CategoryPath, int]:
        """`named` is how many of the path's nodes the last move named. The rest came along."""
        for depth in range(len(path), 0, -1):
            old, below = folded(path[:depth]), path[depth:]
            new, whole = self._moves.get(old), self._moves.get((*old, EVERYTHING_BELOW))
            if whole is not None and (below or new is None):
                new, below = whole, ()
            if new is None:
                continue
            # "Toys" to "Toys > Other" is meant for labels that stop at "Toys".
            if below and len(new) > depth and folded(new[:depth]) == old:
                continue
            moved = self._spelled_officially(new + below) if new else ()
            if moved != path:
                return moved, len(new)
            named = min(named, len(new))
            break
        # A subcategory that came along, and that the taxonomy lacks, joins its parent.
        if self.taxonomy and len(path) > named and not self.find(path):
            return self._spelled_officially(path[:-1]), named
        return path, named

    def _spelled_officially(self, path_or_id: CategoryPath) -> CategoryPath:
        if path_or_id[-1:] == (EVERYTHING_BELOW,):
            return (*self._spelled_officially(path_or_id[:-1]), EVERYTHING_BELOW)
        category = self.find(path_or_id)
        return category.path if category else path_or_id

    @cached_property
    def _official(self) -> dict[CategoryPath, OfficialCategory]:
        """By path, by id, and by the last part of an id such as gid://shopify/…/aa-1.

        A translation may give two ids one path. The last keeps it, and a model tells the others
        apart by their ids, which `listed_path` removes again.
        """
        by_path = {folded(category.path): category for category in self.taxonomy}
        by_id = {}
        for category in self.taxonomy:
            if official_id := category.id:
                if by_path[folded(category.path)].id != official_id:
                    *parents, name = category.path
                    category = structs.replace(category, path=(*parents, name + _mark(official_id)))
                    by_path[folded(category.path)] = category
                for spelling in (official_id, official_id.rpartition("/")[2]):
                    by_id[folded((spelling,))] = category
        return by_id | by_path

    @cached_property
    def _links(self) -> dict[CategoryPath, Link]:
        return {folded(self._spelled_officially(link.own)): link for link in self.links}

    @cached_property
    def _moves(self) -> dict[CategoryPath, CategoryPath]:
        official = self._spelled_officially
        return {folded(official(move.old)): official(move.new) for move in self.moves}


def is_placeholder(path: CategoryPath) -> bool:
    return len(path) == 1 and bool(_PLACEHOLDER.fullmatch(path[0].casefold()))


def listed_path(path: CategoryPath, official_id: str | None) -> CategoryPath:
    """A model's path as the taxonomy file lists it."""
    return (*path[:-1], path[-1].removesuffix(_mark(official_id))) if official_id else path


def _mark(official_id: str) -> str:
    return f" [id {official_id.rpartition('/')[2]}]"


def folded(path: CategoryPath) -> CategoryPath:
    return tuple(name.casefold() for name in path)


def _commonest(counts: Counter[CategoryPath], shown: int = 5) -> str:
    listed = [f"{path_text(path)!r} × {count:,}" for path, count in counts.most_common(shown)]
    if len(counts) > shown:
        listed.append(f"and {len(counts) - shown:,} more categories")
    return ", ".join(listed)
