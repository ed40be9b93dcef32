"""The frame around every command: settings, logging, and mistakes told without a traceback."""

import atexit
import gc
import io
import logging
import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, Group, Parameter
from cyclopts.config import Env

from listing_tagger import logs
from listing_tagger.cli.settings_file import SettingsFile
from listing_tagger.errors import UserError

logger = logging.getLogger(__name__)

COMMANDS = {
    "Files and models": (
        "preview",
        "train",
        "tag",
        "explain",
        "evaluate",
        "select",
        "draft-mapping",
        "models",
    ),
    "HTTP": ("serve",),
    "Kafka": ("run", "publish", "retrainer", "retrain", "replay", "dead-letters", "schemas"),
    "On one machine": ("demo", "broker"),
}
ENVIRONMENT = Env("LISTING_TAGGER_", command=False, show=False)
EVERY_COMMAND = Group("For every command", sort_key=len(COMMANDS))

Tokens = Annotated[str, Parameter(show=False, allow_leading_hyphen=True)]

app = App(
    name="listing-tagger",
    help="Tags marketplace listings with a category and a title-quality score.\n\n"
    "Each option can also come from a variable, such as `LISTING_TAGGER_MODELS`, or a TOML file.",
    config=ENVIRONMENT,
    default_parameter=Parameter(negative_iterable=()),
    result_action="return_value",
)
for place, (heading, names) in enumerate(COMMANDS.items()):
    group = Group(heading, sort_key=place)
    for name in names:
        module = name.replace("-", "_")
        app.command(f"listing_tagger.cli.{module}:{module}", name=name, group=group)


@app.meta.meta.default
def _with_settings(
    *tokens: Tokens,
    config: Annotated[
        Path | None, Parameter(group=EVERY_COMMAND, help="A TOML file of options.")
    ] = None,
) -> Any:
    app.config = [ENVIRONMENT, SettingsFile(config, app)] if config else [ENVIRONMENT]
    return app.meta(tokens)


@app.meta.default
def _with_logging(
    *tokens: Tokens,
    log_level: Annotated[logs.Level, Parameter(group=EVERY_COMMAND)] = "info",
    log_format: Annotated[logs.Format, Parameter(group=EVERY_COMMAND)] = "text",
) -> Any:
    logs.configure(log_format, log_level)
    return app(tokens)


def main(arguments: Sequence[str] | None = None) -> None:
    """Returns on success, and otherwise exits with a non-zero status."""
    arguments = sys.argv[1:] if arguments is None else arguments
    # Searching numba's objects for cycles, at the start and again at exit, takes 0.4 s.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    logs.configure()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")  # Whatever the locale.
    if not any(name in arguments for names in COMMANDS.values() for name in names):
        for name in app:
            app[name]  # The overview shows a summary only for commands that have been imported.
    try:
        app.meta.meta(arguments)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader, such as `head`, has all that it wants. Python flushes once more as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(128 + signal.SIGPIPE)
    except (UserError, OSError) as error:
        logger.error("%s", error, exc_info=logger.isEnabledFor(logging.DEBUG))
        sys.exit(1)
    finally:
        app.config = [ENVIRONMENT]
