"""Your evidence: one function for each task of assessments/rl.md.

A task takes `model`, which is your my_model.py, and `conditions`, a dict. It returns a dict of the shape given in its
docstring, made of dicts, lists, arrays, numbers and text. Extra keys are kept, and not judged.

Take every value from `conditions` and call the model through `model`: grading runs each task again with other
horizons, policies, seeds and list lengths. Below, T is the horizon and B the batch size.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

Conditions = Evidence = dict[str, Any]


def boundary(model: Any, conditions: Conditions) -> Evidence:
    """Task 1. From each start, call model.step once for each action, also after the episode has ended.

    Build the starting State from JAX arrays, as reset does: `~False` is -1 in plain Python.

    conditions: horizon, starts, actions, timeout = {reward, discount, next_value}
    {
        "traces": [                       # one for each start, in order
            [{"before": cell, "after": cell, "reward": number, "elapsed": moves after the call,
              "terminated": bool, "truncated": bool, "done": bool}, ...],       # one for each action
            ...
        ],
        "always_right_return": number,    # expected return at horizon 2, by hand: the one number that you may type
        "timeout_targets": {"finite_horizon": number, "continuing": number},    # from conditions["timeout"]
    }
    """
    raise NotImplementedError


def reconstruct(episode: dict[str, Any], horizon: int) -> list[str]:
    """Rebuild one episode from its first observation and its actions, with plain Python rules, and compare.

    `episode` has lists of length T (observation, action, reward, active, terminated, truncated) and final_position.
    Return a line for each thing that differs, padding included, or [] if nothing does.
    Compare rewards with a tolerance, since float32 cannot hold -0.01 exactly.
    This is also run on its own, where neither the model nor JAX may be called.
    """
    raise NotImplementedError


def collector(model: Any, conditions: Conditions) -> Evidence:
    """Task 2. Collect one batch with model.rollout and the seed, rebuild it, break it and show the repair.

    conditions: batch_size, horizon, logits, seed
    {
        "axes": {name: [axis 0, axis 1]},     # for each of the seven records; an axis is "environment" or "time"
        "records": {name: array},             # the seven records of model.rollout
        "differences": [[line, ...], ...],    # B lists: what reconstruct says of each episode
        "broken": {                           # the same starts and actions, with the mask taken after the step
            "active": array,                  # that mask, in the shape of the records
            "reward": array,                  # the rewards that it lets through
            "lost_episode": index,            # a successful episode whose reward is lost
        },
        "repaired": {                         # B numbers each, measured on your real collector
            "endings": [...],                 # how many steps are terminated or truncated
            "padding_reward": [...],          # the reward on steps that are not active
            "final_observation": [...],       # the cell in which the episode ended
        },
    }
    """
    raise NotImplementedError


def enumerate_return(logits: list[float], horizon: int) -> float:
    """The expected return, by recursion over every episode, in Python floats.

    This is also run on its own, where neither the model nor JAX may be called.
    """
    raise NotImplementedError


def gradient(model: Any, conditions: Conditions) -> Evidence:
    """Task 3. Find the gradient of the return by autodiff, by central differences and by sampling.

    conditions: logits, horizon, steps, tolerances (one for each step), batch_sizes, seeds
    {
        "enumerated_return": number,          # from enumerate_return
        "exact_return": number,               # from model.exact_return
        "autodiff": [3 numbers],
        "central_differences": [              # one for each step, in order
            {"gradient": [3 numbers], "error": largest absolute difference from autodiff}, ...
        ],
        "estimates": [                        # one for each batch size and seed, each from one batch
            {"batch_size": int, "seed": int,
             "gradient": [3 numbers],         # REINFORCE's estimate of the gradient of the return
             "error_norm": Euclidean distance from autodiff}, ...
        ],
    }
    """
    raise NotImplementedError


def clipping(model: Any, conditions: Conditions) -> Evidence:
    """Task 4. Tabulate the clipped objective. Then collect a batch at zero logits, and score it under `logits`.

    conditions: ratios, clip, targets, batch_size, horizon, logits, seed
    {
        "terms": [                            # one for each target, in order; each list has a value for each ratio
            {"unclipped": [...], "clipped": [...], "minimum": [...],      # terms, so each includes the target
             "flat": [bool, ...]}, ...        # whether a small change of the ratio leaves the minimum unchanged
        ],
        "records": {name: array},             # the seven records of model.rollout at zero logits
        "ratios": array,                      # (T, B), under the changed policy; padding is not judged
        "loss": number,                       # model.policy_loss of the changed policy, with "ppo" and this clip
        "gradient_norms": {"old_logp": number, "reward": number},     # of that loss's gradient by each entry
        "refreshed_ratios": array,            # the same two, after old_logp is recomputed from the changed policy
        "refreshed_loss": number,
    }
    jax.grad takes only floats, so it cannot take the whole records. See "Records are constants" in lesson 4.
    """
    raise NotImplementedError


def evaluation(model: Any, conditions: Conditions) -> Evidence:
    """Task 5. With each method and training seed, call model.train. Evaluate each agent with model.evaluate.

    conditions: training_seeds, evaluation_seeds, updates, horizon, batch_size (for training and for evaluation),
                learning_rate, epochs = {method: steps on each batch}, shared_streams
    {
        "agents": [                           # one for each method and training seed
            {"method": "reinforce" or "ppo", "seed": int,
             "gradient_steps": int,           # in the whole run
             "theta": [3 numbers], "history": [updates + 1 numbers],
             "episode_returns": array,        # (evaluation seeds, B)
             "mean": number,                  # of those returns
             "standard_error": number,        # of that mean: their standard deviation / sqrt(their count)
             "theta_after": [3 numbers]}, ... # theta, read again after the evaluation
        ],
        "baselines": {"uniform": number, "always_left": number, "always_right": number},    # exact, at this horizon
        "replay": {"method": ..., "seed": ..., "theta": ..., "history": ...},   # one agent, trained a second time
        "summary": {method: {"mean": mean of its agents' held-out means,
                             "between_agents": standard deviation of its agents' final exact returns}},
        "paired_differences": [...],          # for each training seed, in order: ppo's held-out mean minus reinforce's
    }
    A standard deviation may divide by n or by n - 1.
    """
    raise NotImplementedError
