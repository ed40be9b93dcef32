"""A small synthetic, model-labelled catalogue for demos and tests. It says nothing of accuracy."""

import itertools
import random
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from listing_tagger.events import CategoryPath, Label, Listing, parse_path

SAMPLE_SIZE = 1_500
_WRONG_LABEL_RATE = 0.01


class _Shelf(NamedTuple):
    path: CategoryPath
    brands: list[str]
    nouns: list[str]
    features: list[str]
    typical_price: float


def sample_labels(count: int = SAMPLE_SIZE, seed: int = 0) -> list[Label]:
    """Each has a category and both grades. Seed 0 is the sample; others give unseen rows."""
    return list(itertools.islice(_endless_labels(seed), count))


def sample_listings(seed: int = 1) -> Iterator[Listing]:
    """An endless stream of listings with distinct ids."""
    for row in _endless_labels(seed):
        yield Listing(row.id, row.title, row.description, row.brand, None, row.price, row.currency)


def _endless_labels(seed: int) -> Iterator[Label]:
    words = tomllib.loads(Path(__file__).with_name("vocabulary.toml").read_text("utf-8"))
    shelves = [
        _Shelf(parse_path(f"{name}>{path}"), section["brands"], nouns, features, price)
        for name, section in words["departments"].items()
        for path, (nouns, features, price) in section["shelves"].items()
    ]
    # As in real catalogues, some categories are several times as large as others.
    popularity = list(itertools.accumulate(1 + 3 * index % 5 for index in range(len(shelves))))
    chance = random.Random(seed)
    for number in itertools.count(1):
        shelf, other = chance.choices(shelves, cum_weights=popularity, k=2)
        brand = chance.choice(shelf.brands)
        features = shelf.features + words["departments"][shelf.path[0]]["features"]
        title, clarity, conciseness = _graded_title(chance, shelf, brand, features, words)
        yield Label(
            id=f"S{seed}-{number:05}",
            title=title,
            description=_description(chance, features, words["remarks"]),
            brand=brand if chance.random() < 0.7 else None,
            price=round(shelf.typical_price * chance.lognormvariate(0, 0.35), 2),
            currency="USD",
            category=other.path if chance.random() < _WRONG_LABEL_RATE else shelf.path,
            clarity=clarity,
            conciseness=conciseness,
        )


def _graded_title(
    chance: random.Random, shelf: _Shelf, brand: str, features: list[str], words: dict[str, Any]
) -> tuple[str, int, int]:
    """A title, whether it is clear, and whether it is concise."""
    noun, *synonyms = chance.sample(shelf.nouns, len(shelf.nouns))
    first, second, third = chance.sample(features, 3)
    colour, promotion = chance.choice(words["colours"]), chance.choice(words["promotions"])
    code = f"{chance.choice('ABCKMRTVX')}{chance.randrange(10, 1000)}"
    templates = {
        (f"{brand} {first} {noun}, {colour}", 1, 1): 22,
        (f"{brand} {code} {noun} {first} {second}", 1, 1): 22,
        (f"{first} {second} {noun} ({colour})", 1, 1): 18,
        (f"{brand} {noun} {first} {noun} {second} {noun.lower()} {colour}", 1, 0): 10,
        (f"{first} {noun} {' '.join(synonyms)} {second} {third} {colour} {code}", 1, 0): 10,
        (f"{promotion} {brand} {first} {second} {noun} {code}", 1, 0): 7,
        (f"{brand} {first} {noun} {second} {colour}".upper(), 1, 1): 3,
        (f"{brand} {code} {chance.choice(words['vague'])} {first} {colour}", 0, 0): 8,
    }
    return chance.choices(list(templates), list(templates.values()))[0]


def _description(chance: random.Random, features: list[str], remarks: list[str]) -> str | None:
    if chance.random() < 0.3:
        return None
    points = "".join(f"<li>{feature}</li>" for feature in chance.sample(features, 2))
    return f"<ul>{points}</ul>\n<p>{chance.choice(remarks)}</p>"
