"""`tag_frame` beside `tag` on the same rows from Parquet, in one warm process and in turns.

python -m benchmarks.frame_tagging DATA/lazada.train.jsonl.gz --models MODELS
"""

import argparse
import io
import itertools
import statistics
import tempfile
import time
from collections import defaultdict
from functools import partial
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
from msgspec.structs import asdict

from listing_tagger import Tagger
from listing_tagger.catalogues.options import DEFAULT_OPTIONS
from listing_tagger.catalogues.reader import read_listings
from listing_tagger.catalogues.tagging import tag_file


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--models", required=True)
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()

    tagger = Tagger.load(options.models)
    listings = itertools.islice(itertools.cycle(read_listings(options.file)), options.rows)
    table = pa.Table.from_pylist([asdict(row) | {"id": str(n)} for n, row in enumerate(listings)])
    frames = {"pandas": table.to_pandas(), "Polars": pl.from_arrow(table), "Arrow": table}
    tagger.tag_frame(table[:5_000])

    costs = defaultdict(list)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "listings.parquet"
        pq.write_table(table, path)

        def tag(kind: str) -> None:
            tag_file(path, DEFAULT_OPTIONS, tagger, io.BytesIO(), kind, workers=1)

        ways = {f"`tag`, Parquet to {kind}": partial(tag, kind) for kind in ("parquet", "jsonl")}
        ways |= {f"`tag_frame`, {name}": partial(tagger.tag_frame, frames[name]) for name in frames}
        for _, (name, run) in itertools.product(range(options.repeats), ways.items()):
            started = time.process_time()
            run()
            costs[name].append((time.process_time() - started) / options.rows * 1e6)

    print("| | CPU µs a row: median (lowest to highest) |\n|---|---|")
    for name, runs in costs.items():
        print(f"| {name} | {statistics.median(runs):.1f} ({min(runs):.1f} to {max(runs):.1f}) |")


if __name__ == "__main__":
    main()
