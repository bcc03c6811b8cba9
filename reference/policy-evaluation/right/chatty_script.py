"""Synthetic right solution: a chatty script that prints everywhere and asks for input when run."""

import sys
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

print("=" * 60)
print("Welcome to the corridor!  [0] [1] [2] [goal] → let's go")
print("devices:", jax.devices(), file=sys.stderr)
for _line in range(200):
    print(f"warming up {_line}/200")
print('{"status": "loaded", "score": null}')


class State(NamedTuple):
    position: Array
    elapsed: Array
    done: Array


def reset(key: Array) -> State:
    print("reset with", key)
    return State(jnp.where(jax.random.bernoulli(key, 0.5), 1, 0).astype(jnp.int32), jnp.int32(0), jnp.bool_(False))


def step(state: State, action: Array, horizon: int = 8) -> tuple[State, Array, Array, Array]:
    print("step:", state, "action:", action, "horizon:", horizon)
    was_done = jnp.asarray(state.done)
    new_pos = jnp.where(action == 1, state.position + 1, state.position - 1)
    new_pos = jnp.where(new_pos < 0, 0, new_pos)
    new_pos = jnp.where(was_done, state.position, new_pos)
    new_time = jnp.where(was_done, state.elapsed, state.elapsed + 1)
    hit_goal = jnp.where(was_done, False, new_pos == 3)
    timed_out = jnp.where(was_done | hit_goal, False, new_time >= horizon)
    reward = jnp.where(hit_goal, 1.0, -0.01)
    reward = jnp.where(was_done, 0.0, reward)
    return State(new_pos, new_time, was_done | hit_goal | timed_out), reward, hit_goal, timed_out


def log_probability(theta: Array, observations: Array, actions: Array) -> Array:
    print("log_probability of shape", jnp.shape(actions), end=" ... ")
    logits = theta[jnp.where(observations == 3, 0, observations)]
    return actions * jax.nn.log_sigmoid(logits) + (1 - actions) * jax.nn.log_sigmoid(-logits)


def rollout(theta: Array, key: Array, batch_size: int = 256, horizon: int = 8) -> tuple[State, dict]:
    print(f"collecting {batch_size} episodes of up to {horizon} moves")
    keys = jax.random.split(key, horizon + 1)
    state = jax.vmap(reset)(jax.random.split(keys[0], batch_size))
    log = {name: [] for name in ("observation", "action", "reward", "active", "terminated", "truncated")}
    for t in range(horizon):
        print("  t =", t, file=sys.stderr)
        action = jax.random.bernoulli(keys[t + 1], jax.nn.sigmoid(theta)[state.position % 3]).astype(jnp.int32)
        log["observation"].append(state.position)
        log["active"].append(~state.done)
        log["action"].append(action)
        state, reward, terminated, truncated = step(state, action, horizon)
        log["reward"].append(reward)
        log["terminated"].append(terminated)
        log["truncated"].append(truncated)
    records = {name: jnp.stack(rows) for name, rows in log.items()}
    records["old_logp"] = log_probability(theta, records["observation"], records["action"])
    return state, records


def returns_to_go(rewards: Array) -> Array:
    print("summing backwards")
    return jnp.cumsum(rewards[::-1], axis=0)[::-1]


def exact_return(theta: Array, horizon: int = 8) -> Array:
    print("exact return of", theta)
    p = jax.nn.sigmoid(theta)
    v = jnp.zeros(3)
    for _ in range(horizon):
        v = p * jnp.roll(v - 0.01, -1).at[2].set(1.0) + (1 - p) * (jnp.roll(v, 1).at[0].set(v[0]) - 0.01)
    return jnp.mean(v[:2])


def policy_loss(theta: Array, records: dict, method: str = "ppo", clip: float = 0.2) -> Array:
    print("loss:", method, clip)
    mask = records["active"]
    returns = jax.lax.stop_gradient(returns_to_go(records["reward"]))
    new_logp = log_probability(theta, records["observation"], records["action"])
    if method == "reinforce":
        return -jnp.sum(mask * new_logp * returns) / mask.shape[1]
    if method == "ppo":
        ratio = jnp.exp(mask * (new_logp - jax.lax.stop_gradient(records["old_logp"])))
        surrogate = jnp.minimum(ratio * returns, jnp.clip(ratio, 1 - clip, 1 + clip) * returns)
        return -jnp.sum(mask * surrogate) / mask.shape[1]
    print("ERROR: no such method", file=sys.stderr)
    raise ValueError(method)


def train(
    seed: int = 0,
    updates: int = 40,
    batch_size: int = 256,
    horizon: int = 8,
    method: str = "ppo",
    epochs: int = 3,
    learning_rate: float = 0.5,
) -> tuple[Array, list]:
    print("training with", locals())
    if updates < 1 or batch_size < 1 or horizon < 1 or epochs < 1:
        raise ValueError("Oops, a size is not positive")
    if method not in ["reinforce", "ppo"]:
        raise ValueError("Oops, unknown method")
    if method == "reinforce" and epochs != 1:
        raise ValueError("Oops, REINFORCE takes one epoch")
    rng = jax.random.PRNGKey(seed)
    theta = jnp.zeros(3)
    history = [exact_return(theta, horizon)]
    for update in range(updates):
        rng, sub = jax.random.split(rng)
        _, records = rollout(theta, sub, batch_size, horizon)
        for epoch in range(epochs):
            loss, grad = jax.value_and_grad(policy_loss)(theta, records, method)
            theta = theta - learning_rate * grad
            print(f"\rupdate {update} epoch {epoch} loss {loss}", end="", flush=True)
        history.append(exact_return(theta, horizon))
    print("\nDone!")
    return theta, history


def evaluate(theta: Array, seeds: Sequence[int], batch_size: int = 512, horizon: int = 8) -> dict:
    print("evaluating", theta, "on", seeds)
    seeds = [int(seed) for seed in seeds]
    if np.shape(theta) != (3,) or not np.all(np.isfinite(theta)):
        raise ValueError("Oops, theta is not three finite numbers")
    if len(seeds) < 2 or len(set(seeds)) != len(seeds):
        raise ValueError("Oops, give two or more different seeds")
    theta = jnp.array(theta, dtype=float)
    report = {"seeds": seeds, "episode_returns": [], "stream_means": []}
    for seed in seeds:
        totals = rollout(theta, jax.random.PRNGKey(seed), batch_size, horizon)[1]["reward"].sum(axis=0)
        print("seed", seed, "->", totals)
        report["episode_returns"].append(totals)
        report["stream_means"].append(float(totals.mean()))
    report["mean"] = sum(report["stream_means"]) / len(seeds)
    report["exact"] = exact_return(theta, horizon)
    return report


if __name__ == "__main__":
    trained, _ = train(seed=int(input("Which seed? ")))
    print(evaluate(trained, [1, 2, 3]))
    input("Press Enter to quit")
