"""What a version remembers so that old labels neither undo newer files nor revive a withdrawal."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from listing_tagger.events import Label
from listing_tagger.lifecycle.labels import (
    LabelEvent,
    TrainingSet,
    contradicted_fields,
    is_same_product,
    title_key,
)


class FileChange(Struct, omit_defaults=True, array_like=True):
    """A listing for which the files give other values than they gave the `train` before."""

    id: str
    title: str
    fields: list[str]
    old_title: str | None = None

    def overrule(self, label: Label) -> Label:
        """What remains of a label that is older than this change."""
        if self.old_title == title_key(label.title):
            label = replace(label, title=self.title, clarity=None, conciseness=None)
        if not is_same_product(label.title, self.title):
            return label
        return replace(label, **dict.fromkeys(self.fields))


class Export(Struct):
    """One `train`."""

    timestamp_ms: int
    read_up_to: dict[str, int]
    """For each partition, the end of the labels that a retraining had already met."""
    changes: list[FileChange]

    def follows(self, event: LabelEvent) -> bool:
        """Producers set timestamps, so a label's position is the better evidence of its age."""
        was_read = event.offset < self.read_up_to.get(event.log, 0)
        return was_read or event.timestamp_ms < self.timestamp_ms


class LabelHistory(Struct, dict=True):
    exports: list[Export] = []
    withdrawn: list[str] = []
    """Kept here too, since the topic may be deleted."""

    def with_export(self, export: Export) -> "LabelHistory":
        """Drops the changes that it repeats, so that the history does not grow with each export."""
        latest = {(change.id, change.title): {*change.fields} for change in export.changes}

        def still_counts(change: FileChange) -> bool:
            again = latest.get((change.id, change.title), set())
            return change.old_title is not None or not again.issuperset(change.fields)

        earlier = [replace(e, changes=[*filter(still_counts, e.changes)]) for e in self.exports]
        return replace(self, exports=[e for e in (*earlier, export) if e.changes])

    def still_valid(self, events: Iterable[LabelEvent]) -> Iterator[LabelEvent]:
        """A label wins over the files, unless their own value has changed since it was sent."""
        for event in events:
            for export, change in self._changes.get(event.id, ()):
                if event.label and export.follows(event):
                    event = replace(event, label=change.overrule(event.label))
            yield event

    @cached_property
    def _changes(self) -> dict[str, list[tuple[Export, FileChange]]]:
        by_id = defaultdict(list)
        for export in self.exports:
            for change in export.changes:
                by_id[change.id].append((export, change))
        return by_id


def file_changes(before: Sequence[Label], after: Sequence[Label]) -> list[FileChange]:
    earlier, changes = TrainingSet(before), []
    titles = {(row.id, title_key(row.title)) for row in after}
    for row in after:
        if (old := earlier.find(row)) is None:
            continue
        old_title = title_key(old.title)
        is_edited = old_title != title_key(row.title)
        if is_edited and (row.id, old_title) in titles:
            continue  # The old row is still there, so this one is another with its id.
        fields = contradicted_fields(old, row)
        if fields or is_edited:
            changes.append(FileChange(row.id, row.title, fields, old_title if is_edited else None))
    return changes
