"""What the gate decides on real listings, for labels that should pass and labels that should not.

python -m benchmarks.gate DATA_FOLDER
"""

import argparse
import random
import tempfile
from pathlib import Path

from msgspec.structs import replace

from listing_tagger import Tagger
from listing_tagger.catalogues.training_set import read_training_set
from listing_tagger.events import Label
from listing_tagger.lifecycle.recipe import load_recipe
from listing_tagger.lifecycle.retraining import train_candidate
from listing_tagger.lifecycle.store import Lineage, ModelStore
from listing_tagger.lifecycle.training import train

CATALOGUE_SIZE = 4_000
NEW_DEPARTMENT = "Computers & Laptops"


def shuffled(rows: list[Label], field: str) -> list[Label]:
    values = random.Random(0).sample([getattr(row, field) for row in rows], len(rows))
    return [replace(row, **{field: value}) for row, value in zip(rows, values, strict=True)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    rows = read_training_set([parser.parse_args().data / "lazada-quality.train.jsonl.gz"])
    random.Random(0).shuffle(rows)
    newcomers = [row for row in rows if row.category[0] == NEW_DEPARTMENT]
    rows = [row for row in rows if row.category[0] != NEW_DEPARTMENT]
    catalogue, spare = rows[:CATALOGUE_SIZE], rows[CATALOGUE_SIZE:]

    with tempfile.TemporaryDirectory() as folder:
        store = ModelStore(folder)
        store.promote(live := store.save(train(catalogue, load_recipe("fast"))))
        tagged = zip(spare, Tagger.load(folder).tag(spare), strict=True)
        mistakes = [row for row, result in tagged if result.category.path != row.category]
        cases = {
            "true labels": spare[:50],
            "more true labels": spare,
            "corrections": mistakes[:50],
            "more corrections": mistakes,
            "a new top-level category": newcomers,
            "shuffled categories": shuffled(spare, "category"),
            "fewer shuffled categories": shuffled(spare[:300], "category"),
            "shuffled conciseness": shuffled(spare, "conciseness"),
            "one catch-all category": [replace(row, category=("Misc",)) for row in spare],
        }
        for name, labels in cases.items():
            decision = train_candidate(store, Lineage(live, live, []), labels)
            print(f"{name} ({len(labels):,}): {decision.outcome}")
            for comparison in decision.comparisons:
                print(f"  {'worse' if comparison.worse else '     '} {comparison}", flush=True)


if __name__ == "__main__":
    main()
