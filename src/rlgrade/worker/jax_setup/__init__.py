"""What the probes of a JAX project import before anything else."""

from . import startup  # This must configure XLA before JAX starts.

# isort: split
from . import recompilation  # noqa: F401
from .arithmetic import environment

if startup.IS_KNOWN_VERSION:  # It relies on a private part of JAX.
    from . import lowering  # noqa: F401

__all__ = ["environment"]
