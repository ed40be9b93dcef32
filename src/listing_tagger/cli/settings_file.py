"""A TOML file as a source of options: top-level keys serve every command, a table serves one."""

import difflib
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cyclopts import App, ArgumentCollection
from cyclopts.config import Dict

from listing_tagger.errors import UserError


class SettingsFile:
    def __init__(self, path: Path, root: App) -> None:
        self.path = path
        try:
            self.shared = tomllib.loads(path.read_text("utf-8-sig"))
        except ValueError as error:
            raise UserError(f"{path} is not valid TOML: {error}") from error
        self.by_command: dict[str, dict[str, Any]] = {}
        known = _own_options(root.meta)
        for name, command in _commands(root):
            options = _options(command)
            known |= options
            if isinstance(self.shared.get(name), dict):
                self.by_command[name] = self.shared.pop(name)
                self._refuse_unknown(self.by_command[name], options, f"`{name}`")
        self._refuse_unknown(self.shared, known, "any command")

    def __call__(self, app: App, commands: tuple[str, ...], arguments: ArgumentCollection) -> None:
        own = self.by_command.get(commands[0], {}) if commands else {}
        for settings in (own, self.shared):
            Dict(settings, source=str(self.path), allow_unknown=True)(app, (), arguments)

    def _refuse_unknown(self, settings: dict[str, Any], known: set[str], whose: str) -> None:
        for key in settings:
            if key.replace("_", "-") not in known:
                close = difflib.get_close_matches(key, known, n=1)
                remedy = f"Did you mean {close[0]!r}?" if close else "Keys are named as in --help."
                raise UserError(f"{self.path}: {key!r} is not a setting of {whose}. {remedy}")


def _commands(app: App) -> Iterator[tuple[str, App]]:
    return ((name, app[name]) for name in app if not name.startswith("-"))


def _options(command: App) -> set[str]:
    return _own_options(command).union(*(_options(child) for _, child in _commands(command)))


def _own_options(command: App) -> set[str]:
    if command.default_command is None:
        return set()
    arguments = command.assemble_argument_collection()
    return {name.removeprefix("--") for argument in arguments for name in argument.names}
