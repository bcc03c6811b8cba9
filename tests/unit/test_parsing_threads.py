"""Parsing Python from the grader's threads."""

import gc
import time
from concurrent.futures import ThreadPoolExecutor

from rlbase.source import parse_python

SOURCE = "".join(f"def f{number}(x):\n    return [x + {number} for _ in range(3)]\n" for number in range(200))


def parse_at_depth(depth):
    return parse_at_depth(depth - 1) if depth else len(parse_python(SOURCE).body)


def test_threads_can_parse_while_the_garbage_collector_switches_between_them():
    def let_another_thread_run(phase, info):
        time.sleep(0.0001)

    gc.callbacks.append(let_another_thread_run)
    try:
        with ThreadPoolExecutor(4) as threads:
            assert list(threads.map(parse_at_depth, range(16))) == [200] * 16
    finally:
        gc.callbacks.remove(let_another_thread_run)
