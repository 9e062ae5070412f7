"""Spread long work over this machine's cores."""

import gc
import multiprocessing
import os
import signal
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import contextmanager, suppress
from threading import Thread
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")
_MOST_HELPERS, _AHEAD = 4, 16
_work: list[Callable[[Any], Any]] = []


def spread(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """As `map`. `work` must write nothing: what the helpers fail at is done again here."""
    done = 0
    with suppress(OSError, NotImplementedError, BrokenExecutor):  # as in an agent's sandbox
        for result in _by_helpers(work, items) if cores() > 1 and len(items) > 1 else ():
            yield result
            done += 1
    yield from map(work, items[done:])


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _by_helpers(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    # A fork would copy the locks of other threads, and Windows has none.
    fresh = multiprocessing.get_context("spawn")
    with _importing_nothing_from_here():
        pool = ProcessPoolExecutor(min(cores(), _MOST_HELPERS), fresh, _start, (work,))
        started: deque[Future[Result]] = deque(pool.submit(_do, item) for item in items[:_AHEAD])
    try:
        for item in items[_AHEAD:]:
            started.append(pool.submit(_do, item))
            yield started.popleft().result()
        while started:
            yield started.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


@contextmanager
def _importing_nothing_from_here() -> Iterator[None]:
    """A new Python looks for modules in the current folder first, which is anyone's clone."""
    before, os.environ["PYTHONSAFEPATH"] = os.environ.get("PYTHONSAFEPATH"), "1"
    try:
        yield
    finally:
        if before is None:
            del os.environ["PYTHONSAFEPATH"]


def _start(work: Callable[[Any], Any]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    gc.set_threshold(50_000)
    Thread(target=_end_with_the_parent, daemon=True).start()
    _work.append(work)


def _end_with_the_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _do(item: Item) -> Any:
    return _work[0](item)
