"""The answer for one listing, at the terminal."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from listing_tagger.advice.advisor import check_titles
from listing_tagger.advice.rules import TitleRules
from listing_tagger.errors import UserError
from listing_tagger.events import CategoryEvent, Listing, QualityEvent, path_text
from listing_tagger.serving.decoding import FieldReader
from listing_tagger.serving.explanation import (
    SHOWN,
    Explanation,
    Similar,
    Word,
    words_for_best_path,
)
from listing_tagger.serving.tagger import Tagger
from listing_tagger.terminal import aligned

_LEAST_SHOWN = 0.01


def title_answer(tagger: Tagger | None, title: str, rules: Path | None, as_json: bool) -> str:
    """Without a tagger there is only advice."""
    listing = typed_listing({"id": "title", "title": title})
    category, words = None, []
    if tagger:
        [result] = tagger.tag([listing])
        category, quality = result.category, result.quality
        words = words_for_best_path(tagger.model.category, listing)[:SHOWN]
    else:
        [quality] = check_titles([listing], TitleRules.load(rules))
    if as_json:
        weights = {word.word: word.weight for word in words}
        whole = {"id": listing.id, "category": category, "quality": quality, "words": weights}
        return msgspec.json.encode(whole).decode()
    return aligned([("Title", title), *_category_lines(category, words), *_quality_lines(quality)])


def explanation_text(listing: Listing, explanation: Explanation) -> str:
    lines = [("Title", listing.title), *_category_lines(explanation.category, explanation.words)]
    lines += _listed("Similar", [_similar(row) for row in explanation.similar])
    if lost := explanation.why_not:
        lines += _listed("Why not", [path_text(lost.path), lost.reason])
        for name, words in (("Against it", lost.words_against), ("For it", lost.words_for)):
            lines += _listed(name, [", ".join(word.word for word in words)] if words else [])
        lines += _listed("Its nearest", [_similar(row) for row in lost.similar])
    return aligned([*lines, *_quality_lines(explanation.quality)])


def typed_listing(fields: dict[str, str | None]) -> Listing:
    reader = FieldReader(Listing, derive_ids=True)
    try:
        listing = reader.read(fields)
    except ValueError as error:
        raise UserError(f"Cannot tag that title: {error}.") from error
    if cause := next(iter(reader.causes.values()), None):
        raise UserError(f"Cannot tag that listing: {cause}.")
    return listing


def _similar(row: Similar) -> str:
    return f"{row.title[:80]} [{row.id}]: {path_text(row.category)}"


def _category_lines(event: CategoryEvent | None, words: list[Word]) -> Iterator[tuple[str, str]]:
    if event is None:
        yield "Category", "none: give --models for a category and scores"
        return
    if not event.path:
        yield "Category", "none: the model knows nothing in this title"
        return
    yield "Category", f"{path_text(event.path)} ({event.confidence:.0%})"
    if event.category_id:
        yield "Category id", event.category_id
    if event.rule:
        yield "Rule", event.rule
    if words and not event.decided_by:
        yield "Because of", ", ".join(word.word for word in words)
    if event.needs_review:
        accepted = path_text(event.accepted_path)
        yield "Needs review", f"sure only of {accepted}" if accepted else "sure of no level"
    others = [other for other in event.candidates[1:] if other.probability >= _LEAST_SHOWN]
    yield from _listed("Or else", [f"{path_text(o.path)} ({o.probability:.0%})" for o in others])


def _quality_lines(event: QualityEvent) -> Iterator[tuple[str, str]]:
    for name, score in (("Clarity", event.clarity), ("Conciseness", event.conciseness)):
        if score is not None:
            yield name, f"{score:.0%}"
        elif event.model_version:
            yield name, "not scored: the model had no grades"
    yield from _listed("Issues", [issue.message for issue in event.issues] or ["none"])
    if event.suggested_title:
        yield "Suggestion", event.suggested_title
    if event.suggested_conciseness is not None:
        yield "Its conciseness", f"{event.suggested_conciseness:.0%}"


def _listed(name: str, values: list[str]) -> list[tuple[str, str]]:
    return [("" if index else name, value) for index, value in enumerate(values)]
