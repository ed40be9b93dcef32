"""Reads the files of each version, and checks them every time.

The types are imported as they are needed, so that listing a store does not wait for numba.
"""

import gzip
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar, cast

import msgspec
from safetensors import SafetensorError

from listing_tagger import parts
from listing_tagger.errors import UserError
from listing_tagger.events import Label
from listing_tagger.lifecycle.store.manifest import Manifest, checksum
from listing_tagger.lifecycle.store.migration import FORMAT, Kind, upgrade
from listing_tagger.lifecycle.store.storage import Folder, Storage

if TYPE_CHECKING:
    from listing_tagger.lifecycle.drift import DriftReference
    from listing_tagger.lifecycle.gate import Verdict
    from listing_tagger.lifecycle.label_rules import LabelRules
    from listing_tagger.models.model import Model
    from listing_tagger.models.predictions import Predictions

T = TypeVar("T")

MANIFEST = "manifest.json"
ROWS = "rows.jsonl.gz"
UNLABELLED = "unlabelled.jsonl.gz"
TIME_IN_NAME = "%Y%m%d-%H%M%S"
VERSION_NAME = re.compile(r"\d{8}-\d{6}-[0-9a-f]{4}")


class Unreadable(UserError):
    """The store answers, but a record is missing, damaged or from a later release."""


class _Format(msgspec.Struct):
    format: int


class Versions:
    def __init__(self, location: str | Path) -> None:
        self.location = str(location).removeprefix("file://")
        self.storage: Storage
        if "://" in self.location:
            from listing_tagger.lifecycle.store.bucket import Bucket

            self.storage = Bucket(self.location)
        else:
            self.storage = Folder(Path(self.location).expanduser())

    def manifest(self, version: str) -> Manifest:
        unknown = f"{self} has no version {version}. `listing-tagger models list` shows them all."
        if not VERSION_NAME.fullmatch(version):
            raise Unreadable(unknown)
        return self._read_record(f"versions/{version}/{MANIFEST}", Manifest, unknown)

    def load_model(self, version: str) -> "Model":
        from listing_tagger.models.model import Model

        return self._load_part(version, "model", Model)

    def load_drift_reference(self, version: str) -> "DriftReference":
        from listing_tagger.lifecycle.drift import DriftReference

        return self._load_part(version, "drift_reference", DriftReference)

    def load_label_rules(self, version: str) -> "LabelRules":
        from listing_tagger.lifecycle.label_rules import LabelRules

        return self._load_part(version, "label_rules", LabelRules)

    def load_held_out(self, version: str) -> "Predictions":
        """Aligned with `load_rows`."""
        from listing_tagger.models.predictions import Predictions

        return self._load_part(version, "held_out", Predictions)

    def load_verdict(self, version: str) -> "Verdict":
        """Only a retrained version has one."""
        from listing_tagger.lifecycle.gate import Verdict

        return self._load_part(version, "verdict", Verdict)

    def load_rows(self, version: str) -> list[Label]:
        return self._load_rows(self.manifest(version), ROWS)

    def load_unlabelled(self, version: str) -> list[Label]:
        """The listings that it learned from without their labels."""
        manifest = self.manifest(version)
        return self._load_rows(manifest, UNLABELLED) if manifest.unlabelled else []

    def _load_rows(self, manifest: Manifest, name: str) -> list[Label]:
        decode = msgspec.json.Decoder(Label).decode
        with gzip.open(self._checked(manifest, name)) as lines:
            return [decode(upgrade("row", line, manifest.format)) for line in lines]

    def _load_part(self, version: str, name: Kind, kind: type[T]) -> T:
        manifest = self.manifest(version)
        arrays = parts.map_arrays(self._checked(manifest, f"{name}.safetensors"))
        structure = self._checked(manifest, f"{name}.json").read_bytes()
        try:
            return parts.assemble(kind, upgrade(name, structure, manifest.format, arrays), arrays)
        except msgspec.ValidationError as error:
            raise UserError(
                f"This release cannot read version {version}, which listing-tagger "
                f"{manifest.release} wrote ({error}). Install that release or a later one."
            ) from error

    def verify(self, version: str) -> Manifest:
        manifest = self.manifest(version)
        for name in manifest.checksums:
            self._checked(manifest, name)
        return manifest

    def __str__(self) -> str:
        """Leaves out a password in the URL."""
        return re.sub(r"(?<=://)[^/]*@", "", self.location)

    def _checked(self, manifest: Manifest, name: str) -> Path:
        file = f"versions/{manifest.version}/{name}"
        with self._access():
            try:
                path = self.storage.fetch(file)
                if checksum(path) == manifest.checksums.get(name):
                    return path
                problem = "does not match its checksum"
            except FileNotFoundError:
                problem = "is missing"
            self.storage.forget(file)
        raise UserError(
            f"Version {manifest.version} in {self} is damaged: {name} {problem}. "
            "Restore it, train again, or run `listing-tagger models rollback`."
        )

    def _read_record(self, file: str, kind: type[T], if_missing: str = "") -> T:
        with self._access():
            try:
                content = self.storage.read(file)
            except FileNotFoundError as error:
                raise Unreadable(if_missing or f"{self} lacks {file}. Restore it.") from error
        try:
            if (found := msgspec.json.decode(content, type=_Format).format) > FORMAT:
                raise Unreadable(
                    f"{file} in {self} has format {found}, and this release reads up to {FORMAT}. "
                    "Upgrade listing-tagger."
                )
            content = upgrade(cast(Kind, Path(file).stem), content, found)
            return msgspec.json.decode(content, type=kind)
        except (ValueError, KeyError) as error:
            raise Unreadable(
                f"{file} in {self} is damaged ({error}). Restore it, or delete its folder."
            ) from error

    @contextmanager
    def _access(self) -> Iterator[None]:
        try:
            yield
        except (OSError, SafetensorError) as error:
            raise UserError(
                f"Cannot use the model store {self}: {error}. "
                "Check its address, its permissions and its free space."
            ) from error


def readable_json(record: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(record)) + b"\n"
