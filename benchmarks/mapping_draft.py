"""How often a mapping drafted from names alone agrees with Shopify's own mapping to Google's.

python -m benchmarks.mapping_draft DATA/taxonomies

The draft's weights were chosen on the odd top-level categories, so the even ones are reported.
"""

import argparse
import random
from pathlib import Path

import numpy as np

from listing_tagger.catalogues.drafting import draft
from listing_tagger.catalogues.rule_files import read_label_rules, read_taxonomy


def load(folder: Path, half: int):
    """Shopify's answer for each category of one half, and Google's paths."""
    google = folder / "google.txt.gz"
    links = read_label_rules(None, None, google, folder / "shopify-to-google.txt.gz").links
    own = [category.path for category in read_taxonomy(folder / "shopify.txt.gz")]
    roots = sorted({path[0] for path in own})[half::2]
    paths = [path for path in own if path[0] in roots]
    answers = {link.own: link.other.path for link in links if link.other}
    answers = {path: answers[path] for path in paths if path in answers}
    return paths, answers, [category.path for category in read_taxonomy(google)]


def agreement(drafted, answers, paths) -> str:
    """With a 95% interval from resampling second-level branches, since siblings err together."""
    branches = {}
    for path in paths:
        branches.setdefault(path[:2], []).append(drafted[path] == answers[path])
    right, rows = np.array([(sum(hits), len(hits)) for hits in branches.values()]).T
    picks = np.random.default_rng(0).integers(len(rows), size=(2_000, len(rows)))
    low, high = np.percentile(right[picks].sum(1) / rows[picks].sum(1), [2.5, 97.5])
    return f"{right.sum() / rows.sum():.1%} ({low:.1%} to {high:.1%})"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    paths, answers, targets = load(parser.parse_args().folder, 1)
    drafts = draft(dict.fromkeys(paths, ()), targets)
    drafted = {row.category: row.target for row in drafts}
    by_name = {target[-1]: target for target in targets}
    shuffled = random.Random(0).sample(list(drafted.values()), len(drafted))
    systems = {
        "The draft": drafted,
        "The nearest ancestor whose name Google has": {
            path: next((by_name[name] for name in reversed(path) if name in by_name), ())
            for path in paths
        },
        "The draft, shuffled": dict(zip(drafted, shuffled, strict=True)),
    }
    differing = [path for path in answers if path[-1] != answers[path][-1]]
    ancestors = {path: [answers.get(path[:n]) for n in range(len(path))] for path in differing}
    groups = {
        "All": list(answers),
        "Names differ": differing,
        "and not an ancestor's target": [p for p in differing if answers[p] not in ancestors[p]],
    }
    print(f"| | {' | '.join(f'{name} ({len(group):,})' for name, group in groups.items())} |")
    print("|---" * (len(groups) + 1) + "|")
    for name, guesses in systems.items():
        scores = (agreement(guesses, answers, group) for group in groups.values())
        print(f"| {name} | {' | '.join(scores)} |")
    shown = {row.category: [row.target, *row.alternatives] for row in drafts}
    among = np.mean([answers[path] in shown[path] for path in differing])
    print(f"\nWhere names differ, the answer is the draft or an alternative in {among:.1%}.")


if __name__ == "__main__":
    main()
