"""Options that several commands share."""

from functools import partial
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, env_var_split

from listing_tagger.catalogues.options import DEFAULT_OPTIONS, FileOptions

Models = Annotated[
    str, Parameter(help="The model store: a folder, or a URL such as s3://bucket/models.")
]
ModelVersion = Annotated[str | None, Parameter(help="A version to use instead of the live one.")]
TitleRulesFile = Annotated[
    Path | None, Parameter(help="A TOML file with your marketplace's rules for titles.")
]
RulesFile = Annotated[
    Path | None, Parameter(help="A TOML file of rules that set a category or force a review.")
]
AsJson = Annotated[bool, Parameter(help="Answer in JSON.", negative=())]
InputFile = Annotated[
    Path,
    Parameter(
        help="CSV, TSV, JSON, an XML feed, Parquet or a workbook, compressed or not; `-` is stdin.",
    ),
]
# A column's name may hold spaces, so LISTING_TAGGER_COLUMN is split at semicolons.
_AT_SEMICOLONS = partial(env_var_split, delimiter=";")
Reading = Annotated[
    FileOptions, Parameter(name="*", group="Reading files", env_var_split=_AT_SEMICOLONS)
]
DEFAULT_READING = DEFAULT_OPTIONS
