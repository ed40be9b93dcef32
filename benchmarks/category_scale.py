"""Time, memory, size and accuracy of `listing-tagger train` as a catalogue grows.

python -m benchmarks.category_scale DATA_DIR WORK_DIR [ROWS...]
"""

import gzip
import json
import os
import random
import subprocess
import sys
import time
from pathlib import Path

COMMAND = [sys.executable, "-m", "listing_tagger"]


def measure(data, work, lines):
    file, models = work / f"uhtt-{len(lines)}.jsonl", work / f"uhtt-{len(lines)}"
    file.write_bytes(b"".join(lines))
    started = time.monotonic()
    training = subprocess.Popen([*COMMAND, "train", file, "--models", models], stdout=sys.stderr)
    _, status, usage = os.wait4(training.pid, 0)
    seconds = time.monotonic() - started
    if status:
        sys.exit("Training failed.")
    size = sum(path.stat().st_size for path in models.rglob("*") if path.is_file())
    evaluate = [*COMMAND, "evaluate", data / "uhtt.dev.jsonl.gz", "--models", models, "--json"]
    top_1 = json.loads(subprocess.check_output(evaluate))["category"]["top_1"]
    print(
        f"| {len(lines):,} | {100 * top_1:.1f} | {seconds:.0f} s "
        f"| {usage.ru_utime + usage.ru_stime:.0f} s | {usage.ru_maxrss / 2**20:.1f} GB "
        f"| {size / 1e6:.0f} MB |",
        flush=True,
    )


def main():
    data, work = map(Path, sys.argv[1:3])
    work.mkdir(parents=True, exist_ok=True)
    with gzip.open(data / "uhtt.train.jsonl.gz") as file:
        lines = file.readlines()
    random.Random(0).shuffle(lines)
    print("| Rows | Top-1 | Time | CPU time | Peak memory | Saved size |\n" + "|---" * 6 + "|")
    for count in map(int, sys.argv[3:] or (10_000, 100_000, 1_000_000)):
        measure(data, work, lines[:count])


if __name__ == "__main__":
    main()
