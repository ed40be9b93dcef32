"""The report, in a real browser."""

import json

import pytest
from msgspec.structs import replace

from listing_tagger.catalogues.reader import read_labels
from listing_tagger.catalogues.sample import sample_labels
from listing_tagger.lifecycle.evaluation.evaluation import Evaluation, evaluate
from listing_tagger.lifecycle.evaluation.mistakes import PathScore
from listing_tagger.lifecycle.scored_version import ScoredVersion
from listing_tagger.web.report.page import render_page
from tests.support.streams import wait_until

MARKUP = '=1+1 </script><img src="x"><b id="made">{{ 7 * 7 }}'


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report. Whatever the test does in it must log no error and request nothing."""
    page = tmp_path / "report.html"

    def open_page(evaluation):
        page.write_text(render_page(evaluation, MARKUP), "utf-8")
        browser.get(page.as_uri())
        return lambda selector: browser.find_elements("css selector", selector)

    browser.get_log("performance")
    yield open_page
    assert browser.get_log("browser") == []
    sent = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    urls = {
        event["params"]["request"]["url"]
        for event in sent
        if event["method"] == "Network.requestWillBeSent"
        and event["params"]["documentURL"] == page.as_uri()
    }
    assert urls == {page.as_uri()}


@pytest.fixture(scope="module")
def evaluation(tagger, trained):
    rows = sample_labels(400, seed=7)
    title = f"Dome Tent tent tent {MARKUP}"
    rows[0] = replace(rows[0], id="007", title=title, category="Toys > Soft Toys")
    rows[0] = replace(rows[0], description="Pop-Up 2-Person", brand="Fellrun", price=110)
    rows[1:4] = [replace(rows[0], id=name, category=(MARKUP, MARKUP)) for name in "abc"]
    scored = ScoredVersion(tagger.model, trained.rows, trained.held_out)
    return evaluate(scored, tagger.version, rows, tagger.title_rules)


def test_sellers_text_stays_text(show, evaluation):
    find = show(evaluation)
    assert not find("img, #made")
    for place in ("h1", "#paths", "#suspects", "article"):
        assert any(MARKUP in element.text for element in find(place)), place


def test_a_ticked_suggestion_is_exported_as_a_label(show, browser, evaluation, tmp_path):
    browser.execute_cdp_cmd(
        "Browser.setDownloadBehavior", {"behavior": "allow", "downloadPath": str(tmp_path)}
    )
    find = show(evaluation)
    suspects = list(evaluation.likely_wrong_labels)
    ticked = [(s.row.id, s.field) for s in suspects].index(("007", "category"))
    if ticked >= len(find("#suspects input")):
        find("#more-suspects")[0].click()
    find("#suspects input")[ticked].click()
    find("#export")[0].click()
    wait_until((tmp_path / "corrections.csv").exists)

    labels = list(read_labels(tmp_path / "corrections.csv"))
    corrected = replace(suspects.pop(ticked).row, clarity=None, conciseness=None)
    assert labels.pop(ticked) == replace(corrected, category="Sports > Camping > Tents")
    assert [getattr(label, s.field) for label, s in zip(labels, suspects, strict=True)] == [
        suspect.given for suspect in suspects
    ]


def test_three_thousand_paths_can_be_searched_and_explored(show, evaluation):
    paths = [
        PathScore((f"top {n % 10}", f"middle {n % 300}", f"leaf {n}"), 4, n % 5, None, 0)
        for n in range(3_000)
    ]
    find = show(replace(evaluation, paths=paths))
    find("#search")[0].send_keys("LEAF 2999")
    assert [row.text for row in find("#paths tr")] == ["top 9 > middle 299 > leaf 2999 4 100%"]
    for expected in (10, 30):
        assert len(find(".branch")) == expected
        find(".branch")[0].click()
    leaves = [leaf.size["width"] * leaf.size["height"] for leaf in find(".branch")]
    whole = find("#treemap")[0].size
    assert leaves == pytest.approx([whole["width"] * whole["height"] / 10] * 10, rel=0.02)
    find("#trail button")[0].click()
    assert len(find(".branch")) == 10


def test_a_report_with_nothing_to_score_says_so(show):
    find = show(Evaluation("1", rows=3, rows_in_training=0, titles_in_training=0))
    assert "Nothing could be scored" in find(".caveat")[0].text
