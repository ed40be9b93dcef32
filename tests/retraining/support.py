import random

import psutil
from msgspec.structs import replace

from listing_tagger.catalogues.sample import sample_labels

CATALOGUE = [row for row in sample_labels(700) if row.category[0] != "Toys"]
TOYS = [row for row in sample_labels(1_000, seed=2) if row.category[0] == "Toys"]


def good_labels(count, seed=3):
    return [row for row in sample_labels(2 * count, seed) if row.category[0] != "Toys"][:count]


def shuffled_labels(count):
    rows = good_labels(count, seed=4)
    categories = random.Random(0).sample([row.category for row in rows], count)
    return [replace(row, category=wrong) for row, wrong in zip(rows, categories, strict=True)]


def is_alive(process):
    """In a container, nothing may collect an orphan's remains."""
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
