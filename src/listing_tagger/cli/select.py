from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from listing_tagger.cli.options import DEFAULT_READING, InputFile, Models, ModelVersion, Reading


def select(
    file: InputFile,
    /,
    *,
    models: Models,
    count: Annotated[int, Parameter(validator=validators.Number(gte=1))] = 200,
    audit: Annotated[bool, Parameter(negative=())] = False,
    output: Annotated[Path | None, Parameter(alias="-o")] = None,
    seed: Annotated[int | None, Parameter(validator=validators.Number(gte=0))] = None,
    model_version: ModelVersion = None,
    reading: Reading = DEFAULT_READING,
) -> None:
    """Pick the listings of a file that are most worth labelling.

    Writes them best first, as JSON lines or as a sheet. Fill in its `category` column, and give it
    to `train` or to `publish --labels`. Example:

    ```
    listing-tagger select listings.csv --models models --count 200 --output to-label.csv
    ```

    Parameters
    ----------
    count
        How many listings to pick.
    audit
        Draw them at random, so that their labels measure the model's precision.
    output
        A file to write in place of standard output: .csv or .jsonl.
    seed
        Makes an audit's draw repeatable.
    """
    from listing_tagger.catalogues import label_sheets
    from listing_tagger.catalogues.output import open_output, refuse_to_overwrite
    from listing_tagger.lifecycle import selection
    from listing_tagger.lifecycle.store import ModelStore
    from listing_tagger.serving.tagger import Tagger

    refuse_to_overwrite(file, output)
    is_sheet = label_sheets.is_sheet(output)
    store, tagger = ModelStore(models), Tagger.load(models, model_version)
    labelled = [row for row in store.load_rows(tagger.version) if row.category]
    reading = reading.remembering(store.load_label_rules(tagger.version).reading)
    listings = label_sheets.read_with_groups(file, reading)
    if audit:
        places = selection.sample_for_audit(listings, count, labelled, seed)
    else:
        places = selection.select(tagger.model, listings, count, labelled, seed or 0)
    label_sheets.explain_shortage(len(places), count, audit)
    rows = label_sheets.rows_to_label([listings[place] for place in places], tagger, audit)
    with open_output(output) as stream:
        stream.write(label_sheets.as_csv(rows) if is_sheet else label_sheets.as_json_lines(rows))
