"""Which categories exist, and where old ones went. Each version keeps the rules it learned by."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from msgspec import Struct, structs

from listing_tagger.errors import UserError
from listing_tagger.events import MAX_PATH_DEPTH, CategoryPath, Label, path_text


class OfficialCategory(Struct):
    path: CategoryPath
    id: str | None = None


class Move(Struct):
    """Renames or merges a node, with everything below it. An empty `new` drops the label."""

    old: CategoryPath
    new: CategoryPath


@dataclass
class Account:
    """How many labels of each category, as it was given, the rules changed."""

    moved: Counter[CategoryPath] = field(default_factory=Counter)
    dropped: Counter[CategoryPath] = field(default_factory=Counter)
    outside: Counter[CategoryPath] = field(default_factory=Counter)

    def describe(self) -> list[str]:
        outcomes = {
            "moved by the mapping": self.moved,
            "dropped by the mapping": self.dropped,
            "outside the taxonomy, and left out": self.outside,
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

    def id_of(self, path: CategoryPath) -> str | None:
        category = self._official.get(_folded(path))
        return category.id if category else None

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
        while (moved := self._move_once(route[-1])) != route[-1]:
            if moved in route or len(moved) > MAX_PATH_DEPTH:
                raise UserError(
                    f"The mapping moves {path_text(path)} in a circle. "
                    "Give each old category its final name."
                )
            route.append(moved)
        return route[-1]

    def _resolve(
        self, given: CategoryPath, account: Account
    ) -> tuple[CategoryPath | None, Counter | None]:
        path = self.destination(given)
        if not path:
            return None, account.dropped
        if self.taxonomy and _folded(path) not in self._official:
            return None, account.outside
        return path, None if path == self._spelled_officially(given) else account.moved

    def _move_once(self, path: CategoryPath) -> CategoryPath:
        for depth in range(len(path), 0, -1):
            old, below = _folded(path[:depth]), path[depth:]
            new = self._moves.get(old)
            if new is None:
                continue
            # "Toys" to "Toys > Other" is meant for labels that stop at "Toys".
            if below and len(new) > depth and _folded(new[:depth]) == old:
                continue
            return self._spelled_officially(new + below) if new else ()
        return path

    def _spelled_officially(self, path_or_id: CategoryPath) -> CategoryPath:
        category = self._official.get(_folded(path_or_id))
        return category.path if category else path_or_id

    @cached_property
    def _official(self) -> dict[CategoryPath, OfficialCategory]:
        """By path, by id, and by the last part of an id such as gid://shopify/…/aa-1."""
        index = {}
        for category in self.taxonomy:
            if category.id:
                for spelling in (category.id, category.id.rpartition("/")[2]):
                    index[_folded((spelling,))] = category
        return index | {_folded(category.path): category for category in self.taxonomy}

    @cached_property
    def _moves(self) -> dict[CategoryPath, CategoryPath]:
        official = self._spelled_officially
        return {_folded(official(move.old)): official(move.new) for move in self.moves}


def _folded(path: CategoryPath) -> CategoryPath:
    return tuple(name.casefold() for name in path)


def _commonest(counts: Counter[CategoryPath], shown: int = 5) -> str:
    listed = [f"{path_text(path)!r} × {count:,}" for path, count in counts.most_common(shown)]
    if len(counts) > shown:
        listed.append(f"and {len(counts) - shown:,} more categories")
    return ", ".join(listed)
