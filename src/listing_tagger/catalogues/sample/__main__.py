"""Writes the sample catalogue as CSV: python -m listing_tagger.catalogues.sample [SEED]"""

import sys

from msgspec.structs import asdict

from listing_tagger.catalogues.formats.delimited import csv_text
from listing_tagger.catalogues.sample import sample_labels
from listing_tagger.events import path_text

COLUMNS = ["id", "title", "description", "brand", "price", "currency"]
COLUMNS += ["category", "clarity", "conciseness"]

rows = [
    asdict(label) | {"category": path_text(label.category or ())}
    for label in sample_labels(seed=int(sys.argv[1]) if sys.argv[1:] else 0)
]
sys.stdout.buffer.write(csv_text([COLUMNS, *(map(row.get, COLUMNS) for row in rows)]).encode())
