from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from listing_tagger.cli.options import DEFAULT_READING, Reading
from listing_tagger.errors import UserError


def draft_mapping(
    *files: Path,
    second_taxonomy: Path,
    taxonomy: Path | None = None,
    mapping: Path | None = None,
    output: Annotated[Path | None, Parameter(alias="-o")] = None,
    reading: Reading = DEFAULT_READING,
) -> None:
    """Draft a mapping from your categories to Google's, Shopify's or another taxonomy.

    Writes a CSV file for a person to check, and then to give to `train --second-mapping`. Example:

    ```
    listing-tagger draft-mapping catalogue.csv --second-taxonomy google.txt --output to-google.csv
    ```

    Parameters
    ----------
    files
        Labelled listings, which give your categories and examples of each.
    second_taxonomy
        The taxonomy to map onto.
    taxonomy
        Your own categories, as for `train`. With it, listings are optional.
    mapping
        Old categories and the new ones that they move to, as for `train`.
    output
        A file to write in place of standard output.
    """
    if not (files or taxonomy):
        raise UserError("Give your own categories: a labelled file, --taxonomy FILE, or both.")

    from listing_tagger.catalogues.drafting import draft, draft_csv
    from listing_tagger.catalogues.output import open_output, refuse_to_overwrite
    from listing_tagger.catalogues.rule_files import read_label_rules, read_taxonomy
    from listing_tagger.catalogues.training_set import read_training_set

    for source in filter(None, [*files, second_taxonomy, taxonomy, mapping]):
        refuse_to_overwrite(source, output)
    rules, targets = read_label_rules(taxonomy, mapping), read_taxonomy(second_taxonomy)
    titles: dict[tuple[str, ...], list[str]] = {category.path: [] for category in rules.taxonomy}
    for label in read_training_set(files, reading, rules) if files else ():
        if label.category:
            titles.setdefault(label.category, []).append(label.title)
    if not titles:
        raise UserError("No row has a category. Name its column with --column category=NAME.")
    with open_output(output) as stream:
        stream.write(draft_csv(draft(titles, [target.path for target in targets])).encode())
