"""A manager's rules for categories, and how a rule's or a person's decision changes an event."""

import logging
import tomllib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path
from statistics import fmean
from typing import Any, Literal, NamedTuple

import msgspec
import numpy as np

from listing_tagger.errors import UserError
from listing_tagger.events import (
    Candidate,
    CategoryEvent,
    CategoryPath,
    Label,
    parse_path,
    path_text,
)
from listing_tagger.featurizers.batch import Batch, chunks_of, currency_code
from listing_tagger.featurizers.text import Tokens, tokenize
from listing_tagger.lifecycle.label_rules import LabelRules, folded, listed_path
from listing_tagger.models.taxonomy import Taxonomy
from listing_tagger.parts import Array

logger = logging.getLogger(__name__)

Texts = str | list[str]
Prepare = Callable[[Any], Any]
"""Puts a path in the form that an event holds it in: see EventMaker."""
TextField = Literal["title", "brand", "description"]

_TOKENS = {
    "title": "titles",
    "brand": "brands",
    "description": "descriptions",
    "seller_category": "seller_categories",
}
_EXAMPLE = "Each rule is a [[rule]] table with a name, conditions, and a path or review = true."


class Rule(msgspec.Struct, forbid_unknown_fields=True):
    """A listing matches if it meets every condition. In a list of texts, any one will do."""

    name: str
    words: Texts = []
    unless_words: Texts = []
    fields: list[TextField] = msgspec.field(
        default_factory=lambda: ["title", "brand", "description"]
    )
    brand: Texts = []
    seller_category: Texts = []
    min_price: float | None = None
    max_price: float | None = None
    currency: str | None = None
    predicted: Texts = []
    path: str | int | list[str] | None = None
    review: bool = False

    def __post_init__(self) -> None:
        if not (self.path is not None and parse_path(self.path)) and not self.review:
            raise ValueError(f"rule {self.name!r} does nothing; give it a path or review = true")
        prices = self.min_price, self.max_price
        texts = self.words, self.brand, self.seller_category, self.currency, self.predicted
        if not any(texts) and prices == (None, None):
            raise ValueError(f"rule {self.name!r} has no condition, so it would take every listing")
        if (
            self.min_price is not None
            and self.max_price is not None
            and self.min_price > self.max_price
        ):
            raise ValueError(f"rule {self.name!r} has a min_price above its max_price")
        for key in ("words", "unless_words", "brand", "seller_category"):
            if not all(_phrases(getattr(self, key))):
                raise ValueError(f"rule {self.name!r} has an entry in {key} with no word in it")


class _File(msgspec.Struct, forbid_unknown_fields=True):
    rule: list[Rule] = []


def read_rules(file: Path) -> list[Rule]:
    try:
        rules = msgspec.convert(tomllib.loads(Path(file).read_text("utf-8-sig")), _File).rule
    except OSError as error:
        raise UserError(f"Cannot read the rules in {file}: {error.strerror}.") from error
    except ValueError as error:
        raise UserError(f"{file} does not hold valid rules: {error}. {_EXAMPLE}") from error
    for name, count in Counter(rule.name for rule in rules).items():
        if count > 1 or not name.strip():
            raise UserError(f"Each rule in {file} needs a name of its own, which {name!r} is not.")
    return rules


class RuleScore(msgspec.Struct):
    name: str
    hits: int
    precision: float | None
    """The share of its labelled hits whose label is the path that it sets."""
    model_accuracy: float | None
    """The share of the same rows that the model alone gets right."""


class Categories:
    """Reads a category as a person writes it, by the names and ids that a version knows."""

    def __init__(self, taxonomy: Taxonomy, label_rules: LabelRules) -> None:
        self.taxonomy, self._label_rules = taxonomy, label_rules
        self._nodes = {folded(node): node for node in taxonomy.nodes}

    def resolve(self, written: CategoryPath) -> CategoryPath:
        """A path in any letter case, an official id, or a name from before a reorganisation."""
        path = self._label_rules.destination(written) or written
        return self._nodes.get(folded(path), path)

    def is_known(self, path: CategoryPath) -> bool:
        return folded(path) in self._nodes or bool(self._label_rules.find(path))

    def decided(
        self,
        event: CategoryEvent,
        path: CategoryPath,
        by: Literal["person", "rule"],
        prepare: Prepare,
    ) -> CategoryEvent:
        """The event with a resolved path in place of the model's answer."""
        official_id, mapped = self._label_rules.id_of(path), self._label_rules.mapped(path)
        path = prepare(listed_path(path, official_id))
        return CategoryEvent(
            id=event.id,
            path=path,
            confidence=1.0,
            accepted_path=path,
            needs_review=False,
            candidates=[Candidate(path, 1.0)],
            model_version=event.model_version,
            source=event.source,
            category_id=official_id,
            mapped_path=prepare(mapped.path) if mapped else None,
            mapped_category_id=mapped.id if mapped else None,
            decided_by=by,
        )


class Outcome(NamedTuple):
    """What the rules say of one listing, by the numbers of the first rules to say it."""

    path_rule: int | None
    review_rule: int | None


class CategoryRules:
    """Rules, indexed so that a listing costs little however many there are."""

    def __init__(self, rules: list[Rule], categories: Categories) -> None:
        self.rules, self._categories = rules, categories
        self.paths = [() if rule.path is None else self._resolve(rule, rule.path) for rule in rules]
        self._predicted = [self._paths_under(rule) for rule in rules]
        self._words = _PhraseIndex([rule.words for rule in rules])
        self._unless = _PhraseIndex([rule.unless_words for rule in rules])
        self._whole = {
            field: _PhraseIndex([getattr(rule, field) for rule in rules])
            for field in ("brand", "seller_category")
        }
        self._text_conditions = [
            sum(map(bool, (rule.words, rule.brand, rule.seller_category))) for rule in rules
        ]
        self._textless = [n for n, count in enumerate(self._text_conditions) if not count]
        self._searched = {f for r in rules if r.words or r.unless_words for f in r.fields}

    def outcomes(self, batch: Batch, predicted: Array) -> dict[int, Outcome]:
        """For each row that a rule matches. `predicted` has the number of each row's best path."""
        paths: dict[int, int] = {}
        reviews: dict[int, int] = {}
        for number, rows in self._matches(batch, predicted):
            for row in rows:
                if self.paths[number]:
                    paths.setdefault(row, number)
                if self.rules[number].review:
                    reviews.setdefault(row, number)
        return {row: Outcome(paths.get(row), reviews.get(row)) for row in paths | reviews}

    def applied(self, event: CategoryEvent, outcome: Outcome, prepare: Prepare) -> CategoryEvent:
        if outcome.review_rule is not None:
            event.rule = self.rules[outcome.review_rule].name
        if outcome.path_rule is not None:
            event = self._categories.decided(event, self.paths[outcome.path_rule], "rule", prepare)
            event.rule = self.rules[outcome.path_rule].name
        if outcome.review_rule is not None:
            event.needs_review, event.accepted_path = True, prepare(())
        return event

    def scores(self, rows: Sequence[Label], predicted: Array) -> list[RuleScore]:
        hits: list[list[int]] = [[] for _ in self.rules]
        for chunk in chunks_of(np.arange(len(rows))):
            for row, outcome in self.outcomes(Batch(rows).take(chunk), predicted[chunk]).items():
                for number in {number for number in outcome if number is not None}:
                    hits[number].append(int(chunk[row]))
        answers = [*self._categories.taxonomy.paths, ()]
        scores = []
        for rule, path, taken in zip(self.rules, self.paths, hits, strict=True):
            score = RuleScore(rule.name, len(taken), None, None)
            if labelled := [row for row in taken if rows[row].category]:
                score.model_accuracy = fmean(
                    rows[r].category == answers[predicted[r]] for r in labelled
                )
                score.precision = (
                    fmean(rows[r].category == path for r in labelled) if path else None
                )
            scores.append(score)
        return scores

    def _matches(self, batch: Batch, predicted: Array) -> Iterator[tuple[int, list[int]]]:
        """Each rule that matches any row, in the file's order, with its rows."""
        met = Counter(self._with_words(self._words, batch))
        for field, index in self._whole.items():
            if index:
                met.update(index.equal(getattr(batch, _TOKENS[field])))
        rows_by_rule = defaultdict(list, {n: list(range(len(batch))) for n in self._textless})
        for (row, number), count in met.items():
            if count == self._text_conditions[number]:
                rows_by_rule[number].append(row)
        spared = self._with_words(self._unless, batch)
        for number in sorted(rows_by_rule):
            rule, rows = self.rules[number], np.array(rows_by_rule[number], np.int64)
            # A missing price is NaN, which meets neither bound.
            if rule.min_price is not None:
                rows = rows[batch.prices[rows] >= rule.min_price]
            if rule.max_price is not None:
                rows = rows[batch.prices[rows] <= rule.max_price]
            if rule.currency:
                rows = rows[batch.by_currency(currency_code(rule.currency).__eq__)[rows] > 0]
            if rule.predicted:
                rows = rows[np.isin(predicted[rows], self._predicted[number])]
            yield number, [row for row in rows.tolist() if (row, number) not in spared]

    def _with_words(self, index: "_PhraseIndex", batch: Batch) -> set[tuple[int, int]]:
        return {
            (row, number)
            for field in (self._searched if index else ())
            for row, number in index.within(getattr(batch, _TOKENS[field]))
            if field in self.rules[number].fields
        }

    def _resolve(self, rule: Rule, written: str | int | list[str]) -> CategoryPath:
        path = self._categories.resolve(parse_path(written))
        if not self._categories.is_known(path):
            logger.warning(
                "Rule %r names %r, which the model does not know. Check its spelling.",
                rule.name,
                path_text(path),
            )
        return path

    def _paths_under(self, rule: Rule) -> list[int]:
        nodes = [self._resolve(rule, node) for node in _listed(rule.predicted)]
        paths = enumerate(self._categories.taxonomy.paths if nodes else ())
        return [n for n, path in paths if any(path[: len(node)] == node for node in nodes)]


class _PhraseIndex:
    """Finds phrases by their words' hashes, so case, markup and punctuation do not matter."""

    def __init__(self, texts_by_rule: list[Texts]) -> None:
        self._rules: dict[tuple[int, ...], set[int]] = defaultdict(set)
        self._lengths: dict[int, set[int]] = defaultdict(set)
        for number, texts in enumerate(texts_by_rule):
            for phrase in _phrases(texts):
                self._rules[phrase].add(number)
                self._lengths[phrase[0]].add(len(phrase))
        self._first_words = np.array(sorted(self._lengths), np.uint64)

    def __bool__(self) -> bool:
        return bool(self._rules)

    def within(self, tokens: Tokens) -> Iterator[tuple[int, int]]:
        """The row and the rule of each phrase that stands anywhere in a text."""
        places = np.searchsorted(self._first_words, tokens.hashes)
        starts = np.flatnonzero(self._first_words.take(places, mode="clip") == tokens.hashes)
        rows = np.searchsorted(tokens.rows, starts, side="right") - 1
        for start, row in zip(starts.tolist(), rows.tolist(), strict=True):
            words = tokens.hashes[start : tokens.rows[row + 1]]
            for length in self._lengths[int(words[0])]:
                for number in self._rules.get(tuple(words[:length].tolist()), ()):
                    yield row, number

    def equal(self, tokens: Tokens) -> Iterator[tuple[int, int]]:
        """The same for each phrase that is a whole text."""
        for row, text in enumerate(_texts(tokens)):
            for number in self._rules.get(text, ()):
                yield row, number


def _listed(texts: Texts) -> list[str]:
    return [texts] if isinstance(texts, str) else texts


def _phrases(texts: Texts) -> list[tuple[int, ...]]:
    return _texts(tokenize(_listed(texts))) if texts != [] else []


def _texts(tokens: Tokens) -> list[tuple[int, ...]]:
    hashes, rows = tokens.hashes.tolist(), tokens.rows.tolist()
    return [tuple(hashes[start:end]) for start, end in pairwise(rows)]
