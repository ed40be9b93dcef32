import os
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import Parameter, validators

from listing_tagger.cli.options import (
    DEFAULT_READING,
    AsJson,
    InputFile,
    ModelVersion,
    Reading,
    RulesFile,
    TitleRulesFile,
)
from listing_tagger.errors import UserError

OutputFormat = Literal["jsonl", "csv", "tsv", "parquet"]

_FORMAT_BY_SUFFIX: dict[str, OutputFormat] = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".parquet": "parquet",
    **dict.fromkeys((".jsonl", ".ndjson", ".json", ".txt", ".out", ""), "jsonl"),
}
# The Python between compiled loops holds the GIL, so further threads would mostly wait.
_MOST_WORKERS = 4


def tag(
    file: InputFile | None = None,
    /,
    *,
    models: str | None = None,
    title: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    json: AsJson = False,
    output: Annotated[Path | None, Parameter(alias="-o")] = None,
    output_format: OutputFormat | None = None,
    workers: Annotated[int | None, Parameter(validator=validators.Number(gte=1))] = None,
    model_version: ModelVersion = None,
    title_rules: TitleRulesFile = None,
    rules: RulesFile = None,
    reading: Reading = DEFAULT_READING,
) -> None:
    """Tag a file, or one title, with no Kafka.

    Writes one JSON line for each row, in order, or a table that keeps your columns. Example:

    ```
    listing-tagger tag export.csv --models models --output tagged.csv
    listing-tagger tag --title "Wireless Optical Mouse" --models models
    ```

    Parameters
    ----------
    models
        The model store: a folder, or a URL such as s3://bucket/models.
    title
        One title to tag, in place of a file. Without --models, it gets advice alone.
    output
        A file to write in place of standard output: .jsonl, .csv, .tsv or .parquet.
    output_format
        By default, the one that the output's name implies.
    workers
        Threads that tag. By default, one for each core, up to four.
    """
    if (file is None) == (title is None):
        raise UserError('Give either a file or --title "…", as in: listing-tagger tag export.csv')

    from listing_tagger.serving.tagger import Tagger

    tagger = Tagger.load(models, model_version, title_rules, rules) if models else None
    if file is None:
        from listing_tagger.web.report.listing import title_answer

        print(title_answer(tagger, title or "", title_rules, json))
        return
    if not (tagger and models):
        raise UserError("Tagging a file needs a model. Name its store with --models.")

    from listing_tagger.catalogues.output import open_output, refuse_to_overwrite
    from listing_tagger.catalogues.tagging import tag_file

    refuse_to_overwrite(file, output)
    reading = reading.remembering(tagger.label_rules.reading)
    output_format = output_format or _implied_format(output)
    workers = workers or min(os.cpu_count() or 1, _MOST_WORKERS)
    with open_output(output) as stream:
        tag_file(file, reading, tagger, stream, output_format, workers)


def _implied_format(output: Path | None) -> OutputFormat:
    suffix = Path(output.name.lower().removesuffix(".gz")).suffix if output else ""
    if suffix not in _FORMAT_BY_SUFFIX:
        raise UserError(
            f"Cannot write {suffix} files. Name the output .csv, .tsv, .parquet or .jsonl, "
            "or give --output-format."
        )
    return _FORMAT_BY_SUFFIX[suffix]
