"""What the API answers with: the live version where there is one, and title advice without."""

import logging
import threading
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar

import msgspec

from listing_tagger.advice.advisor import check_titles
from listing_tagger.advice.rules import TitleRules
from listing_tagger.errors import UserError
from listing_tagger.events import Listing
from listing_tagger.featurizers.batch import chunks_of
from listing_tagger.lifecycle.store import ModelStore
from listing_tagger.serving.category_search import Category, CategorySearch
from listing_tagger.serving.explanation import Explainer
from listing_tagger.serving.live_model import LiveModel
from listing_tagger.serving.tagger import Tagger
from listing_tagger.web.access import Refusal

logger = logging.getLogger(__name__)

FOUND_BY_DEFAULT = 20

T = TypeVar("T")


class Version(msgspec.Struct):
    """Every field is None without a model."""

    model_version: str | None = None
    created: datetime | None = None
    recipe: str | None = None
    rows: int | None = None
    paths: int | None = None
    scores: dict[str, float] | None = None


class Categories(msgspec.Struct):
    model_version: str | None
    categories: list[Category]


class Backend:
    """Inside `with`, it follows the store, also one that gets its first version later."""

    def __init__(
        self, models: str | None, title_rules: Path | None, rules: Path | None, explains: bool
    ) -> None:
        self.explains = explains
        self.live: LiveModel | None = None
        self._models, self._open = models, partial(LiveModel, title_rules=title_rules, rules=rules)
        self._title_rules = TitleRules.load(title_rules)
        self._made: dict[object, tuple[Tagger, Any]] = {}
        self._closed, self._exits = threading.Event(), ExitStack()

    def __enter__(self) -> Self:
        if not self._go_live():
            check_titles([Listing("warm-up", "Kettle")], self._title_rules)
            if self._models:
                logger.warning("%s has no live model yet, so only advice is given.", self._store)
                threading.Thread(target=self._await_first_version, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._exits.close()

    @property
    def is_waiting(self) -> bool:
        return bool(self._models) and not self.live

    def tag(self, listings: Sequence[Listing]) -> list[Any]:
        if not self.live:
            advice = check_titles(listings, self._title_rules)
            return [{"id": q.id, "category": None, "quality": q} for q in advice]
        tagger = self.live.tagger
        return [result for chunk in chunks_of(listings) for result in tagger.encoded_results(chunk)]

    def version(self) -> Version:
        if not self.live:
            return Version()
        m = self.live.serving.manifest
        return Version(m.version, m.created, m.recipe["name"], m.rows, m.paths, m.scores)

    def categories(self, query: str, limit: int | None) -> Categories:
        if not self.live:
            return Categories(None, [])
        tagger, search = self._for_live_version(self.live, _search)
        if query.strip():
            return Categories(tagger.version, search.find(query, limit or FOUND_BY_DEFAULT))
        return Categories(tagger.version, search.categories[:limit])

    def explainer(self) -> Explainer:
        if not self.live:
            raise Refusal(404, "There is no model to explain. Train one, and give --models.")
        return self._for_live_version(self.live, _explainer)[1]

    def _for_live_version(
        self, live: LiveModel, make: Callable[[ModelStore, Tagger], T]
    ) -> tuple[Tagger, T]:
        """Made when it is first asked for, since most servers never need the training rows."""
        tagger = live.tagger
        self._made = {key: made for key, made in self._made.items() if made[0] is tagger}
        if make not in self._made:
            self._made[make] = tagger, make(live.store, tagger)
        return self._made[make]

    @property
    def _store(self) -> ModelStore:
        return ModelStore(self._models or "")

    def _go_live(self) -> bool:
        if self._models and self._store.state().live:
            self.live = self._exits.enter_context(self._open(self._models))
        return bool(self.live)

    def _await_first_version(self) -> None:
        while not self._closed.wait(self._store.storage.poll_seconds):
            try:
                if self._go_live():
                    return logger.info("Now serving the first version")
            except UserError as error:
                logger.error("%s", error)
        return None


def _search(_: ModelStore, tagger: Tagger) -> CategorySearch:
    return CategorySearch(tagger.model.category.taxonomy, tagger.label_rules)


def _explainer(store: ModelStore, tagger: Tagger) -> Explainer:
    return Explainer(tagger, store.load_rows(tagger.version))
