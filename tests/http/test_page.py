"""The page at /, in a real browser."""

import json

import pytest

from tests.support.streams import wait_until


@pytest.fixture
def find(browser):
    browser.get_log("performance")
    browser.get_log("browser")
    return lambda selector: browser.find_element("css selector", selector)


def test_categories_and_advice_follow_the_typing(api, browser, find):
    browser.get(str(api.base_url))
    browser.switch_to.active_element.send_keys("Wireless Headphones Headphones")
    wait_until(lambda: find("#suggested").text == "Wireless Headphones")
    assert "Headphones" in find("#candidates").text
    find("#use").click()
    wait_until(lambda: find("#issues").text == "No issues.")
    assert find("#title").get_property("value") == "Wireless Headphones"

    messages = [json.loads(entry["message"])["message"] for entry in browser.get_log("performance")]
    sent = [m["params"]["request"] for m in messages if m["method"] == "Network.requestWillBeSent"]
    assert all(request["url"].startswith((str(api.base_url), "data:")) for request in sent)
    assert len(sent) > 3 and browser.get_log("browser") == []


def test_a_title_stays_text_and_fits_a_phone(api, browser, find):
    browser.execute_cdp_cmd(
        "Emulation.setDeviceMetricsOverride",
        {"width": 375, "height": 700, "deviceScaleFactor": 1, "mobile": False},
    )
    browser.get(str(api.base_url))
    find("#title").send_keys("Mug Mug <b id=made>" + "x" * 60)
    wait_until(lambda: find("#issues").text)
    assert browser.find_elements("id", "made") == []
    assert browser.execute_script("return document.documentElement.scrollWidth") <= 375
    browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


def test_the_page_asks_for_the_token(serve, sample_store, browser, find):
    browser.get(str(serve(sample_store, {"token": "a-token-for-this-test"}).base_url))
    find("#title").send_keys("Mug")
    wait_until(find("#token").is_displayed)
    find("#token").send_keys("a-token-for-this-test")
    wait_until(find("#answer").is_displayed)
    assert not find("#problem").is_displayed()
