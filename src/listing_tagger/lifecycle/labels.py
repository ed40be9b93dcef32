"""How labels, from files or from the topic, become training rows."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct, structs

from listing_tagger.events import Label

# An edited title keeps at least this share of the shorter title's character trigrams.
_SHARED_BY_AN_EDIT = 1 / 3


class LabelEvent(Struct, gc=False):
    """A usable record of the labels topic."""

    log: str
    """Its partition, named as in a `Span`."""
    offset: int
    timestamp_ms: int
    id: str
    label: Label | None
    """None for a tombstone, which withdraws the listing from training."""


class TrainingSet:
    """One row for each id and title. Two files may each have numbered their rows from 1."""

    def __init__(self, labels: Iterable[Label] = ()) -> None:
        self._rows: list[Label | None] = []
        # For each id, the place of each of its titles, the most recently labelled last.
        self._places: defaultdict[str, dict[str, int]] = defaultdict(dict)
        for label in labels:
            self.add(label)

    def __iter__(self) -> Iterator[Label]:
        """In the order in which the listings first came."""
        return (row for row in self._rows if row is not None)

    def add(self, label: Label) -> Label | None:
        """Each field that the label gives replaces the row's. Returns the row as it was."""
        places, title = self._places[label.id], title_key(label.title)
        places[title] = place = places.pop(title, len(self._rows))
        if place == len(self._rows):
            self._rows.append(None)
        row = self._rows[place]
        self._rows[place] = _merged(row, label) if row else label
        return row

    def find(self, listing: Label) -> Label | None:
        """The row with this id and title, or else the one whose title it is an edit of."""
        places = self._places.get(listing.id, {})
        if (place := places.get(title_key(listing.title))) is not None:
            return self._rows[place]
        edited = (title for title in reversed(places) if is_same_product(title, listing.title))
        return next((self._rows[places[title]] for title in edited), None)

    def apply(self, event: LabelEvent) -> None:
        """The topic follows a listing over time, so a label there may also edit its title."""
        places, label = self._places[event.id], event.label
        if label is None:
            while places:
                self._rows[places.popitem()[1]] = None
            return
        if (row := self.find(label)) and title_key(row.title) != title_key(label.title):
            places[title_key(label.title)] = place = places.pop(title_key(row.title))
            # Grades judge one title, so they go with it. A category is the product's, and stays.
            self._rows[place] = structs.replace(
                row, title=label.title, clarity=None, conciseness=None
            )
        self.add(label)


def with_events(rows: Iterable[Label], events: Iterable[LabelEvent]) -> list[Label]:
    training_set = TrainingSet(rows)
    for event in events:
        training_set.apply(event)
    return list(training_set)


def withdrawn_ids(events: Iterable[LabelEvent]) -> set[str]:
    """The listings whose last event is a tombstone."""
    latest = {event.id: event.label for event in events}
    return {listing_id for listing_id, label in latest.items() if label is None}


def changed(before: Sequence[Label], after: Sequence[Label]) -> list[Label]:
    known = set(map(structs.astuple, before))
    return [row for row in after if structs.astuple(row) not in known]


def contradicted_fields(label: Label, other: Label) -> list[str]:
    """A value that only one of the two gives is no contradiction."""
    fields = "category", "clarity", "conciseness"
    return [f for f in fields if len({getattr(label, f), getattr(other, f)} - {None}) > 1]


def title_key(title: str) -> str:
    return " ".join(title.split())


def is_same_product(title: str, other: str) -> bool:
    """Tells an edited title from that of another product that happens to have the same id."""
    fewer, more = sorted(map(_trigrams, (title, other)), key=len)
    return len(fewer & more) >= _SHARED_BY_AN_EDIT * len(fewer)


def _trigrams(title: str) -> set[str]:
    text = f" {title_key(title).casefold()} "
    return {text[start : start + 3] for start in range(len(text) - 2)}


def _merged(row: Label, label: Label) -> Label:
    given = {name: value for name, value in structs.asdict(label).items() if value is not None}
    # An audit is of a category, and a listing drawn at random stays so when it is corrected.
    both = [one for one in (row, label) if one.category] or [row, label]
    audit = any(one.audit for one in both)
    kept = {"title": row.title, "audit": audit, "chosen": both[0].chosen and not audit}
    return structs.replace(row, **given | kept)
