"""The live version, kept current while a worker runs."""

import logging
import threading
import time
from pathlib import Path
from typing import NamedTuple, Self

from listing_tagger.advice.rules import TitleRules
from listing_tagger.errors import UserError
from listing_tagger.events import Listing
from listing_tagger.lifecycle.drift import DriftReference
from listing_tagger.lifecycle.store import Manifest, ModelStore
from listing_tagger.serving.rules import read_rules
from listing_tagger.serving.tagger import Tagger

logger = logging.getLogger(__name__)

# A damaged version may be repaired, but checking it costs a download.
RETRY_SECONDS = 60.0
RULES_POLL_SECONDS = 1.0

_WARM_UP = Listing(
    id="warm-up",
    title="NEW Steel steel Kettel 1.7 L, free shipping!",
    description="<p>Boils water &amp; switches off.</p>",
    brand="Acme",
    seller_category="Kitchen",
    price=20.0,
    currency="USD",
)


class Serving(NamedTuple):
    tagger: Tagger
    manifest: Manifest
    drift_reference: DriftReference


class LiveModel:
    """Inside `with`, a thread loads and warms each new live version, then replaces `serving`.

    Read `serving` or `tagger` once a batch, and a swap falls between batches.
    """

    def __init__(
        self,
        models: str | Path,
        title_rules: Path | None = None,
        version: str | None = None,
        rules: Path | None = None,
    ) -> None:
        """With `version`, it serves that one whichever is live."""
        self._follows = not version
        self.store = ModelStore(models)
        self.title_rules = TitleRules.load(title_rules)
        self._rules_file, self._rules_content = rules, _content(rules) if rules else None
        self._rules = read_rules(rules) if rules else None
        self.rules_refused = False
        """Whether the rules file is broken, so that older rules are being served."""
        self._swapping = threading.Lock()
        self._serve(self._load(version or self.store.require_live()))
        self.failures = 0
        """How many times the live version could not be found or loaded."""
        self._closed = threading.Event()

    @property
    def tagger(self) -> Tagger:
        return self.serving.tagger

    def __enter__(self) -> Self:
        if self._follows:
            threading.Thread(target=self._follow, name="live-model", daemon=True).start()
        if self._rules_file:
            threading.Thread(
                target=self._follow_rules, args=[self._rules_file], daemon=True
            ).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()

    def _follow(self) -> None:
        failed, retry_at = None, 0.0
        while not self._closed.wait(self.store.storage.poll_seconds):
            live = None
            try:
                live = self.store.require_live()
                if live != self.tagger.version and (live != failed or time.monotonic() > retry_at):
                    self._serve(self._load(live))
                    logger.info("Now serving version %s", live)
            # Whatever is wrong with the store or a version, the one in hand keeps serving.
            except Exception as error:
                self.failures += 1
                if live != failed or time.monotonic() > retry_at:
                    failed, retry_at = live, time.monotonic() + RETRY_SECONDS
                    logger.error(
                        "Still serving version %s. %s",
                        self.tagger.version,
                        error,
                        exc_info=not isinstance(error, UserError),
                    )

    def _follow_rules(self, file: Path) -> None:
        seen = self._rules_content
        while not self._closed.wait(RULES_POLL_SECONDS):
            # A file that is being saved may be empty for a moment, so it must first stand still.
            before, seen = seen, _content(file)
            if seen == before != self._rules_content:
                self._rules_content = seen
                try:
                    with self._swapping:
                        self.tagger.follow(rules := read_rules(file))
                        self._rules, self.rules_refused = rules, False
                    logger.info("Now applying the %d rules in %s", len(rules), file)
                except UserError as error:
                    self.rules_refused = True
                    logger.error("Still applying the earlier rules. %s", error)

    def _serve(self, serving: Serving) -> None:
        with self._swapping:
            serving.tagger.follow(self._rules)
            self.serving = serving

    def _load(self, version: str) -> Serving:
        model, label_rules = self.store.load_model(version), self.store.load_label_rules(version)
        tagger = Tagger(model, version, self.title_rules, label_rules)
        for count in (1, 100):  # Small and large batches take different loops.
            tagger.tag_as_json([_WARM_UP] * count)
        return Serving(
            tagger, self.store.manifest(version), self.store.load_drift_reference(version)
        )


def _content(file: Path) -> bytes | None:
    """Compared whole, since a copy may keep a file's time and size."""
    try:
        return file.read_bytes()
    except OSError:
        return None
