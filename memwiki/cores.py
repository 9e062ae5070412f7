"""Spread long work over this machine's cores."""

import gc
import os
import signal
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain
from typing import Any, TypeVar

from memwiki.errors import Notify

Item = TypeVar("Item")
Result = TypeVar("Result")
_MOST_HELPERS, _AHEAD = 4, 16
_PAGES_WORTH_HELPERS, _PAGES_AT_ONCE = 2000, 100
_work: list[Callable[[Any], Any]] = []


def spread(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    """As `map`. `work` must write nothing: what the helpers fail at is done again here."""
    from concurrent.futures import BrokenExecutor  # these are slow to import

    done = 0
    with suppress(OSError, NotImplementedError, BrokenExecutor):  # as in an agent's sandbox
        for result in _by_helpers(work, items) if cores() > 1 and len(items) > 1 else ():
            yield result
            done += 1
    yield from map(work, items[done:])


def spread_pages(
    work: Callable[[Item], Result], pages: Sequence[Item], notify: Notify
) -> Iterator[Result]:
    """Each takes a moment, so only many are worth it, and they go in lots."""
    if len(pages) < _PAGES_WORTH_HELPERS:
        return map(work, pages)
    notify(f"Reading {len(pages):,} files of the wiki.")
    lots = [pages[n : n + _PAGES_AT_ONCE] for n in range(0, len(pages), _PAGES_AT_ONCE)]
    return chain.from_iterable(spread(partial(_each, work), lots))


def _each(work: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    return list(map(work, items))


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _by_helpers(work: Callable[[Item], Result], items: Sequence[Item]) -> Iterator[Result]:
    import multiprocessing
    from concurrent.futures import ProcessPoolExecutor

    # A fork would copy the locks of other threads, and Windows has none.
    fresh = multiprocessing.get_context("spawn")
    with _importing_nothing_from_here():
        pool = ProcessPoolExecutor(min(cores(), _MOST_HELPERS), fresh, _start, (work,))
    try:
        with _importing_nothing_from_here(), _holding_back_ctrl_c():  # the helpers start here
            started = deque(pool.submit(_do, item) for item in items[:_AHEAD])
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


@contextmanager
def _holding_back_ctrl_c() -> Iterator[None]:
    """A helper inherits this, and so prints no traceback while it is still starting."""
    mask = getattr(signal, "pthread_sigmask", None)
    before = mask(signal.SIG_BLOCK, [signal.SIGINT]) if mask else ()
    try:
        yield
    finally:
        if mask:
            mask(signal.SIG_SETMASK, before)


def _start(work: Callable[[Any], Any]) -> None:
    from threading import Thread

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent answers Ctrl-C
    gc.set_threshold(50_000)
    Thread(target=_end_with_the_parent, daemon=True).start()
    _work.append(work)


def _end_with_the_parent() -> None:
    from multiprocessing import parent_process

    if parent := parent_process():
        parent.join()
        os._exit(1)


def _do(item: Item) -> Any:
    return _work[0](item)
