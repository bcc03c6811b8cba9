"""JAX settings for code that is compiled often and run briefly. The learner's own settings win."""

import os
import warnings
from pathlib import Path

from jaxlib.version import __version__ as _jaxlib

# A folder that outlives the worker. A sandboxed submission never has one.
_SHARED = os.environ.get("RLGRADE_CACHE")
_FLAGS = "--xla_backend_optimization_level=0 --xla_llvm_disable_expensive_passes=true"
IS_KNOWN_VERSION = (0, 7) <= tuple(map(int, _jaxlib.split(".")[:2])) <= (0, 10)
# These halve compile times, and an XLA that does not know a flag aborts.
if IS_KNOWN_VERSION:
    _FLAGS += " --xla_cpu_use_fusion_emitters=false --xla_cpu_parallel_codegen_split_count=1"

_DEFAULTS = {
    "JAX_PLATFORMS": "cpu",
    "XLA_FLAGS": _FLAGS,
    # XLA sizes its thread pools by these, and sums in an order that depends on them.
    "NPROC": "2",
    "PJRT_NPROC": "2",
    "JAX_TRACEBACK_IN_LOCATIONS_LIMIT": "0",
    "MPLBACKEND": "Agg",
    # A `scan` outside `jit` is compiled anew on every call. This cache makes that cheap.
    "JAX_COMPILATION_CACHE_DIR": str(Path(_SHARED or os.environ["RLGRADE_SCRATCH"], "jax-cache")),
    "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0" if _SHARED else "0.1",
}
for _name, _value in _DEFAULTS.items():
    os.environ.setdefault(_name, _value)

# JAX warns of a cache entry that Ctrl-C cut short, and compiles it again. The warning would look like the learner's.
warnings.filterwarnings("ignore", "Error (reading|writing) persistent compilation cache")
