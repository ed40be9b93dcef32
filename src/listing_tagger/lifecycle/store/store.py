"""Which version is live, and which are kept."""

import logging
import secrets
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING

from msgspec.structs import replace

from listing_tagger.errors import UserError
from listing_tagger.lifecycle.label_history import Export, LabelHistory, file_changes
from listing_tagger.lifecycle.store.manifest import Lineage, Manifest
from listing_tagger.lifecycle.store.migration import FORMAT
from listing_tagger.lifecycle.store.spans import without
from listing_tagger.lifecycle.store.state import SetAside, State
from listing_tagger.lifecycle.store.versions import (
    MANIFEST,
    TIME_IN_NAME,
    VERSION_NAME,
    Unreadable,
    Versions,
    readable_json,
)

if TYPE_CHECKING:
    from listing_tagger.lifecycle.gate import Verdict
    from listing_tagger.lifecycle.scored_version import ScoredVersion
    from listing_tagger.lifecycle.training import Trained

logger = logging.getLogger(__name__)

STATE = "state.json"
PIN = "pin"
NEWEST_KEPT = 10
ABANDONED_AFTER = timedelta(days=1)


class ModelStore(Versions):
    """A folder or an object-store URL."""

    def save(
        self,
        trained: "Trained",
        lineage: Lineage | None = None,
        verdict: "Verdict | None" = None,
        history: LabelHistory | None = None,
    ) -> str:
        """Adds a version, without making it live, and prunes old ones.

        A retraining gives the other arguments. Without them, the rows are taken to be files'.
        """
        from listing_tagger.lifecycle.store.writing import write_version

        created = datetime.now(UTC)
        version = f"{created:{TIME_IN_NAME}}-{secrets.token_hex(2)}"
        history = history or self._history_after(trained, created)
        with self._access(), self.storage.create(f"versions/{version}", MANIFEST) as folder:
            write_version(folder, version, created, trained, lineage, verdict, history)
        try:
            self.prune()
        except UserError as error:
            logger.warning("Old versions were not pruned. %s", error)
        return version

    def load_scored(self, version: str) -> "ScoredVersion":
        from listing_tagger.lifecycle.scored_version import ScoredVersion

        model, rows = self.load_model(version), self.load_rows(version)
        return ScoredVersion(model, rows, self.load_held_out(version))

    def load_label_history(self, version: str) -> LabelHistory:
        """The withdrawals are those of the newest version, since a rollback must not undo them."""

        def stored(manifest: Manifest) -> LabelHistory:
            if "label_history.json" not in manifest.checksums:
                return LabelHistory()
            return self._load_part(manifest.version, "label_history", LabelHistory)

        history = stored(self.manifest(version))
        with suppress(UserError):
            history = replace(history, withdrawn=stored(self.manifests()[-1]).withdrawn)
        return history

    def has_held(self, version: str) -> bool:
        """Whether the version is in this store, or was once live in it."""
        if version in self._names("versions"):
            return True
        numbers = filter(str.isdigit, reversed(self._names("state")))
        return any(self._state(number).live == version for number in numbers)

    def manifests(self) -> list[Manifest]:
        """Of every whole version that this release can read, oldest first."""
        found = []
        for name in self._names("versions"):
            with suppress(Unreadable):
                found.append(self.manifest(name))
        return sorted(found, key=lambda manifest: manifest.created)

    def state(self) -> State:
        numbers = [name for name in self._names("state") if name.isdigit()]
        return self._state(numbers[-1]) if numbers else State(FORMAT)

    def require_live(self) -> str:
        if live := self.state().live:
            return live
        raise UserError(
            f"{self} has no live model. Train one: listing-tagger train FILE --models {self}"
        )

    def promote(self, version: str) -> None:
        manifest = self.verify(version)
        self.change(lambda state: self._moved(state, manifest))

    def rollback(self) -> str:
        """Makes live again the version that was live before, and returns it."""

        def back(state: State) -> State:
            if not state.earlier:
                raise UserError(
                    f"{self} has no earlier version to return to. "
                    "Name one with `listing-tagger models promote`."
                )
            moved = self._moved(state, self.verify(state.earlier[-1]))
            return replace(moved, earlier=state.earlier[:-1])

        return str(self.change(back).live)

    def change(self, edit: Callable[[State], State]) -> State:
        """Compare-and-swap: `edit` runs again if another writer takes the next number first."""
        while True:
            state = edit(self.state()).next()
            name = f"state/{state.number:08}"
            with self._access(), suppress(FileExistsError), self.storage.create(name, STATE) as new:
                (new / STATE).write_bytes(readable_json(state))
            # Not the error but the record says who won: a retried request collides with itself.
            if self._read_record(f"{name}/{STATE}", State) == state:
                return state

    def pin(self, version: str, until: datetime) -> None:
        """Keeps a version from being pruned. It only warns if the store is read-only."""
        try:
            pin = self.storage.create(_pin_folder(version, until), PIN)
            with self._access(), suppress(FileExistsError), pin as folder:
                (folder / PIN).write_text(version)
        except UserError as error:
            logger.warning("Version %s could be pruned while it is in use. %s", version, error)

    def unpin(self, version: str, until: datetime) -> None:
        with suppress(OSError):  # Then it lasts until its time.
            self.storage.remove(_pin_folder(version, until), PIN)

    def prune(self) -> None:
        """Keeps the newest, the live one, those that a rollback reaches, their origins, and those
        that are pinned."""
        manifests, state = self.manifests(), self.state()
        kept = {state.live, *state.earlier, *(m.version for m in manifests[-NEWEST_KEPT:])}
        for manifest in [self.manifest(version) for version in kept if version]:
            kept |= {manifest.origin, manifest.from_files}
        now, pins = f"{datetime.now(UTC):{TIME_IN_NAME}}", self._names("pins")
        kept |= {name.partition("_")[2] for name in pins if name > now}
        old = [manifest.version for manifest in manifests if manifest.version not in kept]
        with self._access():
            for name in (name for name in pins if name < now):
                self.storage.remove(f"pins/{name}", PIN)
            for name in (*old, *filter(self._abandoned, self._names("versions"))):
                self.storage.remove(f"versions/{name}", MANIFEST)

    def _state(self, number: str) -> State:
        return self._read_record(f"state/{number}/{STATE}", State)

    def _history_after(self, trained: "Trained", created: datetime) -> LabelHistory:
        """Notes where the files differ from those that the live version came from."""
        if (state := self.state()).live is None:
            return LabelHistory()
        try:
            live = self.manifest(state.live)
            history = self.load_label_history(live.version)
            if self.manifest(live.from_files).lineage:
                return history  # Its rows hold labels too, so the files' own values are unknown.
            # What a new mapping moves is no change, since it moves the labels too.
            before, _ = trained.label_rules.apply(self.load_rows(live.from_files))
        except UserError as error:
            logger.warning("Labels on the topic will win over these files. %s", error)
            return LabelHistory()
        spans = sorted([*live.labels, *state.labels_set_aside])
        read_up_to = {span.log: span.end for span in spans}
        changes = file_changes(before, trained.rows)
        return history.with_export(Export(int(1_000 * created.timestamp()), read_up_to, changes))

    def _moved(self, state: State, target: Manifest) -> State:
        """Going back sets aside the labels learned since, or the next retraining would undo it."""
        moved = state.promoting(target)
        live = next((m for m in self.manifests() if m.version == state.live), None)
        if live is None or live.created <= target.created:
            return moved
        undone = without(live.labels, [*target.labels, *moved.labels_set_aside])
        if undone:
            logger.info(
                "The labels that %s had learned since are set aside.",
                live.version,
            )
        return moved.setting_aside(SetAside(live.version, "rolled back", undone))

    def _abandoned(self, name: str) -> bool:
        """Left half-written by a crash. Names start with their time, so they compare as times."""
        cutoff = f"{datetime.now(UTC) - ABANDONED_AFTER:{TIME_IN_NAME}}"
        if not VERSION_NAME.match(name) or name > cutoff:
            return False
        return name.endswith(".partial") or MANIFEST not in self._names(f"versions/{name}")

    def _names(self, folder: str) -> list[str]:
        with self._access():
            return self.storage.names(folder)


def _pin_folder(version: str, until: datetime) -> str:
    """The microseconds keep apart two pins of one version."""
    return f"pins/{until:{TIME_IN_NAME}-%f}_{version}"
