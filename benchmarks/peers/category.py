"""Category classifiers to compare with. None of them reads `seller_category`."""

import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

TOP = 6
LARGE_CATALOGUE = 100_000

Row = dict[str, Any]
Ranking = list[tuple[tuple[str, ...], float]]

_TAG = re.compile(r"<[^>]*>")
_WORD = re.compile(r"\w+")


class Classifier:
    """Learns from the rows that have a category."""

    def __init__(self, rows: Sequence[Row]) -> None:
        rows = [row for row in rows if row.get("category")]
        self.paths = sorted({tuple(row["category"]) for row in rows})
        numbers = {path: number for number, path in enumerate(self.paths)}
        self._fit(rows, [numbers[tuple(row["category"])] for row in rows])

    def rank(self, rows: Sequence[Row]) -> list[Ranking]:
        """For each row the best paths with their scores, best first."""
        raise NotImplementedError

    def accuracy(self, rows: Sequence[Row]) -> float:
        pairs = zip(rows, self.rank(rows), strict=True)
        return float(np.mean([ranking[0][0] == tuple(row["category"]) for row, ranking in pairs]))

    def _fit(self, rows: Sequence[Row], labels: list[int]) -> None:
        raise NotImplementedError


class TfidfSvm(Classifier):
    def _fit(self, rows: Sequence[Row], labels: list[int]) -> None:
        from sklearn.svm import LinearSVC

        self.tfidf = _Tfidf(characters=True)
        svm = LinearSVC(C=0.5, random_state=0).fit(self.tfidf.fit_transform(rows), labels)
        # decision_function would copy the whole transposed matrix on every call.
        self.weights = np.ascontiguousarray(svm.coef_.T, np.float32)
        self.intercepts = svm.intercept_

    def rank(self, rows: Sequence[Row]) -> list[Ranking]:
        scores = self.tfidf.transform(rows) @ self.weights + self.intercepts
        best = np.argpartition(-scores, min(TOP, len(self.paths)) - 1)[:, :TOP]
        best = np.take_along_axis(best, np.take_along_axis(-scores, best, 1).argsort(), 1)
        squashed = 1 / (1 + np.exp(-np.take_along_axis(scores, best, 1)))
        return [
            list(zip(map(self.paths.__getitem__, numbers), values, strict=True))
            for numbers, values in zip(best.tolist(), squashed.tolist(), strict=True)
        ]


class FastText(Classifier):
    SMALL: ClassVar[Row] = {"loss": "softmax", "dim": 100, "epoch": 50}
    LARGE: ClassVar[Row] = {"loss": "softmax", "dim": 64, "epoch": 2}

    def _fit(self, rows: Sequence[Row], labels: list[int]) -> None:
        import fasttext

        self.by_label = {f"__label__{number}": path for number, path in enumerate(self.paths)}
        settings = self.LARGE if len(rows) > LARGE_CATALOGUE else self.SMALL
        with tempfile.NamedTemporaryFile("w", encoding="utf-8") as corpus:
            for at in np.random.default_rng(0).permutation(len(rows)):
                print(f"__label__{labels[at]}", _line(rows[at]), file=corpus)
            corpus.flush()
            # fastText initialises a tenth of its input matrix for each thread, so with fewer
            # than ten it can start from uninitialised memory.
            self.model = fasttext.train_supervised(
                corpus.name, lr=1.0, thread=11, verbose=0, **settings
            )

    def rank(self, rows: Sequence[Row]) -> list[Ranking]:
        labels, probabilities = self.model.predict(list(map(_line, rows)), k=TOP)
        return [
            list(zip(map(self.by_label.__getitem__, names), values.tolist(), strict=True))
            for names, values in zip(labels, probabilities, strict=True)
        ]

    def __getstate__(self) -> Row:
        with tempfile.NamedTemporaryFile() as file:
            self.model.save_model(file.name)
            return vars(self) | {"model": file.read()}

    def __setstate__(self, state: Row) -> None:
        import fasttext

        with tempfile.NamedTemporaryFile() as file:
            Path(file.name).write_bytes(state["model"])
            vars(self).update(state, model=fasttext.load_model(file.name))


class HierarchicalFastText(FastText):
    SMALL: ClassVar[Row] = {"loss": "hs", "dim": 100, "epoch": 50}
    LARGE: ClassVar[Row] = {"loss": "hs", "dim": 64, "epoch": 15, "wordNgrams": 2}


class NapkinXC(Classifier):
    """A probabilistic label tree over TF-IDF of words, which are far cheaper than characters."""

    def _fit(self, rows: Sequence[Row], labels: list[int]) -> None:
        from napkinxc.models import PLT

        self.tfidf = _Tfidf(characters=False)
        with tempfile.TemporaryDirectory() as folder:
            tree = PLT(folder, max_leaves=16, threads=1, seed=0)
            tree.fit(self.tfidf.fit_transform(rows), [[label] for label in labels])
            self.files = {file.name: file.read_bytes() for file in Path(folder).iterdir()}
        self.tree = None

    def rank(self, rows: Sequence[Row]) -> list[Ranking]:
        self.tree = self.tree or self._load()
        rankings = self.tree.predict_proba(self.tfidf.transform(rows), top_k=TOP)
        return [[(self.paths[number], value) for number, value in row] for row in rankings]

    def _load(self) -> Any:
        from napkinxc.models import PLT

        with tempfile.TemporaryDirectory() as folder:
            for name, content in self.files.items():
                (Path(folder) / name).write_bytes(content)
            tree = PLT(folder, threads=1)
            tree.load()
        return tree

    def __getstate__(self) -> Row:
        return vars(self) | {"tree": None}


class _Tfidf:
    """Blocks for the title's words, the description's words and the title's characters."""

    def __init__(self, characters: bool) -> None:
        from sklearn.feature_extraction.text import TfidfVectorizer

        blocks = [(_headline, {"ngram_range": (1, 2)}), (_description, {"min_df": 2})]
        if characters:
            blocks.append((_headline, {"analyzer": "char_wb", "ngram_range": (3, 5), "min_df": 2}))
        self.blocks = [
            (text, TfidfVectorizer(sublinear_tf=True, dtype=np.float32, **settings))
            for text, settings in blocks
        ]

    def fit_transform(self, rows: Sequence[Row]) -> Any:
        from scipy.sparse import hstack

        self.blocks = [(text, block) for text, block in self.blocks if any(map(text, rows))]
        return hstack([block.fit_transform(map(text, rows)) for text, block in self.blocks], "csr")

    def transform(self, rows: Sequence[Row]) -> Any:
        from scipy.sparse import hstack

        return hstack([block.transform(map(text, rows)) for text, block in self.blocks], "csr")


def _headline(row: Row) -> str:
    return f"{row['title']} {row.get('brand') or ''}"


def _description(row: Row) -> str:
    return _TAG.sub(" ", row.get("description") or "")


def _line(row: Row) -> str:
    title = " ".join(_WORD.findall(_headline(row).lower()))
    return " ".join([title, title, title, *_WORD.findall(_description(row).lower())])
