import json
import logging
import pickle

import pytest

from listing_tagger import logs

HOSTILE = "Kettle\n2026-01-01 00:00:00 ERROR forged \x1b[2J\r"
logger = logging.getLogger("listing_tagger.test")


@pytest.fixture(autouse=True)
def _restore_logging(monkeypatch):
    monkeypatch.setattr(logging.root, "handlers", [])
    yield
    logs.configure()


def test_each_json_entry_is_one_line_on_standard_error(capsys):
    logs.configure("json")
    logger.error("Refused %s", HOSTILE + "\ud800", exc_info=ValueError("why"))
    out, err = capsys.readouterr()
    [entry] = map(json.loads, err.splitlines())
    assert not out
    assert (entry["level"], entry["message"]) == ("error", f"Refused {HOSTILE}\ud800")
    assert "ValueError: why" in entry["exception"]


def test_quoted_text_cannot_forge_an_entry_or_drive_the_terminal(capsys):
    logs.configure("text")
    logger.info("Refused %s", HOSTILE)
    first, second = capsys.readouterr().err.splitlines()
    assert first.endswith("INFO Refused Kettle")
    assert second == r"    2026-01-01 00:00:00 ERROR forged \x1b[2J\r"


def test_libraries_stay_quiet_at_the_debug_level(capsys):
    logs.configure(level="debug")
    logging.getLogger("botocore").debug("a signed request")
    logger.debug("ours")
    assert capsys.readouterr().err.split()[2:] == ["DEBUG", "ours"]


def test_a_child_process_can_be_handed_the_same_settings(capsys):
    logs.configure("json", "debug")
    handed = pickle.dumps(logs.for_child_process())
    logs.configure()
    pickle.loads(handed)()
    logger.debug("in the child")
    assert json.loads(capsys.readouterr().err)["message"] == "in the child"
