"""Drafts a mapping from a shop's categories to a second taxonomy, for a person to check.

It goes down the shop's tree. A category takes the target whose name is most like its own, with a
preference for the part of the taxonomy that its parent went to. Where no name is close enough, it
takes its parent's target, which is right but less specific.
"""

import logging
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer

from listing_tagger.catalogues.formats.delimited import csv_text
from listing_tagger.events import CategoryPath, path_text
from listing_tagger.parts import Array

logger = logging.getLogger(__name__)

_EXAMPLES_READ, _EXAMPLES_SHOWN, _ALTERNATIVES = 200, 3, 3


class Weights(NamedTuple):
    """Each is relative to the similarity of two names, which is from 0 to 1."""

    path: float = 1.0
    """For the similarity of the whole paths."""
    examples: float = 1.0
    """For how much the category's titles use the target's name."""
    inside: float = 0.3
    """For lying under the parent's target."""
    inherit: float = 0.5
    """The similarity that the parent's own target is credited with."""
    least: float = 0.5
    """The score below which a category is left blank."""


WEIGHTS = Weights()


class Draft(NamedTuple):
    category: CategoryPath
    target: CategoryPath
    """Empty where nothing is similar."""
    basis: str
    alternatives: list[CategoryPath]
    titles: Sequence[str]


def draft(
    titles: Mapping[CategoryPath, Sequence[str]],
    targets: list[CategoryPath],
    weights: Weights = WEIGHTS,
) -> list[Draft]:
    """`titles` has each of the shop's categories, with any example titles."""
    targets = sorted(set(targets))
    nodes = sorted({path[:depth] for path in titles for depth in range(1, len(path) + 1)})
    names, paths, examples = _similarities(nodes, titles, targets)
    subtrees = _subtrees(targets)
    same_path = {_words_of(target): number for number, target in enumerate(targets)}
    # Each node's target, and how far its children should trust it.
    chosen: dict[CategoryPath, tuple[int, float]] = {}
    drafts = []
    for number, node in enumerate(nodes):  # Sorted, so a parent comes before its children.
        name = names.row(number)
        credit = name.copy()
        scores = weights.path * paths.row(number) + weights.examples * examples.row(number)
        parent, trust = chosen.get(node[:-1], (-1, 0.0))
        if trust:
            credit[parent] = max(name[parent], weights.inherit * trust)
            scores[subtrees[parent]] += weights.inside * trust
        scores += credit
        ranking = _best(scores, _ALTERNATIVES + 1)
        best = same_path.get(_words_of(node), ranking[0])
        inherits = credit[best] > name[best]
        if _words_of(node) in same_path:
            basis = "same path"
        elif scores[best] < weights.least:
            basis, best = "nothing similar", -1
        elif inherits:
            basis = "parent's"
        else:
            basis = "same name" if name[best] > 0.999 else "similar"
        if best >= 0:
            chosen[node] = best, trust if inherits else float(name[best])
        if node in titles:
            others = [targets[n] for n in ranking if n != best and scores[n] > 0][:_ALTERNATIVES]
            drafts.append(
                Draft(node, targets[best] if best >= 0 else (), basis, others, titles[node])
            )
    bases = Counter(row.basis for row in drafts).most_common()
    logger.info("Drafted: %s", ", ".join(f"{count:,} {basis}" for basis, count in bases))
    return drafts


def draft_csv(drafts: list[Draft]) -> str:
    """The first two columns are the mapping. The others help whoever checks it."""
    header = ["category", "mapped_category", "basis", "listings", "examples"]
    header += [f"alternative_{number + 1}" for number in range(_ALTERNATIVES)]
    rows = (
        [
            path_text(row.category),
            path_text(row.target),
            row.basis,
            len(row.titles),
            " | ".join(_spread(row.titles, _EXAMPLES_SHOWN)),
            *map(path_text, [*row.alternatives, *[()] * _ALTERNATIVES][:_ALTERNATIVES]),
        ]
        for row in drafts
    )
    return csv_text([header, *rows])


class _Similarity:
    """Cosines between the shop's nodes and the targets, a row at a time to keep memory small."""

    def __init__(self, nodes: Any, targets: Any) -> None:
        self.nodes, self.targets = sparse.csr_array(nodes), sparse.csr_array(targets.T)

    def row(self, number: int) -> Array:
        return (self.nodes[number : number + 1] @ self.targets).toarray()[0]


def _similarities(
    nodes: list[CategoryPath],
    titles: Mapping[CategoryPath, Sequence[str]],
    targets: list[CategoryPath],
) -> tuple[_Similarity, _Similarity, _Similarity]:
    """By last name, by whole path, and by example titles."""
    leaves = [path[-1] for path in [*nodes, *targets]]
    names = TfidfVectorizer(analyzer=_terms).fit_transform(leaves)
    by_word = TfidfVectorizer(analyzer=lambda text: [*_words(text), ""], sublinear_tf=True)
    paths = by_word.fit_transform(map(path_text, [*nodes, *targets]))
    by_word.set_params(analyzer=_words)
    examples = (" ".join(_spread(titles.get(node, ()), _EXAMPLES_READ)) for node in nodes)
    split = len(nodes)
    return (
        _Similarity(names[:split], names[split:]),
        _Similarity(paths[:split], paths[split:]),
        _Similarity(by_word.transform(examples), by_word.transform(leaves[split:])),
    )


def _best(scores: Array, count: int) -> list[int]:
    top = np.argpartition(-scores, min(count, len(scores) - 1))[:count]
    return sorted(top.tolist(), key=lambda number: (-scores[number], number))


def _terms(name: str) -> list[str]:
    """Words, and their letters in fours, which match "Tshirts" to "T-Shirts"."""
    words = _words(name)
    letters = f" {''.join(words)} "
    return [*words, *words, *(letters[n : n + 4] for n in range(max(len(letters) - 3, 1)))]


def _words(text: str) -> list[str]:
    """In the singular, as far as English shows it."""
    words = re.findall(r"\w+", re.sub(r"['’]s\b", "", text.casefold()))
    return [re.sub(r"(?<=\w\w)(ies|y|e?s|e)$", "", word) for word in words if word != "and"]


def _words_of(path: CategoryPath) -> tuple[str, ...]:
    return tuple(" ".join(_words(name)) for name in path)


def _subtrees(targets: list[CategoryPath]) -> list[slice]:
    """In a sorted list, a node's descendants follow it."""
    sizes = Counter(path[:depth] for path in targets for depth in range(1, len(path) + 1))
    return [slice(number, number + sizes[path]) for number, path in enumerate(targets)]


def _spread(titles: Sequence[str], count: int) -> Sequence[str]:
    """Neighbouring rows are often variants of one product."""
    return titles[:: max(len(titles) // count, 1)][:count]
