"""Cuts promotion, and words that a title still says in another way.

A cut needs a reason, and neighbours that are known to stand without it. An unknown neighbour may
be part of a name or a compound, so it keeps the word in place.
"""

from typing import Any, NamedTuple

import numpy as np

from listing_tagger.advice.lists import (
    ATTRIBUTE,
    COMPOUND,
    DEPENDENT,
    FILLER,
    FOREIGN,
    LINK,
    OWN_BRAND,
    PART,
    PEOPLE,
    PEOPLE_AGAIN,
    QUALITY_CLAIM,
    SLOGAN_BEARER,
    WEAK_FILLER,
    WHOLE_PRODUCT,
)
from listing_tagger.advice.mending import erase
from listing_tagger.advice.reading import BREAK, EDGE, HYPHEN, SPACED
from listing_tagger.advice.wording import is_english
from listing_tagger.featurizers.compiled import compiled
from listing_tagger.featurizers.text import mix
from listing_tagger.featurizers.title.glossary import (
    ACRONYM,
    BRAND,
    BUNDLE,
    COLOUR,
    FUNCTION_WORD,
    GENDER,
    MATERIAL,
    NOUN,
    PROMOTION,
    UNIT,
)
from listing_tagger.featurizers.title.usage import COMMON, MODIFIER, NAME
from listing_tagger.featurizers.vocabulary import find
from listing_tagger.parts import Array

# Bits for what may be cut from a title.
PROMOTIONS, REPEATS, ALL_WORDINESS, _ENGLISH_GRAMMAR = 1, 2, 4, 8

# The outcomes for a title that lost more than promotion.
LESS_FILLER, REWORDED, STILL_STUFFED = 1, 2, 3

_MOST_REPEATS_LEFT = 1
_NEVER_CUT = BRAND | OWN_BRAND | COMPOUND
_FEWEST_LEFT = 2
_FARTHEST_MODIFIER = _LONGEST_BRAND = 3


class Knowledge(NamedTuple):
    implies: Array
    """As in `Lists`."""
    keys: Array
    slots: Array
    """Of the vocabulary of collocations."""


@compiled
def shorten(draft: Array, table: Array, rows: Array, allowed: Array, known: Knowledge) -> Array:
    """Erases from the draft. Returns the outcome for each title."""
    outcomes = np.zeros(len(allowed), np.uint8)
    for title in np.flatnonzero(allowed):
        words = table[rows[title] : rows[title + 1]]
        cuts = allowed[title] | _ENGLISH_GRAMMAR * is_english(words)
        phrases, count, outcome = _phrases(words), -1, 0
        while count != len(phrases):
            # From the end, so that of two equal mentions it is the first that stays.
            count, at = len(phrases), len(phrases) - 2
            while at > 0:
                length = _spare_phrases(phrases, at, cuts, known)
                if length and _can_close_up(phrases, at - length, at + 1):
                    if not phrases[at].kinds & PROMOTION:
                        is_filler = phrases[at].kinds & (FILLER | WEAK_FILLER)
                        outcome = max(outcome, LESS_FILLER if is_filler else REWORDED)
                    phrases = _cut(draft, phrases, at + 1 - length, at)
                    # What followed the cut has a new neighbour, so it is looked at again.
                    at = min(at + 1 - length, len(phrases) - 2)
                else:
                    at -= 1
        is_stuffed = outcome > 0 and _repeats(phrases) > _MOST_REPEATS_LEFT
        outcomes[title] = STILL_STUFFED if is_stuffed else outcome
    return outcomes


@compiled
def _can_close_up(phrases: Array, before: int, after: int) -> bool:
    """A cut must leave a title, and no stutter that stays: "Long Dress Long Sleeve"."""
    stutters = phrases[before].written == phrases[after].stem and before > 0
    stays = stutters and not phrases[after].kinds & (NOUN | PEOPLE | FILLER)
    return not stays and len(phrases) - 1 - (after - before) >= _FEWEST_LEFT


@compiled
def _repeats(phrases: Array) -> int:
    count = 0
    for at in range(1, len(phrases) - 1):
        phrase, is_repeat = phrases[at], False
        for earlier in range(1, at if phrase.repeats else 0):
            is_repeat |= phrases[earlier].stem == phrase.stem
        count += is_repeat and not phrase.digits and not phrase.kinds & (FUNCTION_WORD | UNIT)
    return count


@compiled
def _phrases(words: Array) -> Array:
    """A record for each word or listed phrase, between two blank ones that stand for the edges.

    A phrase has the stem of its first word, and as `written` the stem of its last.
    """
    phrases, count = np.zeros(len(words) + 2, words.dtype), 0
    for word in words:
        if word.span or count == 0:
            count += 1
            phrases[count] = word
        phrase = phrases[count]
        phrase.end, phrase.right, phrase.written = word.end, word.right, word.stem
        phrase.kinds |= word.kinds & _NEVER_CUT
        phrase.digits |= word.digits
        if word.repair >= 0:
            phrase.kinds, phrase.product, phrase.sense = COMPOUND, -1, -1
    phrases[0].product = phrases[count + 1].product = -1
    return phrases[: count + 2]


@compiled
def _cut(draft: Array, phrases: Array, first: int, last: int) -> Array:
    before, after = phrases[first - 1], phrases[last + 1]
    begin, end = phrases[first].begin, phrases[last].end
    if phrases[first].left == SPACED:
        erase(draft, before.end, end, False)
        before.right = after.left = phrases[last].right
    elif phrases[last].right == SPACED:
        erase(draft, begin, after.begin, False)
        after.left = phrases[first].left
    else:
        erase(draft, begin, end, True)
    gone = last + 1 - first
    for at in range(first, len(phrases) - gone):
        phrases[at] = phrases[at + gone]
    return phrases[:-gone]


@compiled
def _spare_phrases(phrases: Array, at: int, allowed: int, known: Knowledge) -> int:
    """How many phrases, ending with the one at `at`, the title can do without."""
    phrase = phrases[at]
    if phrase.digits or phrase.kinds & _NEVER_CUT or min(phrase.left, phrase.right) < SPACED:
        return 0
    if phrase.kinds & PROMOTION:
        return allowed & PROMOTIONS > 0 and _is_spare_promotion(phrases, at)
    is_wordy = allowed & ALL_WORDINESS > 0
    if is_wordy and phrase.repeats and at == len(phrases) - 2:
        length = _repeated_part(phrases, at)
        if length:
            return length
    if min(phrase.left, phrase.right) > SPACED or not (is_wordy or allowed & REPEATS):
        return 0
    # The other rules take a describing word to stand before its noun.
    if not allowed & _ENGLISH_GRAMMAR:
        return 0
    if phrase.kinds & NOUN:
        return _spare_product(phrases, at, is_wordy, known)
    if not is_wordy:
        return 0
    if phrase.kinds & (FILLER | WEAK_FILLER):
        return _is_filler(phrases, at)
    if phrase.kinds & (PEOPLE | PEOPLE_AGAIN):
        return _spare_people(phrases, at)
    return phrase.repeats > 0 and _is_spare_modifier(phrases, at, known)


@compiled
def _is_spare_promotion(phrases: Array, at: int) -> bool:
    before, phrase, after = phrases[at - 1], phrases[at], phrases[at + 1]
    for other in range(1, len(phrases) - 1 if not phrase.kinds & QUALITY_CLAIM else 0):
        is_near = len(phrases) < 7 or -1 <= other - at <= 3
        is_apart = min(phrase.left, phrase.right) > SPACED and phrase.span > 1
        if phrases[other].kinds & SLOGAN_BEARER and is_near and not is_apart:
            return False
    if min(phrase.left, phrase.right) > SPACED:
        return True
    if phrase.kinds & FILLER:
        return _is_filler(phrases, at)
    # Amid other words, part of the phrase may belong to them: "Acid Free Shipping Paper".
    if phrase.span > 1 and phrase.left == EDGE:
        is_new_start = _is_plain(after) or after.digits > 0 or after.kinds & BRAND > 0
        return is_new_start and not after.kinds & NOUN
    ends_a_part = phrase.span > 1 and phrase.right > SPACED
    is_code = 0 < before.digits < before.letters
    return ends_a_part and (is_code or before.kinds & (NOUN | COLOUR | UNIT) > 0)


@compiled
def _is_filler(phrases: Array, at: int) -> bool:
    before, phrase, after = phrases[at - 1], phrases[at], phrases[at + 1]
    is_year = before.digits == before.letters == 4
    if phrase.kinds & WEAK_FILLER and not phrase.kinds & FILLER:
        opens = phrase.left == EDGE or is_year or before.kinds & FILLER > 0
        return opens and phrase.right == SPACED and after.kinds & (FILLER | PEOPLE) > 0
    # After an unknown word it may be part of a brand, as in "Gopal Fashion".
    is_promotion = phrase.kinds & PROMOTION > 0
    is_past_brand = at > _LONGEST_BRAND + 1 or before.kinds != 0
    follows_freely = phrase.left > SPACED or is_year or (_is_plain(before) and is_past_brand)
    follows_freely |= is_promotion and at == 2 and before.kinds & ~BRAND == 0 == before.digits
    if phrase.right > SPACED:
        return follows_freely and (is_promotion or before.kinds & NOUN > 0)
    if phrase.left == EDGE and not is_promotion:
        # And so it may before a word that the lists do not hold, as in "Awesome Art Center".
        return (_is_plain(after) and after.kinds != 0) or after.digits > 0
    return follows_freely and (_is_plain(after) or after.digits > 0 or after.right == HYPHEN)


@compiled
def _spare_people(phrases: Array, at: int) -> int:
    before, phrase, after = phrases[at - 1], phrases[at], phrases[at + 1]
    is_sure = phrase.kinds & PEOPLE > 0
    is_said = is_beside = names_others = False
    for other in range(1, at if is_sure else len(phrases) - 1):
        said = phrases[other]
        if (
            said.kinds & PEOPLE
            and said.sense == phrase.sense
            and min(said.left, said.right) >= SPACED
        ):
            is_said = True
            is_beside |= abs(other - at) == 1 and phrases[max(other, at)].left == SPACED
    for said in phrases:
        names_others |= said.kinds & (PEOPLE | PEOPLE_AGAIN) > 0 and said.sense != phrase.sense
    # "Men Watch Women Watch" needs each of its words.
    if not is_said or (names_others and not is_beside):
        return 0
    if before.kinds & FUNCTION_WORD and phrase.left == SPACED:
        is_whole = before.kinds & LINK and before.left == SPACED and phrase.right > SPACED
        return 2 * (is_whole and _is_plain(phrases[at - 2]))
    if phrase.right > SPACED:
        return before.kinds & (NOUN | GENDER) > 0
    if after.kinds & (FUNCTION_WORD | DEPENDENT) and not is_beside:
        return 0
    # "Man" and "Lady" are often part of a name, so they need neighbours that cannot be.
    follows_freely = phrase.left > SPACED or before.kinds & (ATTRIBUTE | NOUN | FILLER) > 0
    leads_freely = _is_plain(after) or before.kinds & GENDER > 0
    if is_sure:
        return follows_freely or (_is_plain(before) and after.kinds != 0)
    return (follows_freely and leads_freely) or (is_beside and after.kinds & PEOPLE > 0 and at > 2)


@compiled
def _is_spare_modifier(phrases: Array, at: int, known: Knowledge) -> bool:
    """Whether an earlier mention in the same clause already describes the same thing."""
    before, phrase, after = phrases[at - 1], phrases[at], phrases[at + 1]
    if phrase.left != SPACED or phrase.kinds & (FUNCTION_WORD | UNIT) or _is_a_set(phrases):
        return False
    if before.stem == phrase.stem:
        return phrase.kinds & (COLOUR | WHOLE_PRODUCT) > 0 and phrase.right == EDGE
    if phrase.right != SPACED or not _is_plain(after) or not _is_plain(before):
        return False
    for other in range(at - 1, 0, -1):
        if _parts_clauses(phrases[other]):
            break
        if phrases[other].stem == phrase.stem and phrases[other].left >= SPACED:
            # As in "Hair Clipper Hair Trimmer".
            described = phrases[other + 1]
            is_twin = other == at - 2 and after.sense >= 0 and after.sense == described.sense
            is_general = phrase.kinds & WHOLE_PRODUCT > 0 and not _belong(before, phrase, known)
            return is_general or (is_twin and after.stem != described.stem)
    return False


@compiled
def _spare_product(phrases: Array, at: int, is_wordy: bool, known: Knowledge) -> int:
    """A product's name can go if another in the same clause says as much."""
    # What a product is for is often a list of models: "for MacBook MacBook Pro".
    for other in range(1, at if phrases[at].product < 0 else 0):
        if phrases[other].kinds & LINK:
            return 0
    for step in (-1, 1):
        other = at + step
        while 0 < other < len(phrases) - 1 and not _parts_clauses(
            phrases[min(other, other - step)]
        ):
            is_same = phrases[other].stem == phrases[at].stem
            if (is_wordy or is_same) and _says(phrases[other], phrases[at], known):
                length = _spare_beside(phrases, at, other, known)
                if length and (abs(other - at) == 1 or not _is_a_set(phrases)):
                    return length
            other += step
    return 0


@compiled
def _spare_beside(phrases: Array, at: int, kept: int, known: Knowledge) -> int:
    before, phrase = phrases[at - 1], phrases[at]
    # Two names that open a title may be a work's name, and one after a number is what is counted.
    runs_on = phrase.stem == before.stem and phrase.right == SPACED
    if phrases[kept].left < SPACED or before.digits or (at == 2 and kept == 1 and not runs_on):
        return 0
    is_piled = phrase.left == SPACED and _are_related(before, phrase, known)
    is_likely = is_piled or (phrase.product >= 0 and 0 < kept - at <= _FARTHEST_MODIFIER)
    if not _is_head(phrases, kept, kept < at, known) or not _is_head(phrases, at, is_likely, known):
        return 0
    if phrase.left > SPACED:
        return kept > at and phrases[at + 1].kinds & (GENDER | FILLER) > 0
    if is_piled:
        # "Tote Bag" says no more than "Tote", but it is what people say.
        is_idiom = phrase.product != before.product and _belong(before, phrase, known)
        return not (is_idiom and kept == at - 1)
    if kept < at:
        # Its modifier goes with it, if that is said there too: "Wall Sticker Wall Decal".
        is_pair = before.stem == phrases[kept - 1].stem and before.left == SPACED
        if is_pair and not before.kinds & _NEVER_CUT and phrases[at - 2].kinds & (NOUN | GENDER):
            return 2
        # Otherwise the word before must still make sense with no noun after it.
        is_between = kept == at - 2 and before.kinds & (COLOUR | ACRONYM) > 0
        is_between |= before.kinds & PEOPLE > 0 and phrase.right == SPACED
        return is_between and _is_same_variant(phrases, kept, at)
    # Its modifiers pass to the later name: "Shoulder Bag Tote Bag".
    distance = 0
    for other in range(at + 1, kept):
        between = phrases[other]
        is_product = between.product >= 0 or (between.kinds & NOUN and phrase.product < 0)
        if between.digits or (is_product and not _are_related(between, phrase, known)):
            return 0
        distance += not between.kinds & (FILLER | GENDER)
    if before.kinds & (ATTRIBUTE | FILLER | BRAND) and not before.kinds & (NOUN | DEPENDENT):
        can_pass = distance <= 2 * _FARTHEST_MODIFIER
    else:
        can_pass = distance <= _FARTHEST_MODIFIER and _is_plain(before) and before.product < 0
    return can_pass and _is_same_variant(phrases, at, kept)


@compiled
def _repeated_part(phrases: Array, last: int) -> int:
    """The length of a title's last part, after a separator, if it only repeats earlier words."""
    first = last
    while phrases[first].left == SPACED:
        first -= 1
    length = last + 1 - first
    if phrases[first - 1].kinds & FUNCTION_WORD:
        return 0
    for start in range(1, first - length + 1 if length > 1 and phrases[first].left == BREAK else 0):
        matched = 0
        while matched < length and phrases[start + matched].stem == phrases[first + matched].stem:
            phrase = phrases[first + matched]
            if phrase.digits or phrase.kinds & (_NEVER_CUT | COLOUR):
                return 0
            matched += 1
        # A part that recurs as a part may tell variants apart: "Small (Oak), Large (Oak)".
        if matched == length and phrases[start].left != BREAK:
            return length
    return 0


@compiled
def _is_head(phrases: Array, at: int, is_likely: bool, known: Knowledge) -> bool:
    """Whether a noun names the product, unlike "Watch" in "Watch Band".

    Before an unknown word, it does only if there is another reason to think that likely.
    """
    phrase, after = phrases[at], phrases[at + 1]
    if phrase.right != SPACED:
        return phrase.right > SPACED
    if after.kinds & NOUN:
        return _are_related(phrase, after, known) or after.stem == phrase.stem
    if after.kinds & (LINK | FILLER | PROMOTION | GENDER | COLOUR):
        return not after.kinds & PART
    if after.digits:
        return after.digits > 2
    if after.kinds & (PART | BUNDLE | FUNCTION_WORD | DEPENDENT):
        return False
    is_modifier = after.kinds & ATTRIBUTE > 0 or (_is_plain(after) and after.traits & MODIFIER > 0)
    return (is_modifier or is_likely) and not _belong(phrase, after, known)


@compiled
def _is_same_variant(phrases: Array, one: int, other: int) -> bool:
    """Whether two mentions are of one product, unlike "Red Mug Blue Mug"."""
    first, second = phrases[one - 1], phrases[other - 1]
    if first.stem == second.stem or (first.sense >= 0 and first.sense == second.sense):
        return True
    return not first.kinds & second.kinds & (COLOUR | GENDER | MATERIAL)


@compiled
def _is_a_set(phrases: Array) -> bool:
    """In a set, a second mention may be of a second product."""
    kinds = 0
    for phrase in phrases:
        kinds |= phrase.kinds
    return kinds & BUNDLE > 0


@compiled
def _says(kept: Any, cut: Any, known: Knowledge) -> bool:
    if kept.product >= 0 and cut.product >= 0:
        return known.implies[kept.product, cut.product]
    # "Glasses" is not the plural of "Glass", and "Mic" is no match for "Microphone".
    is_same = kept.stem == cut.stem and kept.written == cut.written and kept.kinds == cut.kinds
    return is_same and cut.letters - kept.letters <= 2


@compiled
def _are_related(one: Any, other: Any, known: Knowledge) -> bool:
    return other.kinds & NOUN > 0 and (_says(one, other, known) or _says(other, one, known))


@compiled
def _belong(one: Any, other: Any, known: Knowledge) -> bool:
    return find(known.keys, known.slots, mix(mix(one.written, 0), other.stem)) >= 0


@compiled
def _parts_clauses(phrase: Any) -> bool:
    """Whether what follows it may be about another product."""
    return phrase.kinds & FUNCTION_WORD > 0 or phrase.right not in (SPACED, HYPHEN)


@compiled
def _is_plain(phrase: Any) -> bool:
    """Whether it is known to be an ordinary word that does not lean on its neighbour."""
    if phrase.digits or phrase.kinds & (FUNCTION_WORD | FOREIGN | DEPENDENT | BRAND):
        return phrase.kinds & FILLER > 0
    is_listed = phrase.kinds & (ATTRIBUTE | NOUN | FILLER | PROMOTION) > 0
    return is_listed or phrase.traits & (COMMON | NAME) == COMMON
