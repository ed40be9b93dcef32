import logging
from typing import TYPE_CHECKING

from cyclopts import App

from listing_tagger.cli.options import Models

if TYPE_CHECKING:
    from listing_tagger.lifecycle.store import ModelStore

logger = logging.getLogger(__name__)

models = App(
    name="models",
    help="""List, show, promote or roll back versions, and release labels that were set aside.

For example:

```
listing-tagger models list --models models
```
""",
)


@models.command(name="list")
def list_versions(*, models: Models) -> None:
    """List the versions, oldest first, and the labels that are set aside.

    For example: `listing-tagger models list --models models`
    """
    from listing_tagger.lifecycle.store.overview import overview

    print(overview(_open(models)))


@models.command
def show(version: str | None = None, /, *, models: Models) -> None:
    """Print a version's manifest as JSON, with the gate's figures if it was retrained.

    For example: `listing-tagger models show --models models`

    Parameters
    ----------
    version
        By default, the live one.
    """
    from listing_tagger.lifecycle.store.overview import details

    store = _open(models)
    print(details(store, version or store.require_live()), end="")


@models.command
def promote(version: str, /, *, models: Models) -> None:
    """Make a version live, whatever the gate said. Running workers switch to it.

    For example: `listing-tagger models promote 20270102-113000-ab12 --models models`

    Parameters
    ----------
    version
        As `models list` shows it.
    """
    _open(models).promote(version)
    print(version)


@models.command
def rollback(*, models: Models) -> None:
    """Return to the version that was live before, and set aside the labels learned since.

    For example: `listing-tagger models rollback --models models`
    """
    print(_open(models).rollback())


@models.command
def release(version: str, /, *, models: Models) -> None:
    """Let the next retraining learn from labels that were set aside.

    For example: `listing-tagger models release 20270102-113000-ab12 --models models`

    Parameters
    ----------
    version
        The refused or rolled-back version that `models list` shows them under.
    """
    _open(models).change(lambda state: state.releasing(version))
    logger.info("Released. To learn from them now, run `listing-tagger retrain`.")


def _open(location: str) -> "ModelStore":
    from listing_tagger.lifecycle.store import ModelStore

    return ModelStore(location)
