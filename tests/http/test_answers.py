import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest

from listing_tagger.catalogues.sample import sample_labels
from listing_tagger.events import path_text
from listing_tagger.lifecycle.store import ModelStore
from listing_tagger.serving.tagger import Tagger
from tests.support.streams import wait_until

LISTINGS = msgspec.to_builtins(sample_labels(150, seed=11))
MOUSE = {"title": "Wireless Optical Mouse"}


def test_answers_equal_those_of_tag_alone_in_lists_and_at_once(api, cli, sample_store, tmp_path):
    (tmp_path / "rows.jsonl").write_bytes(msgspec.json.Encoder().encode_lines(LISTINGS))
    lines = cli("tag", tmp_path / "rows.jsonl", "--models", sample_store).out.splitlines()
    expected = list(map(json.loads, lines))

    def ask(body):
        return api.post("/v1/tag", json=body).json()

    assert list(map(ask, LISTINGS[:20])) == expected[:20]
    assert ask(LISTINGS[:5]) == expected[:5]
    assert ask(LISTINGS * 20) == expected * 20
    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(ask, LISTINGS)) == expected


def test_a_listing_without_an_id_gets_the_one_that_a_file_gives_it(
    api, cli, sample_store, tmp_path
):
    (tmp_path / "row.json").write_text(json.dumps(MOUSE | {"price": "12,50"}))
    line = cli("tag", tmp_path / "row.json", "--models", sample_store).out
    assert api.post("/v1/tag", json=MOUSE | {"price": "12,50"}).json() == json.loads(line)


def test_a_half_typed_title_is_answered(api):
    def category(title):
        return api.post("/v1/tag", json={"title": title}).json()["category"]

    assert category("Wireless Headph")["path"] == category("Wireless Headphones")["path"]
    assert category("")["needs_review"] and category("")["path"] == []


def test_a_bad_listing_keeps_its_place_in_a_list(api):
    first, second, third, fourth = api.post(
        "/v1/tag", json=[{"id": 7}, MOUSE, 3, {"id": []}]
    ).json()
    assert first["id"] == "7" and "title" in first["error"]
    assert second["category"]["path"]
    assert third.keys() == fourth.keys() == {"id", "error"}
    assert api.post("/v1/tag", json=[]).json() == []


@pytest.mark.parametrize(
    ("body", "status", "field", "remedy"),
    [
        ("", 400, None, "Send JSON"),
        ("[" * 100_000, 400, None, "64 levels"),
        ('"mouse"', 422, None, "JSON object"),
        ("{}", 422, "title", "Give title as text"),
        (json.dumps({"title": "x" * 5_001}), 422, "title", "5,000"),
        ('{"title": "\\ud800"}', 422, "title", "surrogate"),
        ('{"title": "Mug", "id": {}}', 422, "id", "leave it out"),
        (json.dumps([MOUSE] * 5_001), 422, None, "at most 5,000"),
    ],
    ids=range(8),
)
def test_errors_name_the_field_and_the_remedy(api, body, status, field, remedy):
    response = api.post("/v1/tag", content=body)
    assert (response.status_code, response.json().get("field")) == (status, field)
    assert remedy in response.json()["error"]


def test_a_wrong_path_or_method_is_json_too(api):
    assert "openapi.json" in api.get("/v2/tag").json()["error"]
    wrong = api.get("/v1/tag")
    assert (wrong.status_code, wrong.headers["allow"]) == (405, "POST")


def test_one_listings_failure_spares_those_in_its_batch(api, monkeypatch):
    usual = Tagger.encoded_results

    def fragile(self, listings):
        return 1 / all(listing.title != "poison" for listing in listings) and usual(self, listings)

    monkeypatch.setattr(Tagger, "encoded_results", fragile)
    titles = ["poison" if number % 8 == 0 else "Mug" for number in range(64)]

    def status(title):
        headers = {"Connection": "close"}
        return api.post("/v1/tag", json={"title": title}, headers=headers).status_code

    with ThreadPoolExecutor(16) as pool:
        assert list(pool.map(status, titles)) == [200 if t == "Mug" else 500 for t in titles]


def test_the_taxonomy_and_the_version(api, sample_labels, sample_store):
    version = ModelStore(sample_store).require_live()
    whole = api.get("/v1/taxonomy").json()
    assert {tuple(c["path"]) for c in whole["categories"]} == {r.category for r in sample_labels}
    assert whole["model_version"] == api.get("/v1/version").json()["model_version"] == version
    [found] = api.get("/v1/taxonomy", params={"q": "headph", "limit": 1}).json()["categories"]
    assert found["path"][-1] == "Headphones"
    assert api.get("/v1/taxonomy", params={"limit": 0}).json()["field"] == "limit"


def test_an_explanation_is_of_the_whole_listing(api, sample_labels):
    descriptions = (row.description for row in sample_labels if row.category[-1] == "Headphones")
    listing = {"title": "Black Headphones", "description": next(filter(None, descriptions))}
    other = next(row.category for row in sample_labels if row.category[0] == "Toys")
    told = api.post(
        "/v1/explain", json=listing, params={"why_not": path_text(other).lower()}
    ).json()
    assert told["category"] == api.post("/v1/tag", json=listing).json()["category"]
    assert told["words"][0]["word"] == told["why_not"]["words_against"][0]["word"] == "headphones"
    assert told["why_not"]["training_listings"] == sum(r.category == other for r in sample_labels)


def test_training_rows_are_not_shown_unless_asked_for(serve, sample_store):
    client = serve(sample_store)
    refused = client.post("/v1/explain", json=MOUSE)
    assert refused.status_code == 403 and "--explain" in refused.json()["error"]
    assert "/v1/explain" not in client.get("/openapi.json").json()["paths"]


def test_advice_needs_no_model(serve, cli):
    title = "Mug Mug with Lid"
    client = serve(None)
    answer = client.post("/v1/tag", json={"title": title}).json()
    assert answer["category"] is None and client.get("/readyz").status_code == 200
    assert answer["quality"]["suggested_title"] == "Mug with Lid"
    assert "Mug with Lid" in cli("tag", "--title", title).out.split("Suggestion")[1]


def test_a_first_version_and_a_swap_drop_no_request(serve, trained, tmp_path):
    store = ModelStore(tmp_path)
    client = serve(tmp_path)
    assert "no model yet" in client.get("/readyz").text

    def serves(version):
        answer = client.post("/v1/tag", json=MOUSE).raise_for_status().json()
        return answer["quality"]["model_version"] == version

    with ThreadPoolExecutor(4) as pool:
        for _ in range(2):
            version = store.save(trained)
            callers = [pool.submit(wait_until, lambda v=version: serves(v)) for _ in range(4)]
            store.promote(version)
            assert all(caller.result() for caller in callers)
            assert client.get("/v1/taxonomy").json()["model_version"] == version
    wait_until(lambda: client.get("/readyz").status_code == 200)


@pytest.mark.slow
def test_schemathesis_finds_no_fault(serve, sample_store, tmp_path):
    token = "a-token-for-this-test"
    client = serve(sample_store, {"token": token}, explain=True)
    command = [sys.executable, "-c", "from schemathesis.cli import schemathesis; schemathesis()"]
    options = ["--checks=all", "--seed=1", "--max-examples=40", f"-HAuthorization: Bearer {token}"]
    url = str(client.base_url.join("/openapi.json"))
    done = subprocess.run([*command, "run", url, *options], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0, done.stdout.decode() + done.stderr.decode()
