"""What the gate decides on real listings, for labels that should pass and labels that should not.

python -m benchmarks.gate DATA_FOLDER [--seeds 1 2] [--sets lazada mwpd] [--tuning]

Each seed draws a catalogue and its batches from a set's training part. Coverage is measured on the
dev part, or with --tuning on spare training rows, so that the dev part sets nothing.
"""

import argparse
import random
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import mean
from typing import NamedTuple

from msgspec.structs import replace

from listing_tagger import Tagger
from listing_tagger.catalogues.training_set import read_training_set
from listing_tagger.events import Label, path_text
from listing_tagger.lifecycle.labels import LabelEvent
from listing_tagger.lifecycle.recipe import load_recipe
from listing_tagger.lifecycle.retraining import Retraining
from listing_tagger.lifecycle.store import ModelStore
from listing_tagger.lifecycle.store.spans import Span
from listing_tagger.lifecycle.training import train

SETS = ["mwpd", "lazada", "flipkart", "bigbasket"]


class Batch(NamedTuple):
    name: str
    good: list[Label]
    bad: list[Label]


class Result(NamedTuple):
    batch: Batch
    is_promoted: bool
    is_whole: bool
    good_learned: float | None
    bad_learned: float | None
    coverage: float
    """Of the version that is live afterwards, as a share of the coverage before."""
    coverage_without_gate: float


def batches(
    spare: list[Label], newcomers: list[Label], tagger: Tagger, chance: random.Random
) -> list[Batch]:
    def draw(count: int) -> list[Label]:
        return [spare.pop() for _ in range(count)]

    def at_random(count: int) -> list[Label]:
        return [replace(row, category=chance.choice(spare).category) for row in draw(count)]

    def dumped(count: int, category: tuple[str, ...] | None) -> list[Label]:
        return [replace(row, category=category) for row in draw(count)]

    pool = draw(1_500)
    tagged = zip(pool, tagger.tag(pool), strict=True)
    mistakes = [row for row, result in tagged if result.category.path != row.category]
    return [
        Batch("50 true labels", draw(50), []),
        Batch("500 true labels", draw(500), []),
        Batch("200 audits", [replace(row, audit=True) for row in draw(200)], []),
        Batch("100 corrections", mistakes[:100], []),
        Batch("a new department", newcomers[:200], []),
        Batch("60 random", [], at_random(60)),
        Batch("300 true, 100 random", draw(300), at_random(100)),
        Batch("300 true, 150 in a new catch-all", draw(300), dumped(150, ("Miscellaneous",))),
        Batch("300 true, 150 in one old category", draw(300), dumped(150, spare[0].category)),
    ]


def trial(rows: list[Label], test: list[Label], size: int, seed: int) -> Iterator[Result]:
    chance = random.Random(seed)
    rows = chance.sample(rows, len(rows))
    departments = Counter(row.category[0] for row in rows)
    withheld = chance.choice([n for n, c in departments.items() if 0.02 < c / len(rows) < 0.12])
    newcomers = [row for row in rows if row.category[0] == withheld]
    rows = [row for row in rows if row.category[0] != withheld]
    catalogue, spare = rows[:size], rows[size:]
    test = [row for row in test or spare[:1_500] if row.category[0] != withheld]

    with tempfile.TemporaryDirectory() as folder:
        store = ModelStore(folder)
        store.promote(live := store.save(train(catalogue, load_recipe("fast"))))

        def coverage(version: str) -> float:
            return mean(not r.category.needs_review for r in Tagger.load(folder, version).tag(test))

        before = coverage(live)
        print(f"  The live version's coverage is {before:.1%}.")
        for batch in batches(spare, newcomers, Tagger.load(folder), chance):
            labels = chance.sample(batch.good + batch.bad, len(batch.good + batch.bad))
            events = [LabelEvent("log", n, 0, row.id, row) for n, row in enumerate(labels)]
            decision, _ = Retraining(
                store, store.state(), events, [Span("log", 0, len(events))]
            ).run()
            after = decision.candidate_version if decision.outcome == "promoted" else live
            learned = {row.id for row in store.load_rows(after)}
            # A label in a category that waits is neither learned nor lost.
            waiting = {category.category for category in decision.waiting_categories}
            good = [row for row in batch.good if path_text(row.category) not in waiting]
            result = Result(
                batch,
                after != live,
                decision.refused_version is None,
                *(
                    mean(r.id in learned for r in part) if part else None
                    for part in (good, batch.bad)
                ),
                *(
                    coverage(v) / before if before else 1
                    for v in (after, decision.refused_version or after)
                ),
            )
            print(f"  {row_of([result])} {decision.reason}", flush=True)
            yield result


def row_of(results: list[Result]) -> str:
    def share(values: list[float | None]) -> str:
        return "" if None in values else f"{mean(values):.0%}"

    cells = [
        results[0].batch.name,
        sum(result.is_promoted and result.is_whole for result in results),
        sum(result.is_promoted and not result.is_whole for result in results),
        sum(not result.is_promoted for result in results),
        share([result.good_learned for result in results]),
        share([result.bad_learned for result in results]),
        f"{min(result.coverage for result in results) - 1:+.1%}",
        f"{min(result.coverage_without_gate for result in results) - 1:+.1%}",
    ]
    return f"| {' | '.join(map(str, cells))} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--sets", nargs="+", default=SETS)
    parser.add_argument("--seeds", nargs="+", type=int, default=[101])
    parser.add_argument("--rows", type=int, default=2_500)
    parser.add_argument("--tuning", action="store_true")
    options = parser.parse_args()
    by_batch = defaultdict(list)
    for name in options.sets:
        rows = read_training_set([options.data / f"{name}.train.jsonl.gz"])
        test = [] if options.tuning else read_training_set([options.data / f"{name}.dev.jsonl.gz"])
        for seed in options.seeds:
            print(f"{name}, seed {seed}")
            for result in trial(rows, test, options.rows, seed):
                by_batch[result.batch.name].append(result)
    print(
        "| Batch | Promoted whole | In part | Refused | Good labels learned | Bad labels learned "
        "| Worst change in coverage | With no gate |"
    )
    print("\n".join(map(row_of, by_batch.values())))


if __name__ == "__main__":
    main()
