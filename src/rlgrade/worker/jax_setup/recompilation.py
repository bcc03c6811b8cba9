"""Keeps a right solution inside the memory limit when it compiles the same program again and again.

A `scan` over a local function, outside `jit`, is a new program on every call, and JAX keeps thousands of them at a few
megabytes each. One evaluation task makes several hundred.
"""

import gc
from collections import Counter
from typing import Any

import jax

# Eager code compiles each operation once for each shape, which is no repetition.
SHAPES_OF_ONE_OPERATION = 30
REPEATS_TO_KEEP = 80
_compiled: Counter[str] = Counter()


def note_compilation(event: str, duration_secs: float, **details: Any) -> None:
    """Count a compilation that JAX reports, and clear its caches once too many were repeats."""
    if event != "/jax/core/compile/backend_compile_duration":
        return
    _compiled[details.get("fun_name", "")] += 1
    repeats = sum(max(count - SHAPES_OF_ONE_OPERATION, 0) for count in _compiled.values())
    if repeats > REPEATS_TO_KEEP:
        _compiled.clear()
        jax.clear_caches()  # type: ignore[no-untyped-call]
        gc.collect()


jax.monitoring.register_event_duration_secs_listener(note_compilation)
