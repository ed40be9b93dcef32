import signal
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter, validators

from listing_tagger.cli.options import DEFAULT_READING, Reading


def demo(
    *,
    data: Annotated[list[Path] | None, Parameter(consume_multiple=True)] = None,
    retraining: bool | None = None,
    seconds: Annotated[float, Parameter(validator=validators.Number(gte=0))] = 10,
    recipe: str = "fast",
    reading: Reading = DEFAULT_READING,
) -> None:
    """Start a local Apache Kafka, train, and watch listings being tagged. It ends by itself.

    For example:

    ```
    listing-tagger demo --data catalogue.csv
    ```

    Parameters
    ----------
    data
        Labelled files, of which a tenth is held out and streamed. Without them, a synthetic sample.
    retraining
        Hold a category back, send its labels later, and show the new version going live.
        This trains twice, so by default it is on only for the sample.
    seconds
        How long to stream with each version.
    recipe
        fast, accurate, paper, or a TOML file.
    """
    from listing_tagger.catalogues.training_set import read_training_set
    from listing_tagger.demo.material import material_from, sample_material
    from listing_tagger.demo.show import run_demo
    from listing_tagger.lifecycle.recipe import load_recipe

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    material = material_from(read_training_set(data, reading)) if data else sample_material()
    retrain = material.is_sample if retraining is None else retraining
    run_demo(material, load_recipe(recipe), retrain, seconds)
