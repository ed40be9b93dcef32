from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from listing_tagger.cli.options import DEFAULT_READING, AsJson, InputFile, Reading


def preview(
    file: InputFile,
    /,
    *,
    rows: Annotated[int, Parameter(validator=validators.Number(gte=0))] = 3,
    json: AsJson = False,
    taxonomy: Path | None = None,
    mapping: Path | None = None,
    reading: Reading = DEFAULT_READING,
) -> None:
    """Show how a file will be read, without training.

    Prints the columns chosen, the first listings and the top of the category tree. Example:

    ```
    listing-tagger preview export.csv
    ```

    Parameters
    ----------
    rows
        How many listings to show.
    taxonomy
        The official categories, as for `train`.
    mapping
        Old categories and the new ones that they move to, as for `train`.
    """
    import msgspec

    from listing_tagger.catalogues.preview import preview
    from listing_tagger.catalogues.rule_files import read_label_rules

    found = preview(file, reading, read_label_rules(taxonomy, mapping), rows)
    print(msgspec.json.format(msgspec.json.encode(found).decode()) if json else found)
