"""Compiled loops release the GIL, so threads put every core to work with no copying."""

import os
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Job = TypeVar("Job")
Outcome = TypeVar("Outcome")

# Each thread holds scratch arrays, and past this many the memory bus is the limit.
_MOST_THREADS = 8


def in_threads(work: Callable[[Job], Outcome], jobs: Iterable[Job]) -> list[Outcome]:
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as pool:
        return list(pool.map(work, jobs))
