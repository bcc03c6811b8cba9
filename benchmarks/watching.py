"""Timing `check.py --watch`, from a save to its result."""

import signal
import sys
import time
from collections.abc import Callable, Iterable
from functools import partial
from itertools import takewhile
from pathlib import Path

from benchmarks.meter import Cost, Floor, start

# Long enough for the spare workers to be ready, and shorter than any edit.
PAUSE_SECONDS = 5


def watched(floor: Floor, command: Iterable[object], cache: Path, saves: Iterable[Callable[[], object]]) -> list[Cost]:
    """Run a check with --watch, and return the wait after each save, in units of the floor. Each has to pass."""
    with start(*command, "--watch", cache=cache) as watcher:

        def round_after(save: Callable[[], object]) -> Cost:
            assert watcher.stdout
            started = time.perf_counter()
            save()
            said = list(takewhile(lambda line: not line.startswith("Watching"), watcher.stdout))
            waited = time.perf_counter() - started
            stages = [line for line in said if line.startswith("Stage ")]
            if not stages or not all(": pass" in line for line in stages):
                sys.exit(f"--watch did not pass a right solution:\n{''.join(said)}")
            time.sleep(PAUSE_SECONDS)
            return Cost(waited)

        try:
            round_after(lambda: None)  # The first round starts by itself.
            return [floor.relative(partial(round_after, save)) for save in saves]
        finally:
            watcher.send_signal(signal.SIGTERM)
