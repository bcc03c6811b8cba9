"""Lets the programs that JAX lowers share an MLIR context, which holds the definitions of the compiler's operations.

JAX makes a context for each program. For a single operation, that takes longer than lowering it, and the context stays
in memory with the program. The programs themselves are the same either way.
"""

import threading
from typing import Any

from jax._src.interpreters import mlir

# A context never frees the constants of a program, so it is replaced after this many.
PROGRAMS_PER_CONTEXT = 64
new_context = mlir.make_ir_context


class SharedContext(threading.local):
    """Hands out the same context several times. Each thread has its own."""

    def __init__(self) -> None:
        self.context: Any = None
        self.uses = 0

    def take(self) -> Any:
        """Return the context for one more program."""
        if self.uses % PROGRAMS_PER_CONTEXT == 0:
            self.context = new_context()
        self.uses += 1
        return self.context


mlir.make_ir_context = SharedContext().take
