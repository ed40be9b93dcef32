import csv
import json
import re
from pathlib import Path

import pytest

import listing_tagger
from listing_tagger import Listing, Tagger, UserError
from listing_tagger.events import CategoryEvent
from listing_tagger.lifecycle.label_rules import LabelRules, Move, OfficialCategory
from listing_tagger.serving.live_model import LiveModel
from listing_tagger.serving.rules import Categories
from listing_tagger.streams.broker import free_ports
from listing_tagger.streams.monitoring.settings import MetricsSettings
from listing_tagger.streams.worker.service import Service
from tests.http.conftest import serving
from tests.monitoring.support import scrape
from tests.support.streams import (
    await_records,
    cli_args,
    events,
    fresh_settings,
    in_background,
    listing,
    produce,
    wait_until,
)

VAPES = '[[rule]]\nname = "vapes"\nwords = "vape"\npath = "Restricted"\n'
MOUSE = "Wireless Optical Mouse"


@pytest.fixture
def file(tmp_path):
    (tmp_path / "rules.toml").write_text(VAPES)
    return tmp_path / "rules.toml"


@pytest.fixture
def ruled(sample_store, file):
    def tag(rules, *listings):
        file.write_text(rules, "utf-8")
        return [result.category for result in Tagger.load(sample_store, rules=file).tag(listings)]

    return tag


@pytest.mark.parametrize(
    ("condition", "matching", "other"),
    [
        ('words = "vape"', {"title": "Cherry VAPE-pen"}, {"title": "Vapes and vapour"}),
        ('words = "vape"', {"description": "<b>vape</b>"}, {"description": "<vape>"}),
        ('words = "vape"\nfields = ["title"]', {"title": "vape"}, {"description": "vape"}),
        ('words = ["x", "e cigarette"]', {"title": "E-Cigarette"}, {"title": "cigarette e"}),
        ('words = "电子烟"', {"title": "新款电子烟套装"}, {"title": "电子书"}),
        ('words = "vape"\nunless_words = "case"', {"title": "vape"}, {"title": "vape case"}),
        ('brand = "Hot Wheels"', {"brand": " hot-wheels"}, {"brand": "Hot Wheels Pro"}),
        ('seller_category = "A / B"', {"seller_category": "a>b"}, {"title": "A / B"}),
        ("min_price = 10\nmax_price = 20", {"price": 20}, {"price": 20.01}),
        ("max_price = 20", {"price": 0}, {}),
        ('min_price = 1\ncurrency = "eur"', {"price": 2, "currency": "EUR"}, {"price": 2}),
        ('predicted = "electronics"', {}, {"title": "Kids Puzzle"}),
        ('words = "vape"\nbrand = "Z"', {"title": "vape", "brand": "Z"}, {"title": "vape vape"}),
    ],
)
def test_each_condition_takes_its_listings_and_no_others(ruled, tagger, condition, matching, other):
    listings = [{"id": "1", "title": MOUSE} | fields for fields in (other, matching, other)]
    first, taken, last = ruled(f'[[rule]]\nname = "r"\npath = "A > B"\n{condition}', *listings)
    assert first == last == tagger.tag(listings)[0].category
    assert (taken.path, taken.decided_by, taken.rule) == (("A", "B"), "rule", "r")
    assert (taken.accepted_path, taken.needs_review) == (taken.path, False)


def test_a_phrase_does_not_run_into_the_next_listing(ruled):
    rules = VAPES.replace('"vape"', '"vape pen"')
    assert [e.rule for e in ruled(rules, {"title": "vape"}, {"title": "pen"})] == [None, None]


def test_the_first_path_wins_and_any_rule_forces_a_review(ruled, tagger):
    later = VAPES.replace("vapes", "later").replace("Restricted", "Other")
    rules = VAPES + later + '[[rule]]\nname = "watched"\nbrand = "Z"\nreview = true'
    listings = {"title": "vape", "brand": "Z"}, {"title": MOUSE, "brand": "Z"}
    both, reviewed = ruled(rules, *listings)
    assert (both.path, both.rule, both.needs_review) == (("Restricted",), "vapes", True)
    assert (reviewed.decided_by, reviewed.rule, reviewed.needs_review) == (None, "watched", True)
    assert reviewed.accepted_path == ()
    assert reviewed.candidates == tagger.tag(listings)[1].category.candidates


def test_a_path_may_be_an_id_an_old_name_or_in_another_case():
    lamps = ("Home", "Lamps")
    rules = LabelRules([OfficialCategory(lamps, "7")], [Move(("Lights",), lamps)])
    categories = Categories(rules.taxonomy_of([lamps]), rules)
    assert {categories.resolve(path) for path in (("7",), ("Lights",), ("HOME", "lamps"))} == {
        lamps
    }
    event = categories.decided(CategoryEvent("1", (), 0, (), True, [], "v"), lamps, "person", tuple)
    assert event.category_id == "7"


@pytest.mark.parametrize(
    ("rules", "cause"),
    [
        ("[[rule", "valid rules"),
        (VAPES.replace("words", "word"), "unknown field `word`"),
        (VAPES.replace('path = "Restricted"', ""), "does nothing"),
        (VAPES.replace('words = "vape"', ""), "no condition"),
        (VAPES.replace('"vape"', '["vape", "*"]'), "no word"),
        (VAPES * 2, "a name of its own"),
    ],
)
def test_a_broken_file_names_its_fault(ruled, rules, cause):
    with pytest.raises(UserError, match=cause):
        ruled(rules)


def test_the_example_in_the_docs_is_valid(ruled):
    page = (Path(__file__).parents[2] / "docs" / "rules.md").read_text("utf-8")
    example = re.search(r"```toml\n(.*?)```", page, re.DOTALL)[1]
    assert ruled(example, {"title": "Watch", "brand": "ROLEX"})[0].rule == "often faked"


def test_files_tables_and_http_give_the_same_decision(cli, sample_store, file, tmp_path):
    (tmp_path / "rows.csv").write_text(f"id,title\n1,Cherry vape\n2,{MOUSE}\n")
    tag = "tag", tmp_path / "rows.csv", "--models", sample_store, "--rules", file
    lines = list(map(json.loads, cli(*tag).out.splitlines()))
    assert lines[0]["category"]["rule"] == "vapes"
    assert lines[1]["category"].keys().isdisjoint({"rule", "decided_by"})
    table = csv.DictReader(cli(*tag, "--output-format", "csv").out.splitlines())
    assert [row["tagged_rule"] for row in table] == ["vapes", ""]
    with serving(sample_store, rules=file) as client:
        assert client.post("/v1/tag", json={"id": 1, "title": "Cherry vape"}).json() == lines[0]


def test_a_changed_file_takes_effect_and_a_broken_one_is_refused(sample_store, file, monkeypatch):
    monkeypatch.setattr("listing_tagger.serving.live_model.RULES_POLL_SECONDS", 0.02)
    with LiveModel(sample_store, rules=file) as live:

        def path():
            return live.tagger.tag([Listing("1", "vape")])[0].category.path

        file.write_text("[[rule")
        wait_until(lambda: live.rules_refused)
        assert path() == ("Restricted",)
        file.write_text(VAPES.replace("Restricted", "Adults"))
        wait_until(lambda: path() == ("Adults",) and not live.rules_refused)


def test_evaluate_shows_each_rules_hits_and_precision(sample_store, sample_labels, file):
    mice = ("Electronics", "Computers", "Mice")
    file.write_text(
        VAPES + '[[rule]]\nname = "wireless"\nwords = "wireless"\nfields = ["title"]\n'
        f"path = {json.dumps(mice)}"
    )
    hits = [row for row in sample_labels if re.search(r"\bwireless\b", row.title, re.IGNORECASE)]
    scores = listing_tagger.evaluate(sample_labels, sample_store, rules=file)
    vapes, wireless = scores.rules
    assert (vapes.hits, vapes.precision) == (0, None)
    assert wireless.hits == len(hits)
    assert wireless.precision == pytest.approx(sum(r.category == mice for r in hits) / len(hits))
    assert 0 < wireless.precision < wireless.model_accuracy
    assert "wireless" in str(scores) and "wireless" in scores.to_html().split('id="rules"')[1]


def test_workers_and_replays_apply_rules_and_keep_them_out_of_drift(
    broker, sample_store, file, cli
):
    kafka, [port] = fresh_settings(broker), free_ports(1)
    produce(kafka, [listing(number, "Cherry vape") for number in range(1_100)])
    service = Service(kafka, sample_store, metrics=MetricsSettings(metrics_port=port), rules=file)
    with in_background(service.run):
        await_records(kafka, kafka.category_topic, 1_100)
        file.write_text("[[rule")
        wait_until(lambda: scrape(port)["rules_file_refused"])
        metrics = scrape(port)
    assert metrics["listings_total"] == 1_100
    assert metrics["reviews_total"] == metrics["drift_windows_total"] == 0

    file.write_text(VAPES)
    cli("replay", "--models", sample_store, "--rules", file, *cli_args(kafka))
    tags = events(await_records(kafka, kafka.category_topic, 2_200))
    assert {(tag["path"][0], tag["decided_by"]) for tag in tags} == {("Restricted", "rule")}
