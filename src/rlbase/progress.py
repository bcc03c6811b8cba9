"""A progress bar for the terminal."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial


@contextmanager
def progress_bar(description: str, total: int, aside: bool = False) -> Iterator[Callable[[], None]]:
    """Show a progress bar, and yield a function to call after each of the `total` pieces of work.

    With `aside`, the bar goes to standard error.
    """
    from rich.console import Console
    from rich.markup import escape
    from rich.progress import MofNCompleteColumn, Progress

    with Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=Console(stderr=aside)) as bars:
        task = bars.add_task(escape(description), total=total)
        yield partial(bars.advance, task)
