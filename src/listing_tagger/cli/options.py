"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from listing_tagger.catalogues.options import FileOptions

Models = Annotated[
    str, Parameter(help="The model store: a folder, or a URL such as s3://bucket/models.")
]
ModelVersion = Annotated[str | None, Parameter(help="A version to use instead of the live one.")]
TitleRulesFile = Annotated[
    Path | None, Parameter(help="A TOML file with your marketplace's rules for titles.")
]
InputFile = Annotated[
    Path,
    Parameter(
        help="CSV, TSV, JSON Lines, JSON, Parquet or xlsx, gzipped or not; `-` is standard input.",
        allow_leading_hyphen=True,
    ),
]
Reading = Annotated[FileOptions, Parameter(name="*", group="Reading files")]
DEFAULT_READING = FileOptions()
