"""The probes of a JAX project that has none of its own. JAX has to be configured before a learner's code starts it."""

from rlgrade.worker.jax_setup import environment

__all__ = ["environment"]
