"""Where the category model goes wrong: the worst paths, and the groups that it confuses."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np
from msgspec import Struct

from listing_tagger.events import CategoryPath
from listing_tagger.models.category.confusion import confusion_groups
from listing_tagger.models.taxonomy import Taxonomy
from listing_tagger.parts import Array

CONFUSION_THRESHOLD = 0.1
# A path with one row is wholly confused by one slip, and such slips would join every group.
_FEWEST_CONFUSED = 2
_PRIOR_ROWS = 5
_EXAMPLES = 2


class PathScore(Struct):
    path: CategoryPath
    rows: int
    right: int
    taken_for: CategoryPath | None
    """The commonest wrong answer."""
    taken_for_rows: int


class Confusion(Struct):
    true: CategoryPath
    predicted: CategoryPath
    rows: int
    share: float
    """Of the true path's rows."""
    titles: list[str]


class ConfusedGroup(Struct):
    paths: list[CategoryPath]
    rows: int
    confusions: list[Confusion]


class Mistakes:
    def __init__(self, true: Array, best: Array, taxonomy: Taxonomy) -> None:
        self.true, self.best, self.paths = true, best, taxonomy.paths
        self.sizes = np.bincount(true, minlength=len(taxonomy)).tolist()
        wrong = np.flatnonzero((true != best) & (best >= 0))
        rows_by_pair: dict[tuple[int, int], list[int]] = defaultdict(list)
        for row, given, answer in np.column_stack([wrong, true[wrong], best[wrong]]).tolist():
            rows_by_pair[given, answer].append(row)
        self.pairs = sorted(rows_by_pair.items(), key=lambda pair: -len(pair[1]))

    def paths_worst_first(self) -> list[PathScore]:
        """Accuracy is drawn towards the overall one, or a single missed row would come first."""
        is_right = self.true == self.best
        right = Counter(self.true[is_right].tolist())
        scores = {
            path: PathScore(self.paths[path], rows, right[path], None, 0)
            for path, rows in enumerate(self.sizes)
            if rows
        }
        for (true, predicted), rows in reversed(self.pairs):
            scores[true].taken_for, scores[true].taken_for_rows = self.paths[predicted], len(rows)
        prior = _PRIOR_ROWS * is_right.mean()
        return sorted(
            scores.values(),
            key=lambda s: (s.right == s.rows, (s.right + prior) / (s.rows + _PRIOR_ROWS)),
        )

    def confused_groups(self, titles: Sequence[str]) -> list[ConfusedGroup]:
        """The paper's Algorithm 2 with weakly connected components, most confused rows first."""
        repeated = [(pair, rows) for pair, rows in self.pairs if len(rows) >= _FEWEST_CONFUSED]
        answers = self.true.copy()
        for (_, predicted), rows in repeated:
            answers[rows] = predicted
        members = confusion_groups(self.true, answers, len(self.paths), CONFUSION_THRESHOLD)
        groups = [ConfusedGroup([self.paths[path] for path in paths], 0, []) for paths in members]
        group_of = {path: index for index, paths in enumerate(members) for path in paths}
        for (true, predicted), rows in repeated:
            if true in group_of and group_of[true] == group_of.get(predicted):
                examples = list(dict.fromkeys(titles[row] for row in rows))[:_EXAMPLES]
                share = len(rows) / self.sizes[true]
                group = groups[group_of[true]]
                group.rows += len(rows)
                group.confusions.append(
                    Confusion(self.paths[true], self.paths[predicted], len(rows), share, examples)
                )
        return sorted((group for group in groups if group.rows), key=lambda group: -group.rows)
