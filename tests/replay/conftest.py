from functools import partial

import pytest

from listing_tagger.cli.app import main
from tests.support.streams import cli_args, fresh_settings


@pytest.fixture
def kafka(broker):
    return fresh_settings(broker)


@pytest.fixture
def cli(kafka, capsys):
    """Runs a command on this test's topics, and gives what it printed, or its refusal."""

    def run(*arguments, refused=False):
        arguments = [*map(str, arguments), *cli_args(kafka)]
        if not refused:
            main(arguments)
            return capsys.readouterr().out
        with pytest.raises(SystemExit):
            main(arguments)
        return capsys.readouterr().err

    return run


@pytest.fixture
def replay(cli, models_dir):
    """Runs the job named `job`. A replay writes a pin to its store, so that is a copy."""
    return partial(cli, "replay", "--models", models_dir, "--job", "job")
