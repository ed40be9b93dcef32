"""The tree of categories that a model chooses from."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from msgspec import field

from listing_tagger.events import CategoryPath
from listing_tagger.parts import Array, Part


class Taxonomy(Part):
    paths: list[CategoryPath]
    """Every path that a listing can be given. A path may end at an inner node."""
    ids: list[str | None]
    """The id that a taxonomy file gives each path."""
    mapped_paths: list[CategoryPath | None] = field(default_factory=list)
    """Each path's category in a second taxonomy. Empty, like its ids, where there is none."""
    mapped_ids: list[str | None] = field(default_factory=list)
    descriptions: list[str] = field(default_factory=list)
    """What a taxonomy file says of each path. Empty where it describes none."""

    def __len__(self) -> int:
        return len(self.paths)

    @cached_property
    def depth(self) -> int:
        return max(map(len, self.paths), default=0)

    @cached_property
    def nodes(self) -> list[CategoryPath]:
        """A node is named by its whole route, since one name can recur under several parents."""
        return sorted({path[: end + 1] for path in self.paths for end in range(len(path))})

    @cached_property
    def path_nodes(self) -> Array:
        """Paths × depth: the nodes along each path, padded with -1."""
        number = {node: index for index, node in enumerate(self.nodes)}
        table = np.full((len(self), self.depth), -1, np.int32)
        for index, path in enumerate(self.paths):
            table[index, : len(path)] = [number[path[: end + 1]] for end in range(len(path))]
        return table

    def described(self) -> Iterator[tuple[CategoryPath, str]]:
        return zip(self.paths, self.descriptions or [""] * len(self), strict=True)

    def numbers(self, paths: list[CategoryPath | None]) -> Array:
        """The index of each path, or -1 where it is missing or unknown."""
        number: dict[CategoryPath | None, int] = {path: i for i, path in enumerate(self.paths)}
        return np.array([number.get(path, -1) for path in paths], np.int32)
