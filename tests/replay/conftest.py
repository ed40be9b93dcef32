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
