"""As many listings as a benchmark needs, none of which a model or a cache has seen.

Each starts as a random dev row. A word of another dev title goes into its title, and each word
that the train part lacks gets new last letters. So no listing repeats, and unknown words stay about
as frequent as in the dev part, however long a worker has been running.
"""

import random
import re
from collections.abc import Iterable

from benchmarks.peers.category import Row

FIELDS = ("id", "title", "description", "brand", "price", "currency", "country")
_TEXTS = ("title", "description")
_WORD = re.compile(r"(\w+)")


def without_labels(row: Row) -> Row:
    """`seller_category` goes too, because no peer reads it."""
    return {name: row[name] for name in FIELDS if row.get(name) is not None}


def unseen_listings(train: Iterable[Row], dev: list[Row], count: int) -> list[Row]:
    known = {
        word for row in train for word in _WORD.findall(" ".join(_texts(row).values()).lower())
    }
    title_words = [word for row in dev for word in row["title"].split() if word.lower() in known]
    templates = [
        (without_labels(row), {name: _Template(text, known) for name, text in _texts(row).items()})
        for row in dev
    ]
    dice = random.Random(0)
    listings: dict[str, Row] = {}
    while len(listings) < count:
        row, texts = dice.choice(templates)
        listing = row | {name: template.fill(dice) for name, template in texts.items()}
        words = listing["title"].split()
        words.insert(dice.randint(0, len(words)), dice.choice(title_words))
        title = " ".join(words)
        listings.setdefault(title, listing | {"id": f"L{len(listings)}", "title": title})
    return list(listings.values())


def _texts(row: Row) -> dict[str, str]:
    return {name: row[name] for name in _TEXTS if row.get(name)}


class _Template:
    def __init__(self, text: str, known: set[str]) -> None:
        self.pieces = _WORD.split(text)
        self.characters = "".join(self.pieces[1::2])
        self.unknown = [
            at for at in range(1, len(self.pieces), 2) if self.pieces[at].lower() not in known
        ]

    def fill(self, dice: random.Random) -> str:
        pieces = self.pieces.copy()
        for at in self.unknown:
            pieces[at] = pieces[at][:-3] + "".join(dice.choices(self.characters, k=3))
        return "".join(pieces)
