"""What the probes of a JAX project import before anything else."""

from . import startup  # noqa: F401  (must configure XLA before JAX starts)

# isort: split
from . import lowering, recompilation  # noqa: F401
from .arithmetic import environment

__all__ = ["environment"]
