"""`tag` on a large CSV file or feed: its memory as the file grows, its rate, and a cold start.

python -m benchmarks.file_tagging DATA/uhtt.train.jsonl.gz --models MODELS [--feed]
"""

import argparse
import itertools
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple
from xml.sax.saxutils import escape

import psutil

from listing_tagger.catalogues.formats.delimited import csv_text
from listing_tagger.catalogues.reader import read_listings

COLUMNS = ("id", "title", "description", "brand", "price", "currency")


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_megabytes: float
    """Resident memory summed over all processes, so shared pages count more than once."""


def write_input(source: Path, rows: int, path: Path) -> int:
    listings = list(itertools.islice(read_listings(source), rows))
    cells = ([getattr(listing, column) for column in COLUMNS] for listing in listings)
    text = rss(cells) if path.suffix == ".xml" else csv_text([COLUMNS, *cells])
    path.write_text(text, "utf-8", newline="")
    return len(listings)


def rss(rows: Iterable[list]) -> str:
    def item(cells: list) -> str:
        # XML has no place for control characters.
        texts = (escape(re.sub(r"[\0-\x1f]", " ", str(cell or ""))) for cell in cells)
        pairs = zip(COLUMNS, texts, strict=True)
        return f"<item>{''.join(f'<g:{name}>{text}</g:{name}>' for name, text in pairs)}</item>\n"

    items = "".join(map(item, rows))
    return f'<rss xmlns:g="http://base.google.com/ns/1.0"><channel>{items}</channel></rss>'


def measure(*arguments: object) -> Cost:
    program = [sys.executable, "-m", "listing_tagger", "--log-level=error", *map(str, arguments)]
    own, peak = psutil.Process(), 0
    before, started = own.cpu_times(), time.perf_counter()
    with subprocess.Popen(program, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            try:
                peak = max(peak, sum(p.memory_info().rss for p in own.children(recursive=True)))
            except psutil.NoSuchProcess:
                continue
            time.sleep(0.02)
    if process.returncode:
        sys.exit(f"{' '.join(program)} failed")
    after = own.cpu_times()
    cpu = (
        after.children_user + after.children_system - before.children_user - before.children_system
    )
    return Cost(time.perf_counter() - started, cpu, peak / 1e6)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--models", required=True)
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--output-format", default="jsonl")
    parser.add_argument("--feed", action="store_true", help="RSS in place of CSV")
    options = parser.parse_args()

    starts = [measure("tag", "--title", "Kettle", "--models", options.models) for _ in range(5)]
    seconds, cpu, _ = map(statistics.median, zip(*starts, strict=True))
    print(f"tag --title, median of 5: {seconds:.2f} s, {cpu:.2f} s of CPU\n")

    print("| Rows | Rows a second | CPU µs a row, start included | Peak MB | Against the first |")
    print("|---|---|---|---|---|")
    first = None
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / ("listings.xml" if options.feed else "listings.csv")
        for wanted in options.rows:
            rows = write_input(options.file, wanted, path)
            cost = measure(
                "tag", path, "--models", options.models, "--output-format", options.output_format
            )
            first = first or cost.peak_megabytes
            print(
                f"| {rows:,} | {rows / cost.seconds:,.0f} | {1e6 * cost.cpu_seconds / rows:.1f} "
                f"| {cost.peak_megabytes:.0f} | {cost.peak_megabytes / first:.2f} |"
            )


if __name__ == "__main__":
    main()
