from collections import Counter

from msgspec.structs import replace

from listing_tagger import Listing, Tagger
from listing_tagger.catalogues.sample import sample_labels
from listing_tagger.lifecycle.recipe import load_recipe
from listing_tagger.lifecycle.store import ModelStore
from listing_tagger.lifecycle.training import train
from listing_tagger.streams.kafka.clients import connect
from listing_tagger.streams.kafka.publish import publish
from listing_tagger.streams.replay.comparison import Comparison


def test_a_dry_run_reports_the_moves_and_writes_nothing(kafka, models_dir, tagger, cli):
    listings = sample_labels(200, seed=5)
    publish(kafka, kafka.listings_topic, listings)
    dry_run = ["replay", "--models", models_dir, "--dry-run"]
    assert "--against" in cli(*dry_run, refused=True)
    rows = [row for row in sample_labels(300) if row.category and row.category[0] != "Toys"]
    store = ModelStore(models_dir)
    store.promote(version := store.save(train(rows, load_recipe("fast"))))

    report = cli(*dry_run).splitlines()

    pairs = zip(tagger.tag(listings), Tagger.load(models_dir).tag(listings), strict=True)
    paths = [[" > ".join(result.category.path) for result in pair] for pair in pairs]
    moves = Counter((old, new) for old, new in paths if old != new)
    assert report[0] == f"From version {tagger.version} to {version}, on 200 listings"
    assert report[1] == f"Category changed: {moves.total()} ({moves.total() / 200:.1%})"
    assert int(report[4].split()[0]) == max(moves.values())
    assert any("Toys > " in line for line in report[4:])
    largest = report[4].split(maxsplit=1)[1].split("  ->  ")
    moved = [row for row, pair in zip(listings, paths, strict=True) if pair == largest]
    assert report[5].strip() in [f"{row.id}: {row.title}" for row in moved]
    ours = {name for name in connect(kafka).list_topics().topics if name.startswith(kafka.group)}
    assert ours == {kafka.listings_topic}


def test_examples_are_few_short_and_cannot_drive_the_terminal(tagger):
    [result] = tagger.tag([Listing(id="1", title="Steel kettle")])
    before, after = (
        replace(result, quality=replace(result.quality, clarity=x)) for x in (0.9, 0.2)
    )
    comparison = Comparison("old", "new")

    for number in range(50):
        comparison.add(Listing(id=str(number), title="\x1b[2J\n" + "x" * 500), before, after)

    examples = comparison.describe()[4:]
    assert len(examples) == 5 and examples[0].startswith("  0: \\x1b[2J\\nxx")
    assert all(len(x) < 130 and x.endswith("(clarity 0.90 -> 0.20)") for x in examples)
