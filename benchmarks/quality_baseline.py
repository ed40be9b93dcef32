"""The quality pipeline that a user would build: LightGBM on lengths, repetition and word counts."""

import re
from collections.abc import Sequence

import lightgbm
import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import CountVectorizer

TREES = 300
PARAMETERS = {"objective": "binary", "num_leaves": 15, "verbose": -1}
# Unclear titles are few, so that model overfits sooner.
LEARNING_RATES = {"clarity": 0.008, "conciseness": 0.025}
_WORD = re.compile(r"\w+")


class QualityBaseline:
    def __init__(self, rows: Sequence[dict], seed: int = 0) -> None:
        """Learns from the rows that have both grades."""
        rows = [row for row in rows if None not in (row.get("clarity"), row.get("conciseness"))]
        titles = [row["title"] for row in rows]
        self.counter = CountVectorizer(analyzer=list, min_df=3, dtype=np.float32)
        self.counter.fit(map(_words, titles))
        table = self._features(titles)
        self.boosters = [
            lightgbm.train(
                PARAMETERS | {"learning_rate": rate, "seed": seed, "num_threads": 1},
                lightgbm.Dataset(table, [row[target] for row in rows]),
                TREES,
            )
            for target, rate in LEARNING_RATES.items()
        ]

    def predict(self, titles: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Clarity and conciseness."""
        table = self._features(titles)
        clarity, conciseness = (booster.predict(table, num_threads=1) for booster in self.boosters)
        return clarity, conciseness

    def _features(self, titles: Sequence[str]) -> sparse.csr_matrix:
        words = list(map(_words, titles))
        measures = sparse.csr_matrix(np.array(list(map(_measures, words)), np.float32))
        return sparse.hstack([measures, self.counter.transform(words)], format="csr")


def _words(title: str) -> list[str]:
    return _WORD.findall(title.lower())


def _measures(words: list[str]) -> list[float]:
    text = " ".join(words)
    count, distinct = max(len(words), 1), len(set(words))
    measures = [len(text), count, len(text) / count, count - distinct, distinct / count]
    measures.append(sum(map(str.isdigit, text)) / max(len(text), 1))
    for size in (3, 5):
        total = max(len(text) - size + 1, 1)
        measures.append(len({text[at : at + size] for at in range(total)}) / total)
    return measures
