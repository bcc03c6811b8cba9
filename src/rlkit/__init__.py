"""Machinery that the course's projects share, and that a trainer can use: policies, episodes and their evaluation."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from rlbase import aliases

if TYPE_CHECKING:
    from rlkit.environments import Environment
    from rlkit.evaluation import evaluate
    from rlkit.jax_export import from_jax
    from rlkit.network import Actor
    from rlkit.policy import Policy, from_arrays, load_policy
    from rlkit.torch_export import from_torch

__all__ = ["Actor", "Environment", "Policy", "evaluate", "from_arrays", "from_jax", "from_torch", "load_policy"]
# Imported on first use: each episode starts a Python, and pays for all that it imports.
_MODULES = {
    "Actor": "network",
    "Environment": "environments",
    "evaluate": "evaluation",
    "from_jax": "jax_export",
    "from_torch": "torch_export",
    **dict.fromkeys(("Policy", "from_arrays", "load_policy"), "policy"),
}

aliases.install()


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'rlkit' has no attribute {name!r}")
    return getattr(import_module(f"rlkit.{_MODULES[name]}"), name)
