import logging
from pathlib import Path

from listing_tagger.cli.options import DEFAULT_READING, Models, Reading
from listing_tagger.progress import step

logger = logging.getLogger(__name__)


def train(
    files: list[Path],
    /,
    *,
    models: Models,
    recipe: str = "fast",
    taxonomy: Path | None = None,
    mapping: Path | None = None,
    reading: Reading = DEFAULT_READING,
) -> None:
    """Train a version from labelled files and make it live.

    Prints the version's name. Example:

    ```
    listing-tagger train catalogue.csv grades.xlsx --models models
    ```

    Parameters
    ----------
    files
        Rows with a category, grades for clarity and conciseness, or both.
    recipe
        `fast`, `accurate`, `paper`, or a TOML file.
    taxonomy
        The official categories and their ids, in Google's or Shopify's text format.
    mapping
        A table of old categories and the new ones that they move to. A blank drops the label.
    """
    from listing_tagger.catalogues.rule_files import read_label_rules
    from listing_tagger.catalogues.training_set import read_training_set
    from listing_tagger.lifecycle import training
    from listing_tagger.lifecycle.recipe import load_recipe
    from listing_tagger.lifecycle.store import ModelStore

    # Whatever can be wrong with the options should show before the long work, and not after.
    store, plan, rules = (
        ModelStore(models),
        load_recipe(recipe),
        read_label_rules(taxonomy, mapping),
    )
    store.state()
    with step("Reading the files"):
        rows = read_training_set(files, reading, rules)
    trained = training.train(rows, plan, rules)
    with step("Saving the model"):
        version = store.save(trained)
        store.promote(version)
    scores = ", ".join(f"{name} {score:.4f}" for name, score in trained.scores.items())
    logger.info("Version %s is live. On held-out rows: %s", version, scores)
    print(version)
