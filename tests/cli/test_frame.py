import json
import subprocess
import sys

import pytest

from listing_tagger.cli.app import COMMANDS

NAMES = [name for names in COMMANDS.values() for name in names]
HEAVY = {"numpy", "numba", "scipy", "sklearn", "lightgbm", "gensim", "pyarrow", "confluent_kafka"}


def imported_by(*arguments):
    script = "import sys; from listing_tagger.cli.app import main; main(); print(*sys.modules)"
    printed = subprocess.check_output([sys.executable, "-c", script, *arguments], text=True)
    return set(printed.splitlines()[-1].split())


@pytest.mark.parametrize("name", NAMES)
def test_each_commands_help_has_an_example(cli, name):
    description = cli(name, "--help").out.split("\n", 1)[1]
    assert f"listing-tagger {name}" in description


def test_help_imports_nothing_heavy():
    modules = imported_by("--help")
    assert {f"listing_tagger.cli.{name.replace('-', '_')}" for name in NAMES} <= modules
    assert not HEAVY & modules


def test_one_title_imports_nothing_that_only_training_needs(sample_store):
    modules = imported_by("tag", "--title", "Mug", "--models", sample_store)
    assert not {"sklearn", "lightgbm", "gensim", "pyarrow", "confluent_kafka"} & modules


def test_a_flag_beats_a_variable_beats_a_table_beats_a_shared_key(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings = tmp_path / "settings.toml"

    def store_used(*flags):
        return cli("tag", "--title", "Mug", "--config", settings, *flags, status=1).err

    settings.write_text('models = "shared"\nbootstrap_servers = "127.0.0.1:1"')
    assert "shared has no live model" in store_used()
    settings.write_text('models = "shared"\n[tag]\nmodels = "table"\n[train]\nmodels = "other"')
    assert "table has no live model" in store_used()
    monkeypatch.setenv("LISTING_TAGGER_MODELS", "variable")
    assert "variable has no live model" in store_used()
    assert "flag has no live model" in store_used("--models", "flag")


def test_settings_reach_sub_commands_and_the_logs(cli, tmp_path, monkeypatch, sample_store, tagger):
    settings = tmp_path / "settings.toml"
    settings.write_text(f"models = '{sample_store}'\nlog-format = 'json'")
    monkeypatch.setenv("LISTING_TAGGER_CONFIG", str(settings))
    assert tagger.version in cli("models", "list").out
    assert json.loads(cli("tag", tmp_path / "absent.csv", status=1).err)["level"] == "error"


def test_a_variable_can_name_columns_with_spaces(cli, tmp_path, monkeypatch, sample_store):
    (tmp_path / "a.csv").write_text("Art Nr,Korte Naam\n07,Mug\n")
    monkeypatch.setenv("LISTING_TAGGER_COLUMN", "id=Art Nr; title=Korte Naam")
    assert json.loads(cli("tag", tmp_path / "a.csv", "--models", sample_store).out)["id"] == "07"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('modles = "m"', "'modles' is not a setting of any command. Did you mean 'models'?"),
        ('[tag]\nrecipe = "fast"', "'recipe' is not a setting of `tag`"),
        ("models = m", "is not valid TOML"),
        (None, "No such file"),
    ],
)
def test_a_mistake_in_the_settings_file_is_refused(cli, tmp_path, text, message):
    if text:
        (tmp_path / "settings.toml").write_text(text)
    assert message in cli("tag", "a.csv", "--config", tmp_path / "settings.toml", status=1).err
