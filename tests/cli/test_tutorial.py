import json
import os
import re
import shlex
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

from listing_tagger.lifecycle.store import ModelStore
from tests.support.streams import await_records, cli_args, command, events, fresh_settings

TUTORIAL = Path(__file__).parents[2] / "docs" / "tutorial.md"


def test_the_tutorials_commands_do_what_it_says(broker, tmp_path):
    kafka = fresh_settings(broker)
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    for option in cli_args(kafka):
        name, _, value = option.removeprefix("--").partition("=")
        environment[f"LISTING_TAGGER_{name.upper().replace('-', '_')}"] = value
    terminal = {"cwd": tmp_path, "env": environment}

    printed = ""
    with ExitStack() as services:
        for block in re.findall(r"```sh\n(.*?)```", TUTORIAL.read_text("utf-8"), re.DOTALL):
            _, name, *options = shlex.split(block)
            if name == "broker":
                continue  # The tests' own broker stands in, on a free port.
            if name in ("run", "retrainer"):
                services.enter_context(command(name, *options, **terminal))
                continue
            printed += subprocess.check_output(["sh", "-ec", block], text=True, **terminal)
            if "publish new-listings.csv" in block:
                await_records(kafka, kafka.category_topic, 1_500)
            if "listing-tagger retrain\n" in block:
                [decision] = await_records(kafka, kafka.models_topic, 1)
                assert json.loads(decision.value)["outcome"] == "promoted", decision.value
        tags = events(await_records(kafka, kafka.category_topic, 3_000))

    first, second = (manifest.version for manifest in ModelStore(tmp_path / "models").manifests())
    assert re.search("Category +Electronics > Computers > Mice", printed)
    assert re.search("Category +Home > Kitchen > Kettles", printed)
    assert sorted(tag["model_version"] for tag in tags) == [first] * 1_500 + [second] * 1_500
    assert set({tag["id"]: tag["model_version"] for tag in tags}.values()) == {second}
    assert (tmp_path / "report.html").exists()
    assert (tmp_path / "tagged.csv").exists()
