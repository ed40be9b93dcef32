"""Whether listings that need no review are as often right as promised.

python -m benchmarks.confidence DATA_DIR RESULTS_FILE [--trials draws hidden variants] [--sets ...]

Each training adds a line to the results file, so a run that was stopped goes on where it was.
"""

import argparse
import json
import random
from collections import defaultdict
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from benchmarks.category import SMALL_SETS, read_labels
from listing_tagger import Label
from listing_tagger.featurizers.batch import Batch
from listing_tagger.lifecycle.recipe import load_recipe
from listing_tagger.models.category.acceptance_training import Sampling
from listing_tagger.models.category.training import fit_category
from listing_tagger.models.families import find_families
from listing_tagger.models.stacking import assign_folds
from listing_tagger.models.taxonomy import Taxonomy

PASS_MARK = 0.945
COLOURS = ["Black", "White", "Red", "Navy", "Green", "Grey", "Pink", "Sand", "Teal", "Brown"]
SIZES = ["Small", "Medium", "Large", "Extra Large"]


def fit(rows):
    """The category model as `train` makes it, without the parts that judge titles."""
    recipe, batch, sampling = load_recipe("fast"), Batch(rows), Sampling.of(rows)
    paths = sorted({row.category for row in rows})
    taxonomy = Taxonomy(paths, [None] * len(paths))
    true = taxonomy.numbers([row.category for row in rows])
    folds = assign_folds(batch.titles, recipe.folds, recipe.seed)[sampling.families]
    return fit_category(batch, true, taxonomy, folds, sampling, recipe.category, recipe.seed)[0]


def answers(model, rows):
    """For each row: the confidence, whether it needs no review, and whether it is right."""
    predicted = model.predict(Batch(rows))
    true = model.taxonomy.numbers([row.category for row in rows])
    right = (predicted.candidates[:, 0] == true) & (true >= 0)
    return predicted.probabilities[:, 0], ~predicted.needs_review, right


def promise(model, rows):
    _, accepted, right = answers(model, rows)
    return {
        "rows": len(rows),
        "coverage": accepted.mean(),
        "precision": right[accepted].mean() if accepted.any() else None,
    }


def draw(rows, size, chance):
    """Trains on random rows, and tests on all the rest that are of no family among them."""
    order = chance.sample(range(len(rows)), len(rows))
    families = find_families(rows)[order]
    others = np.array(order)[~np.isin(families, families[:size])]
    return promise(fit([rows[at] for at in order[:size]]), [rows[at] for at in others])


def split_by_node(rows, size, chance):
    """Training rows, other rows of the same nodes, and the rows of a fifth of the nodes."""
    nodes = sorted({row.category[:2] for row in rows})
    left_out = set(chance.sample(nodes, len(nodes) // 5))
    known = [row for row in chance.sample(rows, len(rows)) if row.category[:2] not in left_out]
    size = min(size, len(known) * 4 // 5)
    return known[:size], known[size:], [row for row in rows if row.category[:2] in left_out]


def hidden(rows, size, chance):
    """Compares with the ranker alone, at the threshold that accepts as many known listings."""
    taught, known, unseen = split_by_node(rows, size, chance)
    model = fit(taught)
    figures = promise(model, known) | {"passed": answers(model, unseen)[1].mean()}
    alone = replace(model, stack=replace(model.stack, novelty=None))
    threshold = np.quantile(answers(alone, known)[0], 1 - figures["coverage"])
    return figures | {"passed_by_ranker_alone": (answers(alone, unseen)[0] >= threshold).mean()}


def variants(rows, size, chance):
    """A shop made of real products, each in some invented colours and sizes, with no group id."""

    def variants_of(row):
        colours, sizes = chance.sample(COLOURS, chance.randint(2, 4)), SIZES[chance.randrange(3) :]
        titles = [f"{row.title} {colour} {size}" for colour in colours for size in sizes]
        return [replace(row, id=f"{row.id} {at}", title=title) for at, title in enumerate(titles)]

    def new_colour(row):
        return Label(
            row.id, f"{row.title} Ochre Small", row.description, row.brand, category=row.category
        )

    # A shop has a few dozen categories, and one row here stands for each product.
    products = [rows[at] for at in np.unique(find_families(rows))]
    paths = [row.category for row in products]
    sold = sorted(sorted(set(paths)), key=paths.count)[-30:]
    products = [row for row in chance.sample(products, len(products)) if row.category in sold]
    model = fit([variant for row in products[:size] for variant in variants_of(row)])
    new = promise(model, [variant for row in products[size:] for variant in variants_of(row)])
    known = promise(model, list(map(new_colour, products[:size])))
    return new | {f"variant_{name}": figure for name, figure in known.items()}


# Each trial, with its numbers of training rows (or products) and how often each is repeated.
TRIALS = {
    "draws": (draw, [200, 1_000, 5_000], 10),
    "hidden": (hidden, [5_000], 2),
    "variants": (variants, [150, 600], 2),
}


def summarise(results):
    groups = defaultdict(list)
    for (trial, size, name, _), figures in results:
        groups[trial, size, name].append(figures)
    for key, runs in sorted(groups.items()):
        kept = sum(run["precision"] is None or run["precision"] >= PASS_MARK for run in runs)
        empty = sum(run["precision"] is None for run in runs)
        shares = {
            measure: [run[measure] for run in runs if run[measure] is not None]
            for measure in runs[0]
            if not measure.endswith("rows")
        }
        means = (f"{measure} {np.mean(found):.1%}" for measure, found in shares.items() if found)
        print(*key, f"kept in {kept} of {len(runs)} ({empty} accept nothing);", ", ".join(means))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("results", type=Path)
    parser.add_argument("--trials", nargs="+", default=list(TRIALS), choices=TRIALS)
    parser.add_argument("--sets", nargs="+", default=SMALL_SETS)
    parser.add_argument("--sizes", nargs="+", type=int)
    parser.add_argument("--seeds", nargs="+", type=int)
    arguments = parser.parse_args()
    arguments.results.touch()
    results = list(map(json.loads, arguments.results.read_text().splitlines()))

    for name in arguments.sets:
        rows = read_labels(arguments.data, name, "train")
        for trial in arguments.trials:
            run, sizes, repeats = TRIALS[trial]
            for size in arguments.sizes or sizes:
                for seed in arguments.seeds or range(repeats):
                    if all(done != [trial, size, name, seed] for done, _ in results):
                        figures = run(rows, size, random.Random(f"{trial} {size} {seed}"))
                        results.append([[trial, size, name, seed], figures])
                        with arguments.results.open("a") as file:
                            print(json.dumps(results[-1]), file=file)
    summarise(results)


if __name__ == "__main__":
    main()
