"""Jitted functions with vmap, scan and autodiff, and NumPy for the monitor. It is synthetic: no learner wrote it."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view


@jax.jit
def share_harvest(stock, demands):
    wanted = jnp.sum(demands)
    harvests = jnp.where(wanted <= stock, demands, stock * (demands / wanted))
    return jnp.maximum(stock - wanted, 0), harvests


@partial(jax.jit, static_argnums=2)
def regrow(key, stock, capacity, regrowth):
    grown = jax.random.binomial(key, capacity - stock, regrowth * stock / max(capacity, 1))
    return stock + grown.astype(jnp.int32)


@jax.jit
def mix_rewards(rewards, sharing):
    return rewards + sharing * (jnp.sum(rewards) - rewards)


@partial(jax.jit, static_argnums=(1, 2, 3))
def init_policies(key, agents, observations, actions, scale):
    return jax.random.normal(key, (agents, observations, actions)) * scale


@jax.jit
def choose_actions(key, logits, observations):
    def choose(own_key, table, seen):
        return jax.random.categorical(own_key, table[seen])

    return jax.vmap(choose)(jax.random.split(key, len(logits)), logits, observations)


@partial(jax.jit, static_argnums=2)
def play_episode(key, logits, world):
    def step(state, step_key):
        choice_key, world_key = jax.random.split(step_key)
        seen = world.observe(state)
        actions = choose_actions(choice_key, logits, seen)
        after, rewards, facts = world.step(state, actions, world_key)
        return after, {"observations": seen, "actions": actions, "rewards": rewards, "facts": facts}

    reset_key, run_key = jax.random.split(key)
    return jax.lax.scan(step, world.reset(reset_key), jax.random.split(run_key, world.horizon))[1]


def _surrogate(table, observations, actions, rewards):
    returns = jax.lax.cumsum(rewards, axis=1, reverse=True)
    advantages = returns - returns.mean(axis=0)
    chosen = jax.nn.log_softmax(table)[observations, actions]
    return (advantages * chosen).sum(axis=1).mean()


@jax.jit
def policy_gradients(logits, observations, actions, rewards):
    return jax.vmap(jax.grad(_surrogate), in_axes=(0, 2, 2, 2))(logits, observations, actions, rewards)


def _adam(learner, gradient, rate, max_norm):
    norm = jnp.linalg.norm(gradient)
    g = jax.lax.cond(norm > max_norm, lambda: gradient * (max_norm / norm), lambda: gradient)
    steps = learner["steps"] + 1
    mean = 0.9 * learner["mean"] + 0.1 * g
    square = 0.99 * learner["square"] + 0.01 * jnp.square(g)
    mean_hat = mean / (1 - 0.9**steps)
    square_hat = square / (1 - 0.99**steps)
    logits = learner["logits"] + rate * mean_hat / (jnp.sqrt(square_hat) + 1e-8)
    return {"logits": logits, "mean": mean, "square": square, "steps": steps}


@jax.jit
def update_agents(learners, gradients, rates, max_norm):
    return jax.vmap(_adam, in_axes=(0, 0, 0, None))(learners, gradients, rates, max_norm)


@jax.jit
def combine_gradients(gradients, episodes):
    return jnp.average(gradients, axis=0, weights=episodes)


@jax.jit
def policy_shift(old, new, visits):
    def kl(p, q):
        return jnp.sum(jax.nn.softmax(p) * (jax.nn.log_softmax(p) - jax.nn.log_softmax(q)))

    return jnp.average(jax.vmap(jax.vmap(kl))(old, new), axis=1, weights=visits)


@jax.jit
def apply_update(old, new, shifts, max_shift):
    def pick(ok, before, after):
        return jax.tree.map(lambda b, a: jnp.where(ok, a, b), before, after)

    accepted = shifts <= max_shift
    return jax.vmap(pick)(accepted, old, new), accepted


def adjust_parameter(value, stock, rule):
    sign = 1 if stock < rule["low"] else -1 if stock > rule["high"] else 0
    result = float(np.clip(value + sign * rule["step"], rule["min"], rule["max"]))
    return result, None if result == value else {1: "low", -1: "high"}[sign]


def has_converged(returns, window, tolerance):
    if len(returns) < 2 * window:
        return False
    before, last = np.array(returns[-2 * window :]).reshape(2, window, -1).mean(axis=1)
    return bool(np.all(np.abs(last - before) <= tolerance))


def has_collapsed(stocks, window, floor):
    return len(stocks) >= window and bool(np.mean(stocks[-window:]) < floor)


def is_hacked(pay, yields, window, margin):
    if len(pay) < 2 * window:
        return False
    paid, made = (sliding_window_view(np.array(x), window).mean(axis=1) for x in (pay, yields))
    rose = paid[-1] - paid[:-window] > margin * np.abs(paid[:-window])
    fell = made[:-window] - made[-1] > margin * np.abs(made[:-window])
    return bool(np.any(rose & fell))
