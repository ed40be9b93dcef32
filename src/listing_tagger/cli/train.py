from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from listing_tagger.cli.options import DEFAULT_READING, Models, Reading


def train(
    files: list[Path] | None = None,
    /,
    *,
    models: Models,
    unlabelled: list[Path] | None = None,
    recipe: str = "fast",
    taxonomy: Path | None = None,
    mapping: Path | None = None,
    second_taxonomy: Path | None = None,
    second_mapping: Path | None = None,
    promote: bool = True,
    force: Annotated[bool, Parameter(negative=())] = False,
    reading: Reading = DEFAULT_READING,
) -> None:
    """Train a version from labelled files and make it live.

    A version that is much worse than the live one is saved, but refused. Prints the version's
    name. Example:

    ```
    listing-tagger train catalogue.csv grades.xlsx --models models
    listing-tagger train --taxonomy categories.txt --unlabelled listings.csv --models models
    ```

    Parameters
    ----------
    files
        Rows with a category, grades for clarity and conciseness, or both.
    unlabelled
        Listings to learn from, whose labels are ignored. With --taxonomy, no labels are needed.
    recipe
        `fast`, `accurate`, `paper`, or a TOML file.
    taxonomy
        The official categories and their ids, in Google's or Shopify's text format or as a table.
    mapping
        A table of old categories and the new ones that they move to. A blank drops the label.
    second_taxonomy
        Another taxonomy, such as Google's, whose category each event is to carry as well.
    second_mapping
        A table of your categories and those in the second taxonomy. `draft-mapping` drafts one.
    promote
        With `--no-promote`, the version is saved but does not go live.
    force
        Make the version live even if it is much worse than the live one.
    """
    from listing_tagger import api

    tagger = api.train(
        files or None,
        models,
        unlabelled=unlabelled or None,
        recipe=recipe,
        taxonomy=taxonomy,
        mapping=mapping,
        second_taxonomy=second_taxonomy,
        second_mapping=second_mapping,
        promote=promote,
        force=force,
        **asdict(reading),
    )
    print(tagger.version)
