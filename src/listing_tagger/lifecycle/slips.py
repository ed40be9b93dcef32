"""Keeps a reviewer's slips from becoming categories."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress

from msgspec.structs import replace

from listing_tagger.events import CategoryPath, Label, path_text
from listing_tagger.lifecycle.label_rules import LabelRules
from listing_tagger.lifecycle.labels import LabelEvent
from listing_tagger.lifecycle.store.state import WaitingCategory

LISTINGS_FOR_A_NEW_CATEGORY = 3
# The list of those that wait goes into one Kafka record, and into the store's state.
_MOST_LISTED = 200
_LONGEST_NAME = 300
# Digits, one of Shopify's short ids such as aa-1-13, or its long form.
_ID = re.compile(r"\d+(\.0)?|[a-z]{2}(-\d+)+|gid://.*")


class Unresolved(Exception):
    """A category that no number of listings makes learnable. The message says why."""


class CategoryResolver:
    """Finds the category that a label means, among a model's paths and the official ones."""

    def __init__(self, paths: Collection[CategoryPath], rules: LabelRules) -> None:
        self._rules = rules
        self._uses_ids = any(map(_is_id, paths))
        self._nodes: set[CategoryPath] = set()
        self._by_whole: defaultdict[CategoryPath, set[CategoryPath]] = defaultdict(set)
        self._by_ending: defaultdict[CategoryPath, set[CategoryPath]] = defaultdict(set)
        for path in (*paths, *(category.path for category in rules.taxonomy)):
            self._know(path)
        for node in self._nodes:
            for start in range(1, len(node)):
                self._by_ending[_folded(node[start:])].add(node)

    def resolve(self, given: CategoryPath) -> CategoryPath | None:
        """None if the rules drop it. Raises Unresolved."""
        path = self._rules.destination(given)
        if path and path not in self._nodes:
            path = self._meaning(path)
        [label], account = self._rules.apply([Label("any", "", category=path)])
        if account.outside:
            raise Unresolved("It is outside the taxonomy.")
        return label.category

    def _meaning(self, path: CategoryPath) -> CategoryPath:
        meanings = sorted(self._by_whole[_folded(path)] or self._by_ending[_folded(path)])
        if len(meanings) > 1:
            raise Unresolved(f"It could mean {_name(meanings[0])!r} or {_name(meanings[1])!r}.")
        if meanings:
            return meanings[0]
        if _is_id(path) and not self._uses_ids:
            raise Unresolved("It looks like an id, and the version has no taxonomy that lists it.")
        # A new category takes the spelling of its known parents, and then sets its own.
        for depth in range(len(path) - 1, 0, -1):
            if parents := self._by_whole.get(_folded(path[:depth])):
                path = path if path[:depth] in parents else min(parents) + path[depth:]
                break
        self._know(path)
        return path

    def _know(self, path: CategoryPath) -> None:
        for depth in range(1, len(path) + 1):
            if (node := path[:depth]) not in self._nodes:
                self._nodes.add(node)
                self._by_whole[_folded(node)].add(node)


def without_slips(
    events: Sequence[LabelEvent], known: Collection[CategoryPath], rules: LabelRules
) -> tuple[list[LabelEvent], list[WaitingCategory]]:
    """Resolves each label's category, and blanks those that must wait. Grades never wait."""
    resolver = CategoryResolver(known, rules)
    meant: dict[CategoryPath, CategoryPath | None] = {}
    reasons: dict[CategoryPath, str] = {}
    for given in dict.fromkeys(e.label.category for e in events if e.label and e.label.category):
        try:
            meant[given] = resolver.resolve(given)
        except Unresolved as why:
            meant[given], reasons[given] = given, str(why)

    listings = Counter(meant[given] for given in _latest_categories(events))
    for path in set(meant.values()).difference(known):
        if path and listings[path] < LISTINGS_FOR_A_NEW_CATEGORY:
            reasons.setdefault(
                path, f"It is new, and needs {LISTINGS_FOR_A_NEW_CATEGORY} listings."
            )

    def resolved(event: LabelEvent) -> LabelEvent:
        if not event.label or not (given := event.label.category):
            return event
        path = None if meant[given] in reasons else meant[given]
        return event if path == given else replace(event, label=replace(event.label, category=path))

    waiting = [
        WaitingCategory(_name(path), count, reasons[path])
        for path, count in listings.most_common()
        if path in reasons
    ]
    return list(map(resolved, events)), waiting[:_MOST_LISTED]


def resolved_audits(
    labels: Iterable[Label], known: Collection[CategoryPath], rules: LabelRules
) -> list[Label]:
    """A slip is no mistake of the model's. A category that it lacks is one, however new."""
    resolver, resolved = CategoryResolver(known, rules), []
    for label in labels:
        with suppress(Unresolved):
            if label.category:
                resolved.append(replace(label, category=resolver.resolve(label.category)))
    return resolved


def _latest_categories(events: Iterable[LabelEvent]) -> Iterable[CategoryPath]:
    latest: dict[str, CategoryPath] = {}
    for event in events:
        if event.label is None:
            latest.pop(event.id, None)
        elif event.label.category:
            latest[event.id] = event.label.category
    return latest.values()


def _folded(path: CategoryPath) -> CategoryPath:
    """The same whatever the letter case, and whichever usual separator was typed."""
    text = unicodedata.normalize("NFKC", ">".join(path)).casefold()
    return tuple(name for part in re.split("[>/|»›→]", text) if (name := part.strip()))


def _is_id(path: CategoryPath) -> bool:
    return len(path) == 1 and _ID.fullmatch(path[0]) is not None


def _name(path: CategoryPath) -> str:
    return path_text(path)[:_LONGEST_NAME]
