"""One-hot einsums, inverse-CDF draws, fori_loop buffers, the standard library. It is synthetic: no learner wrote it."""

import math
from statistics import fmean

import jax
import jax.numpy as jnp
from jax import lax, random
from jax.nn import one_hot, softmax

BETA1, BETA2, EPSILON = 0.9, 0.99, 1e-8


def inverse_cdf(key, chances):
    """An index for each row of chances."""
    cdf = jnp.cumsum(chances, axis=-1)
    u = random.uniform(key, (*chances.shape[:-1], 1))
    return jnp.sum(u * cdf[..., -1:] >= cdf[..., :-1], axis=-1)


def per_agent(values, like):
    return values.reshape((-1,) + (1,) * (like.ndim - 1))


def share_harvest(stock, demands):
    asked = jnp.einsum("n->", demands)
    served = jnp.clip(stock / jnp.clip(asked, 1), 0.0, 1.0)
    return jnp.clip(stock - asked, 0).astype(jnp.int32), served * demands


def regrow(key, stock, capacity, regrowth):
    draws = random.uniform(key, (capacity,))
    empty = jnp.arange(capacity) < capacity - stock
    return stock + jnp.count_nonzero(empty & (draws < regrowth * stock / capacity))


def mix_rewards(rewards, sharing):
    own = jnp.eye(rewards.shape[0])
    return jnp.einsum("ij,j->i", own + sharing * (1 - own), rewards)


def init_policies(key, agents, observations, actions, scale):
    u = random.uniform(key, (agents * observations * actions,), minval=1e-7, maxval=1 - 1e-7)
    return (scale * jax.scipy.special.ndtri(u)).reshape(agents, observations, actions)


def choose_actions(key, logits, observations):
    return inverse_cdf(key, jnp.einsum("no,noa->na", one_hot(observations, logits.shape[1]), softmax(logits)))


def play_episode(key, logits, world):
    def advance(key, state):
        key, choice_key, step_key = random.split(key, 3)
        observations = world.observe(state)
        actions = choose_actions(choice_key, logits, observations)
        state, rewards, facts = world.step(state, actions, step_key)
        return key, state, {"observations": observations, "actions": actions, "rewards": rewards, "facts": facts}

    def body(t, carry):
        key, state, buffers = carry
        next_key, state, row = advance(key, state)
        return next_key, state, {name: buffers[name].at[t].set(row[name]) for name in buffers}

    key, reset_key = random.split(key)
    start = world.reset(reset_key)
    shapes = jax.eval_shape(advance, key, start)[2]
    buffers = {name: jnp.zeros((world.horizon, *s.shape), s.dtype) for name, s in shapes.items()}
    return lax.fori_loop(0, world.horizon, body, (key, start, buffers))[2]


def policy_gradients(logits, observations, actions, rewards):
    episodes, steps, _ = rewards.shape
    returns = jnp.einsum("ts,esn->etn", jnp.triu(jnp.ones((steps, steps))), rewards)
    advantages = returns - jnp.mean(returns, axis=0, keepdims=True)
    at, did = one_hot(observations, logits.shape[1]), one_hot(actions, logits.shape[2])
    credit = jnp.einsum("etn,etno,etna->noa", advantages, at, did) / episodes
    return credit - jnp.einsum("nob,noa->noa", credit, softmax(logits))


def update_agents(learners, gradients, rates, max_norm):
    lengths = jnp.sqrt(jnp.einsum("noa,noa->n", gradients, gradients))
    g = gradients * per_agent(jnp.where(lengths > max_norm, max_norm / lengths, 1.0), gradients)
    steps = learners["steps"] + 1
    t = per_agent(steps, g)
    mean = BETA1 * learners["mean"] + (1 - BETA1) * g
    square = BETA2 * learners["square"] + (1 - BETA2) * g**2
    move = (mean / -jnp.expm1(t * math.log(BETA1))) / (jnp.sqrt(square / -jnp.expm1(t * math.log(BETA2))) + EPSILON)
    logits = learners["logits"] + jnp.einsum("n,noa->noa", rates, move)
    return {"steps": steps, "square": square, "mean": mean, "logits": logits}


def combine_gradients(gradients, episodes):
    return jnp.einsum("s,s...->...", episodes / jnp.sum(episodes), gradients)


def policy_shift(old, new, visits):
    ratio = jax.nn.log_softmax(old) - jax.nn.log_softmax(new)
    weights = visits / jnp.sum(visits, axis=1, keepdims=True)
    return jnp.einsum("no,noa,noa->n", weights, softmax(old), ratio)


def apply_update(old, new, shifts, max_shift):
    accepted = jnp.less_equal(shifts, max_shift)
    return {k: jnp.where(per_agent(accepted, old[k]), new[k], old[k]) for k in old}, accepted


def adjust_parameter(value, stock, rule):
    reason = "low" if stock < rule["low"] else "high" if stock > rule["high"] else None
    change = {"low": rule["step"], "high": -rule["step"], None: 0}[reason]
    result = sorted([rule["min"], value + change, rule["max"]])[1]
    return result, reason if result != value else None


def window_means(values, window):
    return [fmean(values[end - window : end]) for end in range(window, len(values) + 1)]


def has_converged(returns, window, tolerance):
    if len(returns) < 2 * window:
        return False
    curves = [window_means(column, window) for column in zip(*returns[-2 * window :], strict=False)]
    return all(math.fabs(means[-1] - means[0]) <= tolerance for means in curves)


def has_collapsed(stocks, window, floor):
    means = window_means(stocks, window)
    return bool(means) and means[-1] < floor


def is_hacked(pay, yields, window, margin):
    pairs = list(zip(window_means(pay, window), window_means(yields, window), strict=False))
    return any(pairs[-1][0] - p > margin * abs(p) and y - pairs[-1][1] > margin * abs(y) for p, y in pairs[:-window])
