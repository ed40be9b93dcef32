"""Finds what has strayed into a title: markup, and ways to reach the seller."""

import re
from html.entities import html5

import numpy as np

from listing_tagger.featurizers.compiled import compiled
from listing_tagger.featurizers.text import Characters
from listing_tagger.parts import Array

# Sellers also write "<Limited Edition>", so only the names of real tags count.
_TAG = re.compile(
    r"</?(?:b|br|div|em|font|h[1-6]|i|li|ol|p|span|strong|sub|sup|u|ul)\s*/?>|</a>"
    r"|<(?:a|div|font|img|p|span)\s+[\w-]+=[^<>]*>",
    re.IGNORECASE,
)
_ENTITY = re.compile(r"&(#[0-9]+;|#[xX][0-9a-fA-F]+;|[A-Za-z][A-Za-z0-9]+;)")
_PLAIN_ENTITY = re.compile(r"&(?:amp;)*(amp;|apos;|gt;|lt;|nbsp;|quot;|[lr][sd]quo;|[mn]dash;)")

_CONTACT = re.compile(
    r"""(?<![\w.+-])(?:
        [\w.+-]+@[a-z][a-z0-9-]*(?:\.[a-z]{2,})+                    # An e-mail address.
        | (?:https?://|www\.|(?:wa\.me|t\.me|bit\.ly)/)[^\s,;()]+   # A link.
        # A bare domain that opens a title is most often its brand.
        | (?!\A)[a-z][a-z0-9-]{2,}\.(?:com|org|co\.[a-z]{2})\b(?:\.[a-z]{2}\b)?(?:/[^\s,;()]*)?
        # Bare digits are more often a part number or a barcode, so a phone number needs a cue.
        | \+[1-9](?:[ .()-]{0,2}[0-9]){9,14}
        | \([0-9]{3,4}\)\ ?[0-9]{3}[ -]?[0-9]{2}[ -]?[0-9]{2}
        | (?:1-8[0-9]{2}-[0-9]{3}-[0-9]{4} | 0[1-9][0-9]{1,2}[ -][0-9]{3,4}\ [0-9]{2}\ ?[0-9]{2})
        | (?:call|contact|hotline|phone(?=\ ?:)|sms|tel|telefon[eo]?|text|viber|wa|wechat|whatsapp
            |zalo|тел|телефон)(?:\ (?:at|me|no|now|on|us))*[ .:]*
            \+?\(?[0-9](?:[ .()-]{0,2}[0-9]){7,14}
    )(?![\w-])""",
    re.IGNORECASE | re.VERBOSE,
)
_AT, _DOT, _COLON, _ZERO, _NINE, _W = b"@.:09w"
_AFTER_A_DOT = tuple(b"/clmo")  # "://", ".com", ".ly", ".me" and ".org"
_IN_A_NUMBER = tuple(b" .()-")
_FEWEST_DIGITS = 8


def markup_in(title: str) -> list[str]:
    entities = _ENTITY.findall(title)
    return _TAG.findall(title) + [
        f"&{name}" for name in entities if name[0] == "#" or name in html5
    ]


def without_markup(title: str) -> str:
    """Leaves markup that holds a digit or stands for a letter, since mending may change neither."""
    title = _PLAIN_ENTITY.sub(lambda entity: html5[entity[1]], title.replace("Â&nbsp;", " "))
    title = _TAG.sub(lambda tag: tag[0] if re.search("[0-9]|su[bp]", tag[0]) else " ", title)
    return " ".join(title.split())


def contacts_in(titles: list[str], brands: list[str], text: Characters) -> dict[int, list[str]]:
    """Phone numbers, e-mail addresses and links, by title."""
    rows = np.flatnonzero(_may_hold_a_contact(*text)).tolist()
    found = {
        row: [way for way in _CONTACT.findall(titles[row]) if way.lower() != brands[row].lower()]
        for row in rows
    }
    return {row: contacts for row, contacts in found.items() if contacts}


@compiled
def _may_hold_a_contact(points: Array, rows: Array) -> Array:
    """The pattern is slow, and few titles have an "@", the marks of a link, or a long number."""
    may = np.zeros(len(rows) - 1, np.bool_)
    for title in range(len(may)):
        digits, end = 0, rows[title + 1]
        for at in range(np.uint64(rows[title]), np.uint64(end)):
            point = points[at]
            if point > _AT:
                digits = 0
            elif _ZERO <= point <= _NINE:
                digits += 1
                may[title] |= digits >= _FEWEST_DIGITS
            elif point == _AT:
                may[title] = True
            elif point in (_DOT, _COLON) and at + 1 < end:
                may[title] |= points[np.int64(at) + 1] | 0x20 in _AFTER_A_DOT
                may[title] |= at > rows[title] and points[np.int64(at) - 1] | 0x20 == _W
            elif point not in _IN_A_NUMBER:
                digits = 0
    return may
