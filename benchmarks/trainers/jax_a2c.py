"""A2C in JAX with n-step returns, over copies that reset on the step after an episode ends."""

import argparse
from typing import Any

import gymnasium as gym
import jax
import jax.numpy as jnp
import numpy as np

GAMMA = 0.97
COPIES, LENGTH = 8, 8
LEARNING_RATE = 2e-3


def initial(rng: np.random.Generator, inputs: int, outputs: int) -> dict[str, Any]:
    return {
        "hidden": jnp.asarray(rng.normal(0, inputs**-0.5, (inputs, 64))),
        "logits": jnp.zeros((64, outputs)),
        "value": jnp.zeros(64),
    }


@jax.jit
def forward(weights: Any, observations: Any) -> tuple[jax.Array, jax.Array]:
    features = jnp.tanh(observations @ weights["hidden"])
    return jax.nn.log_softmax(features @ weights["logits"]), features @ weights["value"]


def loss(weights: Any, batch: Any) -> jax.Array:
    observations, actions, rewards, reached, terminated, truncated, is_filler = batch
    log_probs, values = forward(weights, observations)
    next_values = jax.lax.stop_gradient(forward(weights, reached)[1])

    def backwards(later: jax.Array, step: Any) -> tuple[jax.Array, jax.Array]:
        reward, next_value, has_terminated, was_cut = step
        future = jnp.where(has_terminated, 0.0, jnp.where(was_cut, next_value, later))
        return (reward + GAMMA * future,) * 2

    _, returns = jax.lax.scan(backwards, next_values[-1], (rewards, next_values, terminated, truncated), reverse=True)
    advantages = jax.lax.stop_gradient(returns - values)
    chosen = jnp.take_along_axis(log_probs, actions[..., None], -1)[..., 0]
    entropy = -(jnp.exp(log_probs) * log_probs).sum(-1)
    each = -chosen * advantages + 0.5 * (returns - values) ** 2 - 0.02 * entropy
    return jnp.where(is_filler, 0.0, each).mean()


@jax.jit
def rmsprop_step(weights: Any, squares: Any, batch: Any) -> tuple[Any, Any]:
    gradients = jax.grad(loss)(weights, batch)
    squares = jax.tree.map(lambda square, gradient: 0.99 * square + 0.01 * gradient**2, squares, gradients)
    moves = jax.tree.map(lambda gradient, square: gradient / jnp.sqrt(square + 1e-5), gradients, squares)
    return jax.tree.map(lambda weight, move: weight - LEARNING_RATE * move, weights, moves), squares


def train(env_id: str, steps: int, seed: int) -> None:
    rng = np.random.default_rng(seed)
    envs = gym.make_vec(env_id, COPIES, vectorization_mode="sync")
    weights = initial(rng, *map(gym.spaces.flatdim, (envs.single_observation_space, envs.single_action_space)))
    squares = jax.tree.map(jnp.zeros_like, weights)
    observation, _ = envs.reset(seed=seed)
    is_filler = np.zeros(COPIES, bool)
    taken = 0
    while taken < steps:
        rollout = []
        for _step in range(LENGTH):
            log_probs = np.asarray(forward(weights, observation)[0])
            action = np.argmax(log_probs + rng.gumbel(size=log_probs.shape), -1)
            reached, reward, terminated, truncated, _ = envs.step(action)
            rollout.append((observation, action, reward, reached, terminated, truncated, is_filler))
            taken += int(np.count_nonzero(~is_filler))
            observation, is_filler = reached, terminated | truncated
        batch = [np.stack(column) for column in zip(*rollout, strict=True)]
        weights, squares = rmsprop_step(weights, squares, batch)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("--env-id", required=True)
    parser.add_argument("--total-timesteps", type=int, required=True)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    train(options.env_id, options.total_timesteps, options.seed)
