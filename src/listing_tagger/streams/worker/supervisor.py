"""Runs workers as processes: replaces those that die, and stops them all together."""

import gc
import logging
import multiprocessing
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing import resource_tracker
from multiprocessing.process import BaseProcess
from multiprocessing.queues import SimpleQueue

from listing_tagger import logs
from listing_tagger.errors import UserError

logger = logging.getLogger(__name__)

# Takes the worker's number, and returns soon after the event is set. It has to be picklable.
Work = Callable[[int, threading.Event], None]

_LONGEST_RESTART_SECONDS = 30.0
_STOP_SECONDS = 25.0

# A forked child would inherit librdkafka's locks without its threads.
_processes = multiprocessing.get_context("spawn")


@contextmanager
def stop_on_signals() -> Iterator[threading.Event]:
    """SIGTERM or Ctrl-C sets the event. A second Ctrl-C ends the process at once."""
    stop = threading.Event()

    def request_stop(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        # The interrupted thread may hold the event's lock.
        threading.Thread(target=stop.set).start()

    usual = {kind: signal.signal(kind, request_stop) for kind in (signal.SIGTERM, signal.SIGINT)}
    try:
        yield stop
    finally:
        for kind, handler in usual.items():
            signal.signal(kind, handler)


@contextmanager
def interrupts_held() -> Iterator[None]:
    """A process started here holds Ctrl-C back, which in its imports would give a traceback."""
    resource_tracker.ensure_running()  # Starting this one would lift the block.
    usual = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, usual)


def supervise(
    work: Work, workers: int, stop: threading.Event, on_exit: Callable[[int], None] | None = None
) -> None:
    """A lone worker runs in this process. A worker's UserError stops all, and is raised here."""
    if workers == 1:
        return _work_with_rare_collections(work, 0, stop)
    mistakes: SimpleQueue[str] = _processes.SimpleQueue()
    slots = [_Slot(work, number, mistakes) for number in range(workers)]
    try:
        while not stop.wait(0.2):
            if not mistakes.empty():
                raise UserError(mistakes.get())
            for slot in slots:
                slot.keep_running(on_exit)
    finally:
        _stop_all([slot.process for slot in slots if slot.process])


class _Slot:
    def __init__(self, work: Work, number: int, mistakes: "SimpleQueue[str]") -> None:
        self.process: BaseProcess | None = None
        self._number = number
        self._arguments = (work, number, mistakes, logs.for_child_process())
        self._start_at = self._delay = 0.0

    def keep_running(self, on_exit: Callable[[int], None] | None) -> None:
        now = time.monotonic()
        if self.process is None and now >= self._start_at:
            self.process = _processes.Process(target=_child, args=self._arguments)
            with interrupts_held():
                self.process.start()
            self._start_at = now
        elif self.process and (status := self.process.exitcode) is not None:
            # One that keeps dying young is started ever more slowly.
            died_young = now - self._start_at < _LONGEST_RESTART_SECONDS
            self._delay = min(self._delay * 2 + 0.5, _LONGEST_RESTART_SECONDS) if died_young else 0
            self.process, self._start_at = None, now + self._delay
            logger.error("Worker %d ended with status %d. Starting another", self._number, status)
            if on_exit:
                on_exit(self._number)


def _stop_all(processes: list[BaseProcess]) -> None:
    for process in processes:
        process.terminate()
    deadline = time.monotonic() + _STOP_SECONDS
    for process in processes:
        process.join(max(deadline - time.monotonic(), 0))
        process.kill()
        process.join()


def _child(
    work: Work, number: int, mistakes: "SimpleQueue[str]", configure_logs: Callable[[], None]
) -> None:
    configure_logs()
    with stop_on_signals() as stop:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {signal.SIGINT})
        threading.Thread(target=_stop_with_parent, args=(stop,), daemon=True).start()
        try:
            _work_with_rare_collections(work, number, stop)
        except UserError as error:
            mistakes.put(str(error))


def _stop_with_parent(stop: threading.Event) -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        stop.set()


def _work_with_rare_collections(work: Work, number: int, stop: threading.Event) -> None:
    # A batch makes thousands of objects and frees them all, with no cycles for the collector.
    gc.set_threshold(100_000)
    work(number, stop)
