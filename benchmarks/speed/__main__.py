import logging
import os
import sys
from pathlib import Path
from typing import Annotated

from cyclopts import App, Parameter

from benchmarks.speed import commands, scoring, streaming
from benchmarks.speed.bench import Bench
from benchmarks.speed.table import Figure, markdown, summary
from listing_tagger.streams.broker import LocalKafka

logger = logging.getLogger("benchmark")

ROWS = {
    "run": streaming.throughput,
    "replay": commands.replay,
    "tag": commands.tag_file,
    "latency": streaming.latency,
    "sharing": streaming.second_worker,
    "cold": commands.cold_start,
    "first": commands.first_start,
    "accuracy": scoring.accuracy,
    "single": scoring.one_listing,
    "long": scoring.long_descriptions,
    "two": scoring.two_workers,
}
Words = Annotated[tuple[str, ...], Parameter(consume_multiple=True, negative=())]

app = App(name="python -m benchmarks.speed")


@app.default
def measure(
    data: Path,
    *,
    work: Path,
    sets: Words = ("flipkart", "lazada", "mwpd", "uhtt"),
    rows: Words = tuple(ROWS),
    models: Words = (),
    repeats: int = 5,
    listings: int = 25_000,
) -> None:
    """Print a Markdown table of medians, each with the lowest and highest of its runs.

    Parameters
    ----------
    data
        The folder of NAME.train.jsonl.gz and NAME.dev.jsonl.gz files.
    work
        Where trained models are kept between runs, ours under models/NAME.
    sets
        The catalogues.
    rows
        The measurements.
    models
        Our models, where they are trained already, as NAME=FOLDER.
    repeats
        Timed runs of each measurement.
    listings
        Listings in each run.
    """
    if unknown := set(rows) - set(ROWS):
        sys.exit(f"No such rows: {', '.join(unknown)}. Choose from {', '.join(ROWS)}.")
    folders = {name: Path(folder).resolve() for name, folder in (m.split("=", 1) for m in models)}
    work.mkdir(parents=True, exist_ok=True)
    figures: list[tuple[str, Figure]] = []
    failed = []
    try:
        with LocalKafka() as kafka:
            for name in sets:
                servers = kafka.bootstrap_servers
                bench = Bench(
                    name, data, work.resolve(), folders.get(name), servers, listings, repeats
                )
                # Compiling takes as long for one catalogue as for another.
                for row in (row for row in rows if row != "first" or name == sets[0]):
                    try:
                        for figure in ROWS[row](bench):
                            logger.info("%s: %s, %s: %s", name, *figure[:2], summary(figure.runs))
                            figures.append((name, figure))
                    except Exception:
                        logger.exception("%s: %s failed", name, row)
                        failed.append(f"{row} on {name}")
    finally:
        print(markdown(figures))
    if failed:
        sys.exit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    logging.basicConfig(format="%(asctime)s %(message)s", datefmt="%X")
    logger.setLevel(logging.INFO)
    os.environ["LISTING_TAGGER_LOG_LEVEL"] = "warning"
    app()
