"""What each member of `fast`, and its ranker, add to top-1 accuracy on the dev parts.

python -m benchmarks.category_ablation DATA_DIR
"""

import sys
from pathlib import Path

import numpy as np

from benchmarks.category import SMALL_SETS, read_labels
from listing_tagger.featurizers.batch import Batch
from listing_tagger.lifecycle.recipe import load_recipe
from listing_tagger.models.category.ranker import listing_context
from listing_tagger.models.category.ranker_training import fit_ranker
from listing_tagger.models.category.shortlist import Shortlist
from listing_tagger.models.category.training import cross_fit_first_layer, word_vectors
from listing_tagger.models.category.training_data import TrainingData
from listing_tagger.models.families import find_families
from listing_tagger.models.stacking import assign_folds
from listing_tagger.models.taxonomy import Taxonomy


def ablate(data, name):
    """Every row ranks the same shortlists, which the path-wise member proposes."""
    whole = load_recipe("fast")
    recipe, size = whole.category, whole.category.ranker.candidates
    batch, dev = (Batch(read_labels(data, name, part)) for part in ("train", "dev"))
    paths = sorted({row.category for row in batch.listings})
    taxonomy = Taxonomy(paths, [None] * len(paths))
    true, dev_true = (taxonomy.numbers([row.category for row in b.listings]) for b in (batch, dev))
    families = find_families(batch.listings)
    folds = assign_folds(batch.titles, whole.folds)[families]
    rows = TrainingData.of(batch, true, folds, families, taxonomy, 0)
    words = word_vectors(batch, recipe, 0)
    members, (_, held_out, context) = cross_fit_first_layer(rows, size, words, recipe)
    shortlist = members.score(dev, Shortlist.blank(len(dev), size))
    dev_context = listing_context(dev, shortlist.unknown_word_rate)
    owners = np.array(members.score_names)

    def top_1(scores):
        best = np.take_along_axis(shortlist.paths, scores.argmax(axis=1)[:, None], axis=1)[:, 0]
        return 100 * np.mean((best == dev_true) & shortlist.recognised)

    def ranked(kept):
        is_true = held_out.paths == rows.paths[:, None]
        scores = held_out.scores[:, :, kept]
        ranker = fit_ranker(scores, context, is_true, rows.weights, recipe.ranker, 0)
        return top_1(ranker.probabilities(shortlist.scores[:, :, kept].copy(), dev_context))

    stack = ranked(owners != "")
    cells = {"the stack": f"{stack:.1f}"}
    for member in recipe.first_layer.members:
        scores = shortlist.scores[:, :, owners == member].sum(axis=2)
        loss = stack - ranked(owners != member)
        # A member whose fields the catalogue lacks scores every path zero.
        cells[member] = f"{top_1(scores):.1f} ({loss:+.1f})" if scores.any() else "—"
    return cells


def main():
    columns = [ablate(Path(sys.argv[1]), name) for name in SMALL_SETS]
    print("| Alone (what the stack loses without it) |", " | ".join(SMALL_SETS), "|")
    print("|---" * (1 + len(SMALL_SETS)) + "|")
    for row in columns[0]:
        print(f"| {row} |", " | ".join(column[row] for column in columns), "|")


if __name__ == "__main__":
    main()
