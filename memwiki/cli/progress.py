"""A bar on the terminal, for work that turns out to be long."""

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

from memwiki.errors import Progress, unseen


@contextmanager
def progress_bar(label: str, after_seconds: float = 0.5) -> Iterator[Progress]:
    began = time.monotonic()

    @cache
    def bar() -> Progress:
        from rich import progress as bars  # slow to import
        from rich.console import Console

        columns = (
            bars.SpinnerColumn(),
            *bars.Progress.get_default_columns()[:2],
            bars.MofNCompleteColumn(),
            bars.TimeRemainingColumn(),
        )
        shown = bars.Progress(*columns, console=Console(stderr=True), transient=True)
        task = opened.enter_context(shown).add_task(label)
        return lambda done, total: shown.update(task, completed=done, total=total)

    def show(done: int, total: int) -> None:
        if time.monotonic() - began >= after_seconds:
            bar()(done, total)

    with ExitStack() as opened:
        yield show if sys.stderr.isatty() else unseen
