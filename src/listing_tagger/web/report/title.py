"""The answer for one title."""

from collections.abc import Iterator

import msgspec

from listing_tagger.errors import UserError
from listing_tagger.events import CategoryEvent, Listing, QualityEvent, path_text
from listing_tagger.serving.tagger import Tagger
from listing_tagger.terminal import aligned

_WORDS_SHOWN = 5
_LEAST_SHOWN = 0.01


def answer(tagger: Tagger, title: str, as_json: bool) -> str:
    try:
        title.encode()
        listing = Listing("title", title)
    except ValueError as error:
        raise UserError(f"Cannot tag that title: {error}.") from error
    [result] = tagger.tag([listing])
    words = tagger.explain(listing)[:_WORDS_SHOWN] if result.category.path else []
    if as_json:
        whole = msgspec.structs.asdict(result) | {"words": dict(words)}
        return msgspec.json.encode(whole).decode()
    category = _category_lines(result.category, [word for word, _ in words])
    return aligned([("Title", title), *category, *_quality_lines(result.quality)])


def _category_lines(event: CategoryEvent, words: list[str]) -> Iterator[tuple[str, str]]:
    if not event.path:
        yield "Category", "none: the model knows nothing in this title"
        return
    yield "Category", f"{path_text(event.path)} ({event.confidence:.0%})"
    if event.category_id:
        yield "Category id", event.category_id
    if words:
        yield "Because of", ", ".join(words)
    if event.needs_review:
        accepted = path_text(event.accepted_path)
        yield "Needs review", f"sure only of {accepted}" if accepted else "sure of no level"
    others = [other for other in event.candidates[1:] if other.probability >= _LEAST_SHOWN]
    yield from _listed("Or else", [f"{path_text(o.path)} ({o.probability:.0%})" for o in others])


def _quality_lines(event: QualityEvent) -> Iterator[tuple[str, str]]:
    for name, score in (("Clarity", event.clarity), ("Conciseness", event.conciseness)):
        yield name, "not scored: the model had no grades" if score is None else f"{score:.0%}"
    yield from _listed("Issues", [issue.message for issue in event.issues] or ["none"])
    if event.suggested_title:
        yield "Suggestion", event.suggested_title


def _listed(name: str, values: list[str]) -> list[tuple[str, str]]:
    return [("" if index else name, value) for index, value in enumerate(values)]
