"""How label events change a version's rows."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from msgspec import structs

from listing_tagger.events import Label


class Withdrawal(NamedTuple):
    """A tombstone on the labels topic."""

    id: str


def accumulate(rows: Sequence[Label], events: Iterable[Label | Withdrawal]) -> list[Label]:
    """The latest event wins, for each listing and field. Applying them again changes nothing."""
    # Two training files may each have numbered their rows from 1, so an id can have several.
    by_id: defaultdict[str, list[Label]] = defaultdict(list)
    for row in rows:
        by_id[row.id].append(row)
    for event in events:
        namesakes = by_id[event.id]
        if isinstance(event, Withdrawal):
            namesakes.clear()
        elif not namesakes:
            namesakes.append(event)
        else:
            place = next((i for i, row in enumerate(namesakes) if _same_title(row, event)), -1)
            namesakes[place] = _updated(namesakes[place], event)
    return [row for namesakes in by_id.values() for row in namesakes]


def changed(before: Sequence[Label], after: Sequence[Label]) -> list[Label]:
    known = set(map(structs.astuple, before))
    return [row for row in after if structs.astuple(row) not in known]


def _updated(row: Label, label: Label) -> Label:
    """Grades judge one title, so they go with it. A category is the product's, and stays."""
    if not _same_title(row, label):
        row = structs.replace(row, clarity=None, conciseness=None)
    given = {name: value for name, value in structs.asdict(label).items() if value is not None}
    return structs.replace(row, **given)


def _same_title(row: Label, label: Label) -> bool:
    return row.title.split() == label.title.split()
