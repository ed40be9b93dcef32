"""A version trained once, with a second taxonomy, twin ids and columns of its own."""

import csv
import io
import json
import shutil

import msgspec
import pyarrow as pa
import pytest

import listing_tagger
from listing_tagger import Label, Listing, UserError
from listing_tagger.catalogues.rule_files import read_label_rules
from listing_tagger.lifecycle.store import ModelStore
from listing_tagger.streams.broker import free_ports
from listing_tagger.streams.monitoring.settings import MetricsSettings
from listing_tagger.streams.worker.service import Service
from tests.catalogues.forms import delimited
from tests.retraining.support import Topic
from tests.support import streams

OWN = """1 - Sport > Hosen
2 - Sport > Hosen
3 - Haus > Lampen
4 - Garten
"""
SECOND = """10 - Apparel
11 - Apparel > Activewear
20 - Home > Lighting > Lamps
21 - Home > Lighting > Night Lights
30 - Home > Kitchen > Kettles
"""
PRODUCTS = {"Laufhose lang": 1, "Wandershorts kurz": 2, "Tischlampe": 3, "Spaten": 4}
COLOURS = ["rot", "blau", "grün", "grau", "weiß", "schwarz"]
LISTINGS = [Listing(str(number), f"{title} gelb") for title, number in PRODUCTS.items()]


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shop")
    rows = [[f"{n}{c}", f"{title} {c}", "alt", n] for title, n in PRODUCTS.items() for c in COLOURS]
    (folder / "shop.csv").write_bytes(delimited([["sku", "naam", "category", "groep"], *rows]))
    (folder / "own.txt").write_text(OWN)
    (folder / "second.txt").write_text(SECOND)
    (folder / "links.csv").write_text("Sport,11\nHaus,Home > Lighting > Lamps\n")
    listing_tagger.train(
        folder / "shop.csv",
        folder / "models",
        taxonomy=folder / "own.txt",
        second_taxonomy=folder / "second.txt",
        second_mapping=folder / "links.csv",
        columns={"title": "naam", "category": "4"},
    )
    return folder


@pytest.fixture(scope="module")
def mapped_tagger(shop):
    return listing_tagger.Tagger.load(shop / "models")


def check(events):
    assert [(e.get("mapped_path"), e.get("mapped_category_id")) for e in events] == [
        (["Apparel", "Activewear"], "11"),
        (["Apparel", "Activewear"], "11"),
        (["Home", "Lighting", "Lamps"], "20"),
        (None, None),
    ]
    assert "mapped_path" not in events[-1]


def test_python_and_the_workers_json_carry_the_second_category(mapped_tagger):
    events = [json.loads(event) for event in mapped_tagger.tag_as_json(LISTINGS).category]
    check(events)
    results = mapped_tagger.tag(LISTINGS)
    assert json.loads(msgspec.json.encode([result.category for result in results])) == events


def test_ids_that_share_a_path_are_told_apart(mapped_tagger):
    first, second, *_ = (result.category for result in mapped_tagger.tag(LISTINGS))
    assert (first.category_id, second.category_id) == ("1", "2")
    assert first.path == second.path == ("Sport", "Hosen")
    assert b"[id" not in msgspec.json.encode([first, second])


def test_tables_gain_its_columns_and_are_read_by_the_remembered_names(cli, shop, mapped_tagger):
    written = cli("tag", shop / "shop.csv", "--models", shop / "models", "--output-format", "csv")
    row = next(csv.DictReader(io.StringIO(written.out)))
    assert (row["tagged_mapped_category"], row["tagged_mapped_category_id"]) == (
        "Apparel > Activewear",
        "11",
    )
    for title in ("naam", "title"):
        tagged = mapped_tagger.tag_frame(pa.table({title: ["Tischlampe gelb", "Spaten", None]}))
        assert tagged["tagged_mapped_category_id"].to_pylist() == ["20", None, None]


def test_evaluate_reads_the_columns_that_train_was_given(shop, save):
    reordered = save("groep,x,naam,category\n3,,Tischlampe gelb,alt\n4,,Spaten gelb,alt\n")
    for labels in (reordered, save("title,category\nSpaten gelb,4\n", "plain.csv")):
        assert listing_tagger.evaluate(labels, shop / "models").category.top_1 == 1


def test_a_retrained_version_keeps_it_and_the_columns(shop, tmp_path):
    store = ModelStore(shutil.copytree(shop / "models", tmp_path / "models"))
    labels = [Label(f"new{n}", f"{title} lila", category=n) for title, n in PRODUCTS.items()]
    version = Topic(store).retrain(labels).candidate_version
    retrained = listing_tagger.Tagger.load(store.location, version)
    check([json.loads(event) for event in retrained.tag_as_json(LISTINGS).category])
    assert store.load_label_rules(version).reading == {"column": ["title=naam", "category=groep"]}


def test_a_worker_publishes_it(shop, broker):
    kafka = streams.fresh_settings(broker)
    streams.produce(kafka, [streams.listing(listing.id, listing.title) for listing in LISTINGS])
    with streams.in_background(
        Service(kafka, shop / "models", metrics=MetricsSettings(metrics_port=free_ports(1)[0])).run
    ):
        records = streams.await_records(kafka, kafka.category_topic, len(LISTINGS))
    check(sorted(streams.events(records), key=lambda event: event["id"]))


def test_without_it_events_and_tables_are_as_they_were(tagger):
    assert b"mapped" not in tagger.tag_as_json(LISTINGS).category[0]
    assert tagger.tag_frame(pa.table({"title": ["Mug"]})).column_names[-1] == "tagged_error"


def test_shopifys_own_mapping_file_is_read(save, caplog):
    pairs = "# A note\n\n→ Sport\n⇒ Apparel\n\n→ Sport > Hosen\n⇒ Apparel > Gone\n"
    rules = read_label_rules(None, None, save(SECOND, "second.txt"), save(pairs, "pairs.txt"))
    assert rules.mapped(("Sport", "Hosen")).id == "10"
    assert "1 rows are left out" in caplog.text


@pytest.mark.parametrize(
    ("second", "links", "message"),
    [
        (SECOND, None, "needs --second-mapping"),
        (None, "Sport,11", "ids such as 11. Give --second-taxonomy"),
        (SECOND, "Apparel,Sport", "No row of .* leads to a category"),
    ],
)
def test_a_second_mapping_that_cannot_work_is_refused(save, second, links, message):
    with pytest.raises(UserError, match=message):
        read_label_rules(None, None, second and save(second, "a.txt"), links and save(links))


def test_a_draft_goes_by_names_parents_and_examples_and_can_be_trained_with(cli, save, tmp_path):
    rows = [
        ["Brass lamp", "Lighting > Lamp"],
        ["Arc light", "Lighting > Lamp > Statement pieces"],
        ["Steel kettle", "Brewing"],
        ["=Glass kettle", "Brewing"],
        ["Voucher", "Xyzzy"],
    ]
    second, output = save(SECOND, "second.txt"), tmp_path / "draft.csv"
    catalogue = save(delimited([["title", "category"], *rows]))
    cli("draft-mapping", catalogue, "--second-taxonomy", second, "--output", output)
    rules = read_label_rules(None, None, second, output)
    found = [rules.mapped(tuple(category.split(" > "))) for _, category in rows]
    assert [other and other.id for other in found] == ["20", "20", "30", "30", None]
    assert "Steel kettle | =Glass kettle" in output.read_text()


def test_a_draft_needs_no_listings(cli, save):
    own = save("Apparel > Activewear > Leggings", "own.txt")
    drafted = cli("draft-mapping", "--taxonomy", own, "--second-taxonomy", save(SECOND, "b.txt"))
    assert "Apparel > Activewear > Leggings,Apparel > Activewear,parent's" in drafted.out
