"""A call in a process of its own, whose crash or memory spike its parent survives."""

import multiprocessing
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing.connection import Connection, wait
from typing import TypeVar

from listing_tagger import logs
from listing_tagger.streams.worker.supervisor import interrupts_held

T = TypeVar("T")


@contextmanager
def in_child_process(function: Callable[..., T], *arguments: object) -> Iterator[Future[T]]:
    """The process ends with the block, or with its parent, even in mid-call."""
    context = multiprocessing.get_context("spawn")
    far_end, lifeline = context.Pipe(duplex=False)
    pool = ProcessPoolExecutor(1, context, _prepare, (far_end, logs.for_child_process()))
    with far_end, pool, lifeline:
        with interrupts_held():
            future = pool.submit(function, *arguments)
        yield future
        if future.done():
            pool.shutdown()


def _prepare(lifeline: Connection, configure_logs: Callable[[], None]) -> None:
    def end_with_lifeline() -> None:
        wait([lifeline])
        os._exit(1)

    threading.Thread(target=end_with_lifeline, daemon=True).start()
    configure_logs()
