"""From a batch of titles to their issues and suggestions."""

from collections import defaultdict
from typing import get_args

from listing_tagger.advice import findings, repetition, typography, wording
from listing_tagger.advice.layout import lay_out
from listing_tagger.advice.mending import mended
from listing_tagger.advice.rules import LOST_CHARACTER, IssueCode, TitleRules
from listing_tagger.events import Issue
from listing_tagger.featurizers.batch import Batch
from listing_tagger.featurizers.text import character_tables, characters, tokenize
from listing_tagger.featurizers.title.repetition import earlier_mentions
from listing_tagger.featurizers.title.words import Lexicon

# Only so much of a title is read, which bounds its cost and the size of its event.
MOST_CHARACTERS = 500
MOST_WORDS_NAMED = 10

_CODES: tuple[IssueCode, ...] = get_args(IssueCode)


def advise(
    batch: Batch, lexicon: Lexicon, rules: TitleRules
) -> tuple[list[list[Issue]], list[str | None]]:
    titles = [listing.title.strip() for listing in batch.listings]
    read = [title[:MOST_CHARACTERS] for title in titles]
    concerned: dict[tuple[int, int, int], list[str]] = defaultdict(list)
    edits: dict[int, list[tuple[int, int, int]]] = defaultdict(list)
    for row, fault, begin, end, subject, edit in _findings(read, batch, lexicon, rules):
        if _CODES[fault] not in rules.ignore:
            concerned[row, fault, subject].append(read[row][begin:end])
            if edit:
                edits[row].append((begin, end, edit))

    issues: list[list[Issue]] = [[] for _ in titles]
    for (row, fault, subject), words in concerned.items():
        issues[row].append(_issue(fault, words, subject, lexicon))
    for row, length in enumerate(map(len, titles)):
        if not rules.min_length <= length <= rules.max_length:
            issues[row] += _length_issues(length, rules)

    suggestions: list[str | None] = [None] * len(titles)
    for row, changes in edits.items():
        if len(titles[row]) <= MOST_CHARACTERS:
            suggestions[row] = mended(titles[row], changes)
    return issues, suggestions


def _findings(
    titles: list[str], batch: Batch, lexicon: Lexicon, rules: TitleRules
) -> list[list[int]]:
    text = characters(titles)
    tokens, layout = lay_out(text)
    words = lexicon.annotate(tokens, rules.glossary)
    typed_brands = characters([listing.brand or "" for listing in batch.listings])
    for brands in (batch.brands, tokenize(typed_brands)):
        wording.mark_brands(words, brands)
    # At most five findings for a word, one for a character, and one for the title.
    found = findings.Findings.with_room(5 * len(words.hashes) + len(text.points) + len(titles))
    mentions = earlier_mentions(words)
    repetition.find_repetition(
        found, words, layout, *mentions, rules.max_repeats, rules.max_synonyms
    )
    wording.find_wording(found, words, layout)
    typography.find_capitals(found, words, layout, rules.max_capitals)
    typography.find_symbols(found, text, words, layout, rules.is_banned, character_tables()[0])
    table = found.table[: found.size[0]]
    if len(table):
        table[:, 2:4] -= text.rows[table[:, :1]]
    return table.tolist()


def _issue(fault: int, mentions: list[str], subject: int, lexicon: Lexicon) -> Issue:
    words = tuple(dict.fromkeys(mentions))[:MOST_WORDS_NAMED]
    match fault:
        case findings.REPEATED:
            words = (words[0].lower(),)
            message = f'"{words[0]}" appears {len(mentions)} times'
        case findings.SYNONYMS:
            message = f"{_quoted(words)} name much the same thing; keep the best one"
        case findings.NO_NOUN:
            words, message = (), "No word says what the product is"
        case findings.MISSPELT:
            message = f'{_quoted(words)} may be a misspelling of "{lexicon.speller.words[subject]}"'
        case findings.PROMOTIONAL:
            message = f"Leave out promotion: {_quoted(words)}"
        case findings.CAPITALS:
            message = "Most of the title is in capitals"
        case _ if not "".join(words).strip(LOST_CHARACTER):
            message = f'"{LOST_CHARACTER}" stands where a character was lost; type it again'
        case _:
            message = f"A title may not contain {_quoted(words)}"
    return Issue(_CODES[fault], message, words)


def _length_issues(length: int, rules: TitleRules) -> list[Issue]:
    if length > rules.max_length:
        code, limit = "too_long", f"the limit is {rules.max_length:,}"
    else:
        code, limit = "too_short", f"the least is {rules.min_length:,}"
    message = f"The title's length is {length:,}; {limit} characters"
    return [] if code in rules.ignore else [Issue(code, message)]


def _quoted(words: tuple[str, ...]) -> str:
    return '"' + '", "'.join(words) + '"'
