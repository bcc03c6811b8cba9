"""The halves of the checks that run beside the learner's code. They call it and report; they judge nothing."""

# ruff: noqa: F401
import rlgrade.worker.jax_setup  # It has to configure XLA before JAX starts.

# isort: split
from .assessment import environment, task, trained
from .model import (
    apply_update,
    choose_actions,
    clockwork_episode,
    coin_episodes,
    combine_gradients,
    first_logits,
    mix_rewards,
    policy_gradients,
    policy_shift,
    regrow,
    share_harvest,
    update_agents,
)
